import numpy as np
import pytest
import sympy

import course_lib as c
from course_lib import datasets


@pytest.mark.parametrize(
    ("load", "rows"), [(datasets.penguins, 342), (datasets.co2, 2225), (datasets.longley, 16)]
)
def test_a_table_is_complete_and_shows_its_credit(load, rows):
    table = load()
    for column in table.columns.values():
        assert column.shape == (rows,)
        assert column.dtype.kind == "U" or np.isfinite(column).all()
    assert table.credit in repr(table)
    assert "public domain" in table.licence.lower()


def test_penguins_by_species():
    species, counts = np.unique(datasets.penguins()["species"], return_counts=True)
    assert (species.tolist(), counts.tolist()) == (
        ["Adelie", "Chinstrap", "Gentoo"],
        [151, 68, 123],
    )


def test_a_wrong_column_lists_the_right_ones():
    with pytest.raises(KeyError, match="year, co2_ppm"):
        datasets.co2()["date"]


def test_a_fit_that_the_normal_equations_ruin():
    table = datasets.co2()
    A, y = np.vander(table["year"][::20], 5), table["co2_ppm"][::20]
    B, b = (sympy.Matrix(M.tolist()).applyfunc(sympy.Rational) for M in (A, y))
    exact = np.array((B.T * B).LUsolve(B.T * b), float).ravel()
    np.testing.assert_allclose(c.solve_least_squares(A, y), exact, rtol=1e-7)
    assert not np.allclose(np.linalg.solve(A.T @ A, A.T @ y), exact, rtol=0.01)
