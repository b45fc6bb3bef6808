"""The figures that the lessons quote, against exact fractions."""

import math
from fractions import Fraction as F

import numpy as np
import pytest

import course_lib as c
from course_lib import CONSTANT, LINE, Model, Stop

X, Y = [-1, 0, 1], [0, 2, 2]
A = c.design_matrix([lambda x: x, lambda x: 1], X)
REDUNDANT = c.design_matrix([lambda x: x, lambda x: x, lambda x: 1], X)
WELL = Model(lambda x, t: np.full(len(x), t[0] ** 2), lambda x, t: np.full((len(x), 1), 2 * t[0]))


def assert_close(actual, expected, atol=1e-13):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, np.array(expected, float), rtol=1e-12, atol=atol)


def descend_quadratic(alpha, steps=100, **options):
    return c.gradient_descent(
        lambda t: 2 * t, [1, 3], alpha, steps, loss=lambda t: t @ t, **options
    )


def test_all_partials_are_taken_at_the_old_point():
    run = c.gradient_descent(lambda t: [2 * t[0] + t[1], t[0] + 2 * t[1]], [1, 3], 0.1, 1)
    assert_close(run.thetas, [[1, 3], [F(1, 2), F(23, 10)]])


def test_the_round_bowl_follows_its_closed_form():
    run = descend_quadratic(0.1, 50)
    assert_close(run.thetas, [[F(4, 5) ** k, 3 * F(4, 5) ** k] for k in range(51)], atol=0)
    assert_close(run.losses, [10 * F(16, 25) ** k for k in range(51)], atol=0)
    assert run.thetas[[11, 21]].round(8).tolist() == [
        [0.08589935, 0.25769804],
        [0.00922337, 0.02767012],
    ]
    assert run.losses[[11, 21]].round(6).tolist() == [0.073787, 0.000851]
    assert [f"{v:.6e}" for v in (*run.theta, run.losses[50])] == [
        "1.427248e-05",
        "4.281743e-05",
        "2.037036e-09",
    ]


@pytest.mark.parametrize(
    ("alpha", "rule", "steps"), [(0.1, "move", 30), (0.1, "change", 20), (0.0001, "move", 1)]
)
def test_where_each_threshold_stops(alpha, rule, steps):
    run = descend_quadratic(alpha, stop=Stop(**{rule: 0.001}))
    assert (run.steps, run.reason) == (steps, rule)


@pytest.mark.parametrize("alpha", [F(1, 4), F(1, 2), F(3, 4), F(1), F(11, 10)])
def test_the_five_regimes(alpha):
    run = descend_quadratic(alpha, 10)
    assert_close(run.thetas[:, 0], [(1 - 2 * alpha) ** k for k in range(11)])
    assert run.reason == ("diverged" if alpha > 1 else "budget")


@pytest.mark.parametrize(("alpha", "steps"), [(0.1, 37), (0.01, 399), (0.001, 4026)])
def test_small_rates_crawl(alpha, steps):
    assert np.argmax(descend_quadratic(alpha, 4100).losses < 1e-6) == steps
    assert c.steps_needed((1 - 2 * alpha) ** 2, 1e-7) == steps


def test_the_constant_model():
    y = [1, 2, 6]
    for t in -1, 0, 3, 5:
        assert_close(c.loss(CONSTANT, X, y, t), F(7, 3) + F((t - 3) ** 2, 2))
        assert_close(c.gradient(CONSTANT, X, y, t), [t - 3])
        assert_close(c.hessian(CONSTANT, X, y, t), [[1]])
    assert_close(c.solve_least_squares(np.ones((3, 1)), y), [3])
    assert_close(c.residuals(CONSTANT, X, y, 3), [2, 1, -3])
    errors = [c.mean_absolute_error(CONSTANT, X, y, t) for t in range(8)]
    assert np.argmin(errors) == 2
    assert_close(errors[2], F(5, 3))


def test_scaling_the_weights_scales_the_gradient_and_keeps_the_minimiser():
    y, w = [1, 2, 6], np.array([1 / 2, 1 / 4, 1 / 4])
    for scale in 1, 7:
        assert_close(c.loss(CONSTANT, X, y, 0, scale * w), scale * F(21, 4))
        assert_close(c.gradient(CONSTANT, X, y, 0, scale * w), [scale * F(-5, 2)])
        assert_close(c.solve_least_squares(np.ones((3, 1)), y, scale * w), [F(5, 2)])


