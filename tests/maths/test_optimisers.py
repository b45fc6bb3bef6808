"""Ridge, logistic regression and the later methods, against SciPy, scikit-learn and theory."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.metrics import log_loss
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer, SGDOptimizer

import course_lib as c

seeds = pytest.mark.parametrize("seed", range(4))


def make_problem(seed, m=40, p=3):
    rng = np.random.default_rng(seed)
    return rng.normal(1, 2, (m, p)), rng.integers(2, size=m), rng.normal(size=p) / 3


@seeds
@pytest.mark.parametrize("m", [2, 40])
def test_ridge_against_scikit_learn(seed, m):
    A, y, theta = make_problem(seed, m)
    expected = Ridge(alpha=0.3 * m, fit_intercept=False).fit(A, y).coef_
    assert_allclose(c.solve_ridge(A, y, 0.3), expected, atol=1e-12)
    loss = partial(c.ridge_loss, A, y, lam=0.3)
    gradient = partial(c.ridge_gradient, A, y, lam=0.3)
    assert_allclose(optimize.minimize(loss, theta, tol=1e-9).x, expected, atol=1e-6)
    assert_allclose(gradient(theta), optimize.approx_fprime(theta, loss), atol=1e-5)
    run = c.newton(gradient, lambda _: c.ridge_hessian(A, 0.3), theta, 1)
    assert_allclose(run.theta, expected, atol=1e-12)


@seeds
def test_logistic_regression_against_scikit_learn(seed):
    A, y, theta = make_problem(seed)
    assert c.logistic_loss(A, y, theta) == pytest.approx(log_loss(y, special.expit(A @ theta)))
    loss, gradient, hessian = (
        partial(function, A, y, lam=0.1)
        for function in (c.logistic_loss, c.logistic_gradient, c.logistic_hessian)
    )
    assert_allclose(gradient(theta), optimize.approx_fprime(theta, loss), atol=1e-6)
    assert_allclose(hessian(theta), optimize.approx_fprime(theta, gradient), atol=1e-6)
    L = c.logistic_smoothness(A, 0.1)
    assert pytest.approx(np.linalg.eigvalsh(hessian(0 * theta))[-1]) == L
    expected = LogisticRegression(alpha=0.1 * len(y), fit_intercept=False, tol=1e-12).fit(A, y)
    for run in (
        c.newton(gradient, hessian, 0 * theta, 10),
        c.backtracking_descent(gradient, theta, loss=loss, steps=200),
        c.nesterov(gradient, theta, 1 / L, c.momentum_factor(0.1, L), 200),
    ):
        assert run.reason == "budget"
        assert_allclose(run.theta, expected.coef_[0], atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_logistic_functions_are_accurate_at_large_logits():
    z = np.array([-800, -40, 0, 40, 800])
    assert_allclose(c.sigmoid(z), special.expit(z), rtol=1e-14)
    for logit in z:
        assert_allclose(c.logistic_loss([[1]], [1], [logit]), -special.log_expit(logit), rtol=1e-14)
        expected = special.expit(logit) * special.expit(-logit)
        assert_allclose(c.logistic_hessian([[1]], [1], [logit]), expected, rtol=1e-13)


@seeds
def test_line_searches_on_a_quadratic(seed):
    A, y, theta = make_problem(seed)
    loss, g, L = partial(c.ls_loss, A, y), c.ls_gradient(A, y, theta), c.ls_curvatures(A)[1]
    best = optimize.minimize_scalar(lambda eta: loss(theta - eta * g)).x
    assert c.exact_step(c.ls_hessian(A), g) == pytest.approx(best, rel=1e-6)
    # On a parabola, Armijo's test holds exactly for eta <= 2 (1 - c) best.
    eta = c.backtrack(loss, theta, g, 1e200, c=0.3, tau=0.6)
    assert 0.6 * 1.4 / L <= 0.6 * 1.4 * best < eta <= 1.4 * best


def test_backtracking_ends_along_an_ascent_direction():
    assert c.backtrack(lambda t: t @ t, [1], [-2]) < 1e-15


@pytest.mark.parametrize(("t", "reason"), [(0.9, "gradient"), (1.1, "diverged")])
def test_newton_cubes_the_point_on_a_hyperbola(t, reason):
    run = c.newton(
        lambda t: t / np.sqrt(1 + t**2), lambda t: (1 + t**2) ** -1.5, t, stop=c.Stop(gradient=1e-9)
    )
    assert_allclose(run.thetas[:3, 0], [t, -(t**3), t**9])
    assert run.reason == reason


def test_undamped_gauss_newton_solves_a_linear_model_at_once():
    A, y, theta = make_problem(0)
    run = c.gauss_newton(c.MATRIX, A, y, theta, 1, damping=0)
    assert_allclose(run.theta, np.linalg.lstsq(A, y)[0])


@seeds
@pytest.mark.parametrize("method", ["heavy_ball", "nesterov", "adam"])
def test_iterates_against_scikit_learn(seed, method):
    A, y, theta = make_problem(seed)
    gradient = partial(c.ls_gradient, A, y)
    if method == "adam":
        # scikit-learn adds epsilon before the bias correction.
        optimizer = AdamOptimizer([theta], 0.05, epsilon=1e-300)
        expected = c.adam(gradient, theta, 0.05, 20, epsilon=1e-300).thetas
    else:
        optimizer = SGDOptimizer([theta], 0.05, momentum=0.8, nesterov=method == "nesterov")
        expected = getattr(c, method)(gradient, theta, 0.05, 0.8, 20).thetas
    if method == "nesterov":  # scikit-learn stores the look-ahead points.
        expected[1:] += 0.8 * np.diff(expected, axis=0)
    for state in expected:
        assert_allclose(theta, state, atol=1e-12)
        optimizer.update_params([theta], [gradient(theta)])


@pytest.mark.parametrize("steps", [2, 3, 10, 300])
def test_heavy_ball_transient_is_not_divergence(steps):
    eta, beta = c.best_heavy_ball(1, 100)
    assert (eta, beta) == pytest.approx((4 / 121, 81 / 121))
    run = c.heavy_ball(lambda t: [1, 100] * t, [1, 1], eta, beta, steps)
    assert run.reason == "budget"
    assert run.theta[0] == pytest.approx((1 + 2 * steps / 11) * (9 / 11) ** steps, rel=1e-6)
    assert c.heavy_ball(lambda t: 100 * t, [1], 1.2 * eta, beta).reason == "diverged"


def test_sgd_with_a_schedule_against_scikit_learn():
    A, y, _ = make_problem(0)
    rows = iter([*range(len(y)), 0])

    def compute_gradient(theta):
        i = next(rows)
        return (A[i] @ theta - y[i]) * A[i]

    run = c.sgd(compute_gradient, np.zeros(3), lambda k: 0.01 / (k + 1) ** 0.25, len(y))
    expected = SGDRegressor(penalty=None, fit_intercept=False, shuffle=False).partial_fit(A, y)
    assert_allclose(run.theta, expected.coef_)


@pytest.mark.parametrize(("replace", "variance"), [(True, 7 / 3), (False, 7 / 6)])
def test_batch_gradient_has_the_mean_and_variance_of_the_theory(replace, variance):
    gradient = c.stochastic_gradient(c.ls_gradient, np.ones((3, 1)), [1, 2, 6], 2, replace=replace)
    samples = [gradient([0]) for _ in range(4000)]
    assert (np.mean(samples), np.var(samples)) == pytest.approx((-3, variance), rel=0.05)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("lam", lambda: c.solve_ridge([[1]], [1], -1)),
        ("y = -1", lambda: c.logistic_loss([[1], [2]], [-1, 1], [0])),
        ("A must be finite", lambda: c.logistic_gradient([[np.nan]], [1], [1])),
        ("beta", lambda: c.heavy_ball(abs, [1], 0.1, 1)),
        ("eta", lambda: c.sgd(abs, [1], lambda k: 1 - k)),
        ("tau", lambda: c.backtrack(sum, [1], [1], tau=1)),
        ("hessian", lambda: c.newton(abs, abs, [1, 2])),
        ("batch_size", lambda: c.stochastic_gradient(c.ls_gradient, [[1]], [1], 2, replace=False)),
    ],
)
def test_invalid_argument_is_named(name, call):
    with pytest.raises(ValueError, match=name):
        call()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [c.logistic_loss, c.logistic_gradient, c.logistic_hessian])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["A", "y", "theta"])
@pytest.mark.parametrize("label", [0.0, 1.0])
def test_logistic_functions_name_a_non_finite_argument(function, value, name, label):
    arguments = {"A": np.ones((3, 2)), "y": np.full(3, label), "theta": np.ones(2)}
    arguments[name].flat[1] = value
    with pytest.raises(ValueError, match=f"^{name} must be finite|given {name} = "):
        function(**arguments)
