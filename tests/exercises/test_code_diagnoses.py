"""Wrong functions, written as students write them, get a named mistake or a cause."""

import numpy as np
import pytest

import course_lib


def compute_gradient(A, y, theta):
    return A.T @ (A @ theta - y) / len(y)


def make_descent(gradient=compute_gradient, reuse_buffer=False):
    def descend(A, y, theta0, eta, steps):
        states, theta = [theta0], theta0.astype(float)
        for _ in range(steps):
            theta -= eta * gradient(A, y, theta)
            states.append(theta if reuse_buffer else theta.copy())
        return np.array(states)

    return descend


def sweep_with_integer_storage(A, y, theta0, eta, order):
    states = np.array([theta0] * (len(order) + 1))
    for k, i in enumerate(order):
        states[k + 1] = states[k] - eta * (A[i] @ states[k] - y[i]) * A[i]
    return states


def sweep_with_doubled_gradient(A, y, theta0, eta, order):
    states = [theta0]
    for i in order:
        states.append(states[-1] - eta * 2 * (A[i] @ states[-1] - y[i]) * A[i])
    return states


def ascend_until(gradient, theta0, eta, steps, tol):
    states = [theta0]
    for _ in range(steps):
        states.append(states[-1] + eta * gradient(states[-1]))
        if np.linalg.norm(states[-1] - states[-2]) < tol:
            break
    return states


def divide_by_parameter_count(A, y, theta):
    return A.T @ (A @ theta - y) / len(theta)


def take_mean_twice(A, y, theta):
    return np.mean(A * (A @ theta - y)[:, None], axis=0) / len(y)


@pytest.mark.parametrize(
    ("exercise_id", "answer", "expected_mistake"),
    [
        ("ls-descent", make_descent(reuse_buffer=True), "history-alias"),
        ("ls-descent", make_descent(divide_by_parameter_count), "wrong-count"),
        ("ls-descent", make_descent(take_mean_twice), "mean-twice"),
        ("ls-gradient", take_mean_twice, "mean-twice"),
        ("ls-loss", lambda A, y, t: np.mean((A @ t - y) ** 2) / (2 * len(y)), "mean-twice"),
        (
            "line-loss",
            lambda x, y, t: sum((t[0] * x + t[1] - y) ** 2) / 2 / len(t),
            "wrong-count",
        ),
        ("one-sweep", sweep_with_integer_storage, "integer-dtype"),
        ("one-sweep", sweep_with_doubled_gradient, "gradient-factor-two"),
        ("stopping-loop", ascend_until, "ascent"),
    ],
)
def test_mistake_of_one_exercise_is_named_in_another(exercise_id, answer, expected_mistake):
    verdict = course_lib.assess(exercise_id, answer)
    assert (verdict.status, verdict.mistake) == ("wrong", expected_mistake)


def differentiate_numerically(A, y, theta):
    def compute_loss(t):
        return np.mean((A @ t - y) ** 2) / 2

    steps = 1e-5 * np.eye(len(theta))
    return [(compute_loss(theta + step) - compute_loss(theta)) / 1e-5 for step in steps]


def unpack_two_parameters(A, y, theta):
    a, b = theta
    r = a * A[:, 0] + b * A[:, 1] - y
    return [np.mean(r * A[:, 0]), np.mean(r * A[:, 1])]


@pytest.mark.parametrize(
    ("answer", "expected_text"),
    [
        (lambda *args: compute_gradient(*args).astype(np.float32), "is a `float32`"),
        (differentiate_numerically, "Finite differences"),
        (lambda A, y, t: (compute_gradient(A, y, t), A @ t - y), "Value 1 is the one"),
        (unpack_two_parameters, "only when `theta` has 2 entries"),
        (lambda A, y, t: A.T @ (A @ t - y) / m, "`m = len(y)`"),  # noqa: F821
    ],
)
def test_wrong_gradient_gets_its_cause(answer, expected_text):
    verdict = course_lib.assess("ls-gradient", answer)
    assert verdict.status == "wrong"
    assert expected_text in verdict.message


def test_undefined_variant_parameter_is_explained():
    verdict = course_lib.assess("design-matrix", lambda x: omega * x)  # noqa: F821
    assert "type them in" in verdict.message


def solve_with_identity_of_row_count(A, y, lam):
    return np.linalg.solve(A.T @ A / len(y) + lam * np.eye(len(y)), A.T @ y / len(y))


def solve_with_identity_of_size_two(A, y, lam):
    return np.linalg.solve(A.T @ A / len(y) + lam * np.eye(2), A.T @ y / len(y))


def solve_with_targets_on_the_right(A, y, lam):
    return np.linalg.solve(A.T @ A / len(y) + lam * np.eye(A.shape[1]), y)


@pytest.mark.parametrize(
    ("exercise_id", "answer", "expected_text"),
    [
        ("ridge-minimiser", solve_with_identity_of_row_count, "Which size must $I$ have?"),
        ("ridge-minimiser", solve_with_identity_of_row_count, "`A.shape = (3, 2)`"),
        ("ridge-minimiser", solve_with_identity_of_size_two, "only when `A` has 2 columns"),
        ("ridge-minimiser", solve_with_targets_on_the_right, "right-hand side of the same size"),
        ("ls-gradient", lambda A, y, t: A.T @ (t - y), "need matching shapes"),
        ("ls-gradient", lambda A, y, t: A.T @ (A.T @ t - y), "a column for each row"),
        ("ls-gradient", lambda A, y, t: A * (A @ t - y) / len(y), "the matrix product is `@`"),
    ],
)
def test_shape_error_gets_the_advice_that_fits_it(exercise_id, answer, expected_text):
    message = course_lib.assess(exercise_id, answer).message
    assert expected_text in message
    assert ("is `@`" in message) == ("is `@`" in expected_text)


def make_adam(first_k=1, exponent=2):
    def run_adam(gradient, theta0, eta, steps):
        states, u, v = [theta0], 0, 0
        for k in range(first_k, first_k + steps):
            g = gradient(states[-1])
            u, v = 0.9 * u + 0.1 * g, 0.999 * v + 0.001 * g**exponent
            root = np.sqrt(v / (1 - 0.999**k))
            states.append(states[-1] - eta * u / (1 - 0.9**k) / (root + 1e-8))
        return np.array(states)

    return run_adam


def test_adam_counted_from_zero_is_named():
    assert course_lib.assess("adam-loop", make_adam()).status == "right"
    assert course_lib.assess("adam-loop", make_adam(first_k=0)).mistake == "adam-counted-from-zero"


def test_undeclared_nan_is_traced_to_its_line():
    verdict = course_lib.assess("adam-loop", make_adam(exponent=1))
    assert (verdict.status, verdict.mistake) == ("wrong", None)
    assert "`nan` or `inf`" in verdict.message
    assert "root = np.sqrt(" in verdict.message


def test_nan_that_the_answer_discards_costs_nothing():
    def compute_gradient_with_unused_nan(A, y, theta):
        return np.where(True, compute_gradient(A, y, theta), np.sqrt(-1 - theta**2))

    assert course_lib.assess("ls-gradient", compute_gradient_with_unused_nan).status == "right"
