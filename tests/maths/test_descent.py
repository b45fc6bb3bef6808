import math

import numpy as np
import pytest

import course_lib as c

pytestmark = pytest.mark.filterwarnings("error")
X, Y = [0, 1, 2, 4, 7], [1, 3, 2, 6, 5]
A = np.column_stack([X, np.ones(5)])


@pytest.mark.parametrize("steps", [3, 30, 10_000])
@pytest.mark.parametrize("eta", [0.5, 1e6, 1e300])
def test_divergence_is_named_and_leaves_finite_numbers(eta, steps):
    for run in (
        c.ls_descent(A, Y, [2, -1], eta, steps),
        c.gradient_descent(lambda t: c.ls_gradient(A, Y, t), [2, -1], eta, steps),
        c.batch_descent(c.LINE, X, Y, [2, -1], eta, steps),
    ):
        assert run.reason == "diverged"
        assert np.isfinite([*run.thetas.ravel(), *run.losses, *run.gradient_norms]).all()


def test_an_overflow_inside_the_gradient_is_divergence():
    assert c.gradient_descent(lambda t: math.sinh(t[0]), 5, 1).reason == "diverged"


def test_an_undefined_start_is_an_error():
    with pytest.raises(OverflowError, match="undefined"):
        c.gradient_descent(np.log, -1, 0.1)


@pytest.mark.parametrize("steps", [1, 2, 5, 12, 300])
def test_stable_runs_are_never_called_divergent(steps):
    rng = np.random.default_rng(steps)
    for _ in range(30):
        B, y = rng.normal(size=(6, 3)) * [1, 10, 0.1], rng.normal(size=6)
        eta = rng.choice([0.1, 1, 1.999, 2]) / np.linalg.eigvalsh(B.T @ B / 6)[-1]
        for start in rng.normal(size=3), np.linalg.lstsq(B, y)[0]:
            assert c.ls_descent(B, y, start, eta, steps).reason == "budget"
    off_a_hilltop = c.gradient_descent(lambda t: 2 * t * (t**2 - 1), 1e-3, 0.1, steps)
    up_to_a_cycle = c.batch_descent(c.CONSTANT, [0, 0], [0, 2], 1, 0.1, steps)
    assert off_a_hilltop.reason == up_to_a_cycle.reason == "budget"


@pytest.mark.parametrize("rule", ["gradient", "move", "change", "relative_change"])
def test_a_threshold_stops_at_the_first_state_that_meets_it(rule):
    # J = 500 + t^2 / 2 with t_k = 8 / 2^k.
    run = c.gradient_descent(
        lambda t: t, 8, 0.5, loss=lambda t: 500 + t**2 / 2, stop=c.Stop(**{rule: 0.25})
    )
    steps = {"gradient": 6, "move": 6, "change": 5, "relative_change": 1}[rule]
    assert (run.reason, run.steps, len(run.thetas)) == (rule, steps, steps + 1)


@pytest.mark.parametrize("keep", [2, 3, 10, 64])
@pytest.mark.parametrize("steps", [0, 1, 9, 10, 777, 1024])
def test_a_bounded_history_is_part_of_the_full_one(keep, steps):
    full, kept = (c.ls_descent(A, Y, [2, -1], 0.01, steps, keep=n) for n in (None, keep))
    assert min(keep // 2, steps + 1) <= len(kept.k) <= keep
    assert (kept.k[0], kept.k[-1]) == (0, steps)
    assert np.array_equal(kept.thetas, full.thetas[kept.k])
    assert np.array_equal(kept.moves, full.moves[kept.k[1:] - 1])


def test_one_batch_is_full_descent():
    batched = c.batch_descent(c.LINE, X, Y, [2, -1], 0.01, 5, batches=5)
    np.testing.assert_allclose(batched.thetas, c.ls_descent(A, Y, [2, -1], 0.01, 5).thetas)


def test_batches_are_taken_in_the_order_given():
    states = c.sweep(c.CONSTANT, [0, 0, 0], [1, 2, 6], 0, 0.5, [[2], [0, 1]])
    assert states.tolist() == [[0], [3], [2.25]]


def test_neither_the_start_nor_the_history_is_shared():
    def doubles_in_place(theta):
        theta *= 2
        return theta

    start = np.array([1.0])
    assert c.gradient_descent(doubles_in_place, start, 0.25, 2).thetas.tolist() == [
        [1],
        [0.5],
        [0.25],
    ]
    assert start.tolist() == [1]
