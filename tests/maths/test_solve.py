import numpy as np
import pytest
import sympy

import course_lib as c


def to_exact_matrix(A):
    return sympy.Matrix([[sympy.Rational(v) for v in row] for row in A.tolist()])


def make_low_rank_problem(seed, bits):
    """Whole numbers in units that are powers of two, so the dependence survives rounding."""
    rng = np.random.default_rng(seed)
    m, p = rng.integers(1, 9), rng.integers(1, 7)
    rank = rng.integers(1, p + 1)
    mixing = rng.integers(-3, 4, (rank, p)) * (rng.random((rank, p)) < 0.6)
    A = rng.integers(-5, 6, (m, rank)) @ mixing * 2.0 ** rng.integers(-bits, bits + 1, p)
    return A, rng.integers(-9, 10, m).astype(float)


@pytest.mark.parametrize("bits", [0, 5, 40])
def test_the_shortest_minimiser_in_any_units(bits):
    for seed in range(60):
        A, y = make_low_rank_problem(seed, bits)
        shortest = np.array(to_exact_matrix(A).pinv() * to_exact_matrix(y[:, None]), float).ravel()
        found = c.minimisers(A, y)
        assert found.rank == to_exact_matrix(A).rank()
        size = np.abs(A).max(axis=0)
        np.testing.assert_allclose(found.theta * size, shortest * size, rtol=1e-8, atol=1e-8)
        np.testing.assert_allclose(A @ found.kernel, 0, atol=1e-13 * size.max())
        identity = np.eye(A.shape[1] - found.rank)
        np.testing.assert_allclose(found.kernel.T @ found.kernel, identity, atol=1e-13)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e9, 1e200])
def test_a_change_of_units_changes_one_parameter(unit):
    A = np.array([[-unit, 1], [0, 1], [unit, 1]])
    np.testing.assert_allclose(c.solve_least_squares(A, [0, 2, 2]), [1 / unit, 4 / 3], rtol=1e-14)


def test_dummy_columns_beside_an_intercept_in_a_long_table():
    group = np.arange(300_000) % 3
    A = np.column_stack([np.eye(3)[group], np.ones(len(group))])
    np.testing.assert_allclose(c.solve_least_squares(A, 4.0 * group), [-3, 1, 5, 3], rtol=1e-9)


def test_a_line_through_timestamps():
    t = 1.7e9 + np.arange(5000.0)
    theta = c.solve_least_squares(np.column_stack([t, np.ones(len(t))]), 3 * t - 5e9)
    np.testing.assert_allclose(theta, [3, -5e9], rtol=1e-9)


def test_integer_weights_act_as_repeated_rows():
    A, y, w = np.array([[0, 1], [1, 1], [3, 1]]), np.array([1, 0, 4]), [1, 3, 2]
    expected = np.linalg.lstsq(A.repeat(w, axis=0), y.repeat(w))[0]
    np.testing.assert_allclose(c.solve_least_squares(A, y, w), expected)


@pytest.mark.parametrize("bits", [0, 40, 450])
def test_repeating_every_row_keeps_the_minimisers(bits):
    """A long, narrow table is factored by Gram-Schmidt, and a short one by LAPACK."""
    for seed in range(60):
        A, y = make_low_rank_problem(seed, bits)
        short, long = c.minimisers(A, y), c.minimisers(np.tile(A, (2001, 1)), np.tile(y, 2001))
        assert long.rank == short.rank
        size = np.abs(A).max(axis=0)
        np.testing.assert_allclose(long.theta * size, short.theta * size, rtol=1e-7, atol=1e-7)


def test_a_long_ill_conditioned_table_keeps_the_digits_that_normal_equations_lose():
    A = np.vander(np.linspace(10, 11, 4000), 5)  # Its scaled condition number is about 1e8.
    np.testing.assert_allclose(
        c.solve_least_squares(A, A @ [1, 20, 300, 4e3, 5e4]), [1, 20, 300, 4e3, 5e4], rtol=1e-6
    )


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(("name", "index"), [("A", (7, 1)), ("y", 7)])
def test_a_non_finite_entry_of_a_long_table_is_named(name, index, value):
    data = {"A": np.zeros((3000, 2)), "y": np.ones(3000)}
    data[name][index] = value
    with pytest.raises(ValueError, match=rf"^{name} must be finite.*\[7"):
        c.solve_least_squares(**data)