@pytest.mark.parametrize("t", [-1, 0, F(1, 2), 1, 2])
def test_the_double_well(t):
    assert_close(c.loss(WELL, [0], [1], t), (t**2 - 1) ** 2 / F(2))
    assert_close(c.gradient(WELL, [0], [1], t), [2 * t * (t**2 - 1)])
    assert_close(c.hessian(WELL, [0], [1], t), [[6 * t**2 - 2]], atol=1e-9)


def test_descent_on_the_double_well():
    def end(start):
        return c.gradient_descent(lambda t: c.gradient(WELL, [0], [1], t), start, 0.2, 200).theta

    assert_close([end(0), end(0.01), end(-0.01)], [[0], [1], [-1]])


def test_three_points():
    theta = c.solve_least_squares(A, Y)
    assert_close(theta, [1, F(4, 3)])
    assert_close(c.residuals(LINE, X, Y, theta), [F(1, 3), F(-2, 3), F(1, 3)])
    assert_close(c.ls_gradient(A, Y, theta), [0, 0])
    assert_close(c.ls_gradient(A, Y, [0, 0]), [F(-2, 3), F(-4, 3)])
    assert_close(c.ls_hessian(A, Y, theta), [[F(2, 3), 0], [0, 1]])
    for a, b in (1, F(4, 3)), (0, 0), (5, -2):
        assert_close(c.ls_loss(A, Y, [a, b]), F(1, 9) + F((a - 1) ** 2, 3) + (b - F(4, 3)) ** 2 / 2)


def test_redundant_features():
    actual = c.minimisers(REDUNDANT, Y)
    assert (actual.rank, actual.unique) == (2, False)
    assert_close(actual.theta, [F(1, 2), F(1, 2), F(4, 3)])
    assert_close(actual.nearest([1, 0, F(4, 3)]), [1, 0, F(4, 3)])


def test_minimisers_that_predict_differently():
    features = [lambda x: x, lambda x: x**3, lambda x: 1]
    actual = c.minimisers(c.design_matrix(features, X), Y)
    for theta, at_two in ([1, 0, F(4, 3)], F(10, 3)), ([0, 1, F(4, 3)], F(28, 3)):
        assert_close(actual.nearest(theta), theta)
        assert_close(c.linear_model(features).predict([2], theta), [at_two])


def test_the_descent_estimate_and_its_corollary():
    run = c.ls_descent(A, Y, [0, 0], 0.5, 8)
    assert c.guaranteed_decrease(F(1, 2), 1) == F(3, 8)
    assert np.all(-np.diff(run.losses) >= 3 / 8 * run.gradient_norms[:-1] ** 2 - 1e-15)
    assert c.least_gradient_bound(F(11, 9), F(1, 2), 1, 8) == F(11, 27)
    assert c.steps_for_gradient(F(11, 9), F(1, 2), 1, F(1, 10)) == 326
    assert c.steps_for_gradient(3, 0.5, 1, 0.1) == 800


def test_a_vanishing_gradient_with_no_limit_is_not_a_blow_up():
    run = c.gradient_descent(lambda t: -1 / (1 + np.exp(t)), 0, 4, 2000)
    assert run.reason == "budget"
    assert run.gradient_norms[-1] < 1e-3 < run.moves[100]
    assert run.theta[0] > 8


def test_the_logged_run():
    run, ks = c.ls_descent(A, Y, [0, 0], 0.5, 8), range(9)
    assert_close(run.thetas, [[1 - F(2, 3) ** k, F(4, 3) * (1 - F(1, 2) ** k)] for k in ks])
    assert_close(run.losses[:4] - 1 / 9, [F(11, 9), F(10, 27), F(59, 486), F(755, 17496)])
    assert_close(run.gradient_norms**2, [F(4, 9) ** (k + 1) + F(16, 9) / 4**k for k in ks])
    assert_close(run.theta, [F(6305, 6561), F(85, 64)])
    assert (round(run.losses[8], 6), round(run.gradient_norms[8], 6)) == (0.111632, 0.026529)
    assert_close(run.moves, run.gradient_norms[:-1] / 2)
    assert_close(run.relative_changes[:2], [F(23, 27) / F(4, 3), F(10, 27) - F(59, 486)])


