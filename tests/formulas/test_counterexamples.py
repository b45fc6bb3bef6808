"""A counterexample is small enough to check by hand, and shows every value that this needs."""

from fractions import Fraction

import numpy as np
import pytest

from course_lib.formulas import compare, follow


def count_digits(number):
    return max(len(str(abs(number.numerator))), len(str(number.denominator)))


def test_product_in_narrow_range_gets_small_factors():
    assume = ["eta > 0", "L > 0", "0 < beta < 1"]
    point = compare("eta L (1 + 2 beta) < 2", "eta L (1 + 2 beta) < 2.1", assume).counterexample
    assert 2 <= point["eta"] * point["L"] * (1 + 2 * point["beta"]) < Fraction(21, 10)
    assert max(map(count_digits, point.values())) <= 2


def test_point_beside_boundary_of_assumptions_is_moved_to_small_fractions():
    assume = ["0 < mu <= L", "E >= 0", "mu E <= G"]
    point = follow("E^2\n<= G^2/mu", assume).counterexample
    assert (
        point["E"] ** 2 > point["G"] ** 2 / point["mu"] and point["mu"] * point["E"] <= point["G"]
    )
    assert max(map(count_digits, point.values())) <= 2


def test_arrays_have_two_entries_on_each_axis():
    point = compare("A A^T A x", "2 A x", ["A in R^(m x p)", "x in R^p"]).counterexample
    matrix, x = np.array(point["A"]), np.array(point["x"])
    assert matrix.shape == (2, 2)
    assert (matrix @ matrix.T @ matrix @ x != 2 * matrix @ x).any()


def test_long_vector_is_cut_to_least_length_that_refutes():
    assert len(follow("(sum_i x_i)^2\n<= 8 sum_i x_i^2", ["x in R^m"]).counterexample["x"]) == 9


def test_shape_mismatch_is_not_hidden_by_square_matrix():
    assume = ["A in R^(m x p)", "x in R^p"]
    assert "entries" in compare("2 A^T A x", "A x", assume).message


def test_random_variable_is_shown_with_its_distribution():
    verdict = follow("E[z^2]\n= 0", ["z random", "E[z] = 0"])
    values, probabilities = verdict.counterexample["z"].values()
    assert probabilities == [Fraction(1, 3)] * 3 and np.dot(values, probabilities) == 0
    assert any(values) and "$z$ taking the values" in verdict.message


@pytest.mark.parametrize(
    ("answer", "reference", "assume", "expected"),
    [
        ("E[X] E[Y]", "E[X Y]", ["X, Y random"], r"$(X,\ Y)$ taking the values"),
        ("f(x) + f(y)", "f(x + y)", ["f: R -> R"], "$f(2) = "),
        ("J_1", "J_0", ["J in R^(0..N)"], r"({J}_{0}, \dots, {J}_{2})"),
    ],
)
def test_message_labels_values(answer, reference, assume, expected):
    assert expected in compare(answer, reference, assume).message
