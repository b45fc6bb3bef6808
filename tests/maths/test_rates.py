import math
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

import course_lib as c


@pytest.mark.parametrize("seed", range(10))
def test_every_bound_holds_along_a_run(seed):
    rng = np.random.default_rng(seed)
    A, y = rng.normal(1, size=(8, 3)), rng.normal(size=8)
    best = np.linalg.lstsq(A, y)[0]
    mu, L = c.ls_curvatures(A)
    eta = rng.uniform(0.1, 1) * c.step_limit(L)
    q = c.contraction_factor(eta, mu, L)
    assert q == pytest.approx(np.linalg.norm(np.eye(3) - eta * A.T @ A / 8, 2))
    assert q >= c.best_factor(mu, L)
    run = c.ls_descent(A, y, [5, -3, 2], eta, 15)
    errors, gaps = np.linalg.norm(run.thetas - best, axis=1), run.losses - c.ls_loss(A, y, best)
    assert np.all(errors <= q**run.k * errors[0] * (1 + 1e-12))
    for error, gap, norm in zip(errors, gaps, run.gradient_norms, strict=True):
        low, high = c.gap_range(error, mu, L)
        assert low <= gap <= min(high, c.gap_bound(norm, mu))
        assert error <= c.error_bound(norm, mu)


def test_the_bounds_are_attained_on_a_parabola():
    # J = 2 t^2 at t = 3.
    assert (c.error_bound(12, 4), c.gap_bound(12, 4), c.gap_range(3, 4, 4)) == (3, 18, (18, 18))


def test_steps_needed_against_counting():
    for q in map(F, ["0", "0.1", "0.2", "0.5", "0.75", "0.9", "0.99"]):
        for epsilon in [F(2), F(1), F(1, 1000), F(1, 7)] + [q**n for n in range(1, 30) if q]:
            least = next(k for k in range(1000) if q**k <= epsilon)
            assert c.steps_needed(q, epsilon) == least
            assert c.steps_needed(float(q), float(epsilon)) == least


def test_the_least_curvature_survives_bad_units():
    A = np.vander(np.arange(1958, 2002), 3)
    H = sympy.Matrix((A.T @ A).tolist()) / len(A)
    mu, _, L = (float(root.n(30)) for root in sympy.real_roots(H.charpoly()))
    assert c.ls_curvatures(A) == pytest.approx((mu, L), rel=1e-9, abs=0)
    assert c.curvatures(np.array(H, float)) == pytest.approx((mu, L), rel=1e-4, abs=0)


def test_singular_and_indefinite_hessians():
    assert c.curvatures(np.outer([0.1, 0.7, 0.3], [0.1, 0.7, 0.3]))[0] == 0
    assert c.curvatures([[0, 1], [1, 0]]) == pytest.approx((-1, 1))
    assert c.condition_number(*c.ls_curvatures([[1, 2, 3]])) == math.inf


def test_the_limit_of_a_longer_sweep_is_its_fixed_point():
    targets, eta = [1, 2, 6, -4], F(7, 5)
    state = limit = c.sweep_limit(targets, eta)
    for y in targets:
        state -= eta * (state - y)
    assert state == limit