@pytest.mark.parametrize(("eta", "reason"), [(1.9, "budget"), (2, "budget"), (2.1, "diverged")])
def test_the_parabola_as_the_step_crosses_two(eta, reason):
    run = c.gradient_descent(lambda t: t, 1, eta, 20)
    assert_close(run.thetas[:, 0], [(1 - eta) ** k for k in range(21)])
    assert run.reason == reason


def test_the_rates_of_three_points():
    mu, L = F(2, 3), F(1)
    assert_close(c.curvatures(c.ls_hessian(A)), [mu, L])
    assert_close(c.ls_curvatures(A), [mu, L])
    assert c.condition_number(mu, L) == F(3, 2)
    assert c.best_step(mu, L) == F(6, 5)
    assert c.best_factor(mu, L) == c.contraction_factor(F(6, 5), mu, L) == F(1, 5)


def test_the_narrow_valley():
    run = c.gradient_descent(lambda t: [1, 100] * (t - 1), [0, 0], 0.01, 500)
    assert run.thetas[1, 1] == 1
    assert np.argmax(1 - run.thetas[:, 0] <= 0.01) == 459
    assert c.steps_needed(c.contraction_factor(0.01, 1, 100), 0.01) == 459
    assert (c.best_step(F(1), 100), c.best_factor(F(1), 100)) == (F(2, 101), F(99, 101))
    assert c.steps_needed(F(99, 101), 0.01) == 231
    assert_close(c.gradient_descent(lambda t: t, [-1, -10], 1, 1).theta, [0, 0])


def test_centring_and_standardising_a_line():
    x, y = [0, 1, 2, 4, 7], [1, 3, 2, 6, 5]
    assert_close(c.hessian(LINE, x, y, [0, 0]), [[14, F(14, 5)], [F(14, 5), 1]])
    z, scaling = c.centre(x)
    assert_close(c.hessian(LINE, z, y, [0, 0]), [[F(154, 25), 0], [0, 1]])
    assert_close(scaling.to_scaled([2, 3]), [2, 3 + 2 * F(14, 5)])
    z, scaling = c.standardise(x)
    assert_close(c.hessian(LINE, z, y, [0, 0]), np.eye(2))
    one_step = c.ls_descent(np.column_stack([z, np.ones(5)]), y, [0, 0], 1, 1).theta
    assert_close(scaling.to_original(one_step), [F(46, 77), F(19, 11)])


def test_unequal_batches():
    g = c.batch_gradients(CONSTANT, X, [1, 2, 6], 0, [[0, 1], [2]])
    assert_close(g, [[F(-3, 2)], [-6]])
    assert_close([2 / 3, 1 / 3] @ g, c.gradient(CONSTANT, X, [1, 2, 6], 0))


@pytest.mark.parametrize("eta", [F(1, 2), F(1), F(3, 2)])
@pytest.mark.parametrize(("p", "q"), [(0, 2), (2, 0), (-3, 5), (4, 4)])
def test_sweeps_settle_into_a_cycle(eta, p, q):
    end, middle = ((1 - eta) * p + q) / (2 - eta), ((1 - eta) * q + p) / (2 - eta)
    assert (c.sweep_limit([p, q], eta), c.sweep_limit([q, p], eta)) == (end, middle)
    run = c.batch_descent(CONSTANT, [0, 0], [p, q], 0, eta, 40)
    assert_close(c.sweep(CONSTANT, [0, 0], [p, q], run.theta, eta), [[end], [middle], [end]])


def test_a_small_gradient_with_a_large_error():
    run = c.gradient_descent(lambda t: 1e-9 * (t - 1), 0, 1, stop=Stop(gradient=1e-6))
    assert (run.reason, run.steps) == ("gradient", 0)
    assert_close(c.error_bound(run.gradient_norms[0], 1e-9), 1)


