"""How fast descent converges. mu and L are the Hessian's least and greatest eigenvalues.

The formulas in mu, L and eta use plain arithmetic, so fractions go in and come out exact.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from course_lib.language import _
from course_lib.solve import EPSILON, find_row_space
from course_lib.validation import (
    Array,
    require_condition,
    require_curvature_order,
    require_finite,
    require_positive,
    require_shape,
    to_integer,
    to_matrix,
    to_vector,
)


def curvatures(H: ArrayLike) -> tuple[float, float]:
    """(mu, L) of a symmetric matrix. mu is exactly 0 if H is semidefinite and singular."""
    H = to_matrix("H", H)
    H = require_finite("H", require_shape("H", H, (len(H), len(H))))
    if np.abs(H - H.T).max() > 1e-10 * np.abs(H).max():
        raise ValueError(_("H must be symmetric."))
    mu, L = np.linalg.eigvalsh(H)[[0, -1]]
    # Rounding error of order L can exceed mu. A unit diagonal removes the effect of units.
    d = np.sqrt(np.abs(H.diagonal()) + (H.diagonal() == 0))
    unit = H / np.outer(d, d)
    min_eigenvalue = np.linalg.eigvalsh(unit)[0]
    if abs(min_eigenvalue) < 16 * len(H) * EPSILON:
        mu = 0
    elif min_eigenvalue > 0 and mu < 1e-4 * L:
        mu = 1 / np.linalg.eigvalsh(np.linalg.inv(unit) / np.outer(d, d))[-1]
    return float(mu), float(L)


def ls_curvatures(A: ArrayLike) -> tuple[float, float]:
    """(mu, L) of H = A^T A / m, from A itself: forming H loses half the digits of mu."""
    A = require_finite("A", to_matrix("A", A))
    m, p = A.shape
    R = np.asarray(np.linalg.qr(A, mode="r"))
    L = float(np.linalg.norm(R, 2)) ** 2 / m
    if m < p or find_row_space(R, m) is not None:
        return 0.0, L
    return min(L, float(np.linalg.norm(np.linalg.inv(R), 2)) ** -2 / m), L


def condition_number(mu: float, L: float) -> float:
    """kappa = L / mu, which is infinite if mu = 0."""
    require_curvature_order(mu, L)
    return L / mu if mu else math.inf


def step_limit(L: float) -> float:
    """2 / L: descent on a quadratic converges from every start if and only if 0 < eta < 2 / L."""
    require_positive(L=L)
    return 2 / L


def contraction_factor(eta: float, mu: float, L: float) -> float:
    """q = max |1 - eta * lam| over lam in [mu, L]; an end of the interval attains it."""
    require_condition(0 <= eta < math.inf, "0 ≤ eta < ∞", eta=eta)
    require_curvature_order(mu, L)
    return max(abs(1 - eta * mu), abs(1 - eta * L))


def best_step(mu: float, L: float) -> float:
    """eta* = 2 / (L + mu), the fixed step with the least q."""
    require_positive(mu=mu)
    require_curvature_order(mu, L)
    return 2 / (L + mu)


def best_factor(mu: float, L: float) -> float:
    """q* = (L - mu) / (L + mu), the value of q at eta*."""
    require_curvature_order(mu, L)
    return (L - mu) / (L + mu)


def steps_needed(q: float, epsilon: float) -> int:
    """The least k with q^k <= epsilon: ceil(ln epsilon / ln q)."""
    require_condition(0 <= q < 1, "0 ≤ q < 1", q=q)
    require_positive(epsilon=epsilon)
    if epsilon >= 1:
        return 0
    return _round_up(_compute_log(epsilon) / _compute_log(q)) if q else 1


def error_bound(gradient_norm: float, mu: float) -> float:
    """|theta - theta*| <= |grad J| / mu."""
    require_positive(mu=mu)
    require_condition(gradient_norm >= 0, "gradient_norm ≥ 0", gradient_norm=gradient_norm)
    return gradient_norm / mu


def gap_bound(gradient_norm: float, mu: float) -> float:
    """J - J* <= |grad J|^2 / (2 mu)."""
    require_positive(mu=mu)
    require_condition(gradient_norm >= 0, "gradient_norm ≥ 0", gradient_norm=gradient_norm)
    return gradient_norm**2 / (2 * mu)


def gap_range(error: float, mu: float, L: float) -> tuple[float, float]:
    """mu |e|^2 / 2 <= J - J* <= L |e|^2 / 2, where error = |e| = |theta - theta*|."""
    require_curvature_order(mu, L)
    require_condition(error >= 0, "error ≥ 0", error=error)
    return mu * error**2 / 2, L * error**2 / 2


def guaranteed_decrease(eta: float, L: float) -> float:
    """c = eta (1 - L eta / 2): if grad J is L-Lipschitz, a step lowers J by >= c |grad J|^2."""
    require_positive(eta=eta, L=L)
    return eta * (1 - L * eta / 2)


def least_gradient_bound(gap: float, eta: float, L: float, steps: int) -> float:
    """gap / (c N) bounds the least |grad J|^2 of the first N states, with gap = J_0 - inf J."""
    require_condition(0 < eta * L < 2, "0 < eta < 2/L", eta=eta, L=L)
    require_condition(0 <= gap < math.inf, "0 ≤ gap < ∞", gap=gap)
    return gap / (guaranteed_decrease(eta, L) * to_integer("steps", steps, minimum=1))


def steps_for_gradient(gap: float, eta: float, L: float, tol: float) -> int:
    """The least N for which that bound promises a state with |grad J| <= tol."""
    require_positive(tol=tol)
    return max(1, _round_up(least_gradient_bound(gap, eta, L, 1) / tol**2))


def sweep_limit(targets: Sequence[float] | Array, eta: float) -> float:
    """Where the ends of point-by-point sweeps settle, for the constant model.

    It is the mean of the targets with weight (1 - eta)^n on the one that has n others after it.
    The limits in mid-sweep are those of the rotated lists.
    """
    m = len(to_vector("targets", targets))
    require_condition(0 < eta < 2, "0 < eta < 2", eta=eta)
    weights = [(1 - eta) ** (m - 1 - i) for i in range(m)]
    return sum(w * y for w, y in zip(weights, targets, strict=True)) / sum(weights)


def _compute_log(x: float) -> float:
    return math.log1p(x - 1) if x > 0.5 else math.log(x)


def _round_up(x: float) -> int:
    """Round up, but not over a rounding error: 0.1^3 <= 0.001, though not in floating point."""
    return round(x) if math.isclose(x, round(x), rel_tol=1e-14) else math.ceil(x)