@pytest.mark.parametrize(
    ("features", "x", "y", "theta", "r", "J"),
    [
        ([np.ones_like], range(4), [-1, 1, 4, 8], [3], [4, 2, -1, -5], F(23, 4)),
        (
            [np.positive, np.ones_like],
            X,
            [1, 0, 1],
            [0, F(2, 3)],
            [F(-1, 3), F(2, 3), F(-1, 3)],
            F(1, 9),
        ),
        ([np.square, np.ones_like], X, [1, 0, 1], [1, 0], [0, 0, 0], 0),
        ([np.positive], [0], [1], [0], [-1], F(1, 2)),
        ([np.positive], X, Y, [1], [-1, -2, -1], 1),
    ],
)
def test_the_review_fits(features, x, y, theta, r, J):
    model = c.linear_model(features)
    assert_close(c.solve_least_squares(c.design_matrix(features, x), y), theta)
    assert_close(c.residuals(model, x, y, theta), r)
    assert_close(c.loss(model, x, y, theta), J)


def test_a_sine_feature_needs_unequal_sines():
    features = [np.sin, lambda x: 1]
    H = c.ls_hessian(c.design_matrix(features, [0, math.pi / 6, math.pi / 2]))
    assert_close(H, [[F(5, 12), F(1, 2)], [F(1, 2), 1]])
    assert c.minimisers(c.design_matrix(features, [math.pi / 6, 5 * math.pi / 6]), [0, 1]).rank == 1


def test_one_move_on_a_parabola():
    assert c.step_limit(F(4)) == F(1, 2)
    assert_close(c.gradient_descent(lambda t: 4 * (t - 3), 0, c.best_step(4, 4), 1).theta, [3])
    assert c.gradient_descent(lambda t: 4 * (t - 3), 3, 100).reason == "budget"


def test_three_points_with_step_one():
    run = c.ls_descent(A, Y, [0, 0], 1, 5)
    assert_close(run.thetas[1:], [[1 - F(1, 3) ** k, F(4, 3)] for k in range(1, 6)])
    assert_close(run.losses - 1 / 9, [F(11, 9)] + [F(1, 9) ** k / 3 for k in range(1, 6)])


def test_ten_times_the_loss_takes_a_tenth_of_the_step():
    assert_close(
        c.gradient_descent(lambda t: 20 * t, [1, 3], 0.01).thetas, descend_quadratic(0.1).thetas
    )


def test_descent_keeps_the_kernel_component():
    assert_close(c.ls_curvatures(REDUNDANT), [0, F(4, 3)])
    assert_close(c.ls_descent(REDUNDANT, Y, [5, 1, 7], 1).theta, [F(5, 2), F(-3, 2), F(4, 3)])
    assert_close(c.minimisers(REDUNDANT, Y).nearest([5, 1, 7]), [F(5, 2), F(-3, 2), F(4, 3)])


def test_ridge_and_early_stopping_keep_their_shares_of_each_eigendirection():
    curvatures, lam, eta, k = np.array([4, 0.25]), 0.5, 0.2, 7
    design = np.diag(np.sqrt(2 * curvatures))
    targets = design.sum(axis=1)  # The minimiser is (1, 1).
    assert c.solve_ridge(design, targets, lam) == pytest.approx(curvatures / (curvatures + lam))
    run = c.ls_descent(design, targets, [0, 0], eta, k)
    assert run.theta == pytest.approx(1 - (1 - eta * curvatures) ** k)
    assert c.condition_number(*c.curvatures(c.ridge_hessian(design, lam))) == pytest.approx(6)


@pytest.mark.parametrize(("ratio", "converges"), [(0.99, True), (1.01, False)])
@pytest.mark.parametrize("beta", [0, 0.3, 0.8])
def test_heavy_ball_converges_below_its_step_limit(beta, ratio, converges):
    run = c.heavy_ball(lambda t: 5 * t, [1], ratio * 2 * (1 + beta) / 5, beta, 1000)
    assert (abs(run.theta[0]) < 1e-6) == converges


def test_sgd_with_harmonic_steps_is_the_running_mean():
    targets = iter([6, 1, 1, 2, 0])
    run = c.sgd(lambda t: t - next(targets), [99], lambda k: 1 / (k + 1), 4)
    assert run.thetas[1:, 0] == pytest.approx([6, 7 / 2, 8 / 3, 10 / 4])


def test_adam_first_moves_by_the_step_size_in_each_coordinate():
    run = c.adam(lambda t: [300, -0.002], [0, 0], 0.1, 1, epsilon=1e-30)
    assert run.theta == pytest.approx([-0.1, 0.1])
