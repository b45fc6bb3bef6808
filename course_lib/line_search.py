"""Methods that choose their own step: line search, Newton and Gauss-Newton."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from course_lib.descent import (
    NEVER,
    Function,
    Run,
    Stop,
    evaluate_gradient,
    evaluate_loss,
    make_evaluator,
    run_descent,
)
from course_lib.losses import compute_jacobian, compute_residuals
from course_lib.models import Model
from course_lib.solve import reduce_to_triangular, solve_least_squares
from course_lib.validation import (
    Array,
    require_condition,
    require_finite,
    require_nonnegative,
    require_positive,
    require_shape,
    to_inputs,
    to_vector,
)


def exact_step(H: ArrayLike, g: ArrayLike) -> float:
    """eta = g^T g / g^T H g minimises J(theta - eta g) on a quadratic with Hessian H."""
    g = to_vector("g", g)
    curvature = float(g @ require_finite("H", require_shape("H", H, (len(g), len(g)))) @ g)
    require_condition(curvature > 0, "gᵀHg > 0", **{"gᵀHg": curvature})
    return float(g @ g) / curvature


def backtrack(
    loss: Function,
    theta: ArrayLike,
    g: ArrayLike,
    eta0: float = 1,
    c: float = 0.5,
    tau: float = 0.5,
) -> float:
    """The first eta of eta0, tau eta0, ... with J(theta - eta g) <= J(theta) - c eta |g|^2."""
    search = _make_armijo_search(loss, eta0, c, tau)
    theta = to_vector("theta", theta)
    g = require_finite("g", require_shape("g", g, theta.shape))
    J = require_finite("loss(theta)", np.array([evaluate_loss(loss, theta)])).item()
    with np.errstate(all="ignore"):
        return search(theta, J, g)[0]


def _make_armijo_search(
    loss: Function, eta0: float, c: float, tau: float
) -> Callable[[Array, float, Array], tuple[float, float]]:
    """Return (theta, J, g) -> (eta, the loss at theta - eta g)."""
    require_positive(eta0=eta0)
    require_condition(0 < c < 1 and 0 < tau < 1, "0 < c < 1, 0 < tau < 1", c=c, tau=tau)

    def search(theta: Array, J: float, g: Array) -> tuple[float, float]:
        eta, slope = float(eta0), float(g.dot(g))
        # This ends even if rounding hides every decrease: theta - eta g becomes theta.
        while (trial := theta - eta * g).tolist() != theta.tolist():
            with suppress(OverflowError):
                if (J_trial := evaluate_loss(loss, trial)) <= J - c * eta * slope:
                    return eta, J_trial
            eta *= tau
        return eta, J

    return search


def backtracking_descent(
    gradient: Function,
    theta0: ArrayLike,
    eta0: float = 1,
    steps: int = 100,
    *,
    loss: Function,
    c: float = 0.5,
    tau: float = 0.5,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """Gradient descent in which `backtrack` chooses every step, starting from eta0."""
    search = _make_armijo_search(loss, eta0, c, tau)
    J = math.nan

    def evaluate(theta: Array) -> tuple[float, Array]:
        nonlocal J
        if math.isnan(J):  # After theta0, the search has computed it.
            J = evaluate_loss(loss, theta)
        return J, evaluate_gradient(gradient, theta)

    def update(theta: Array, g: Array) -> Array:
        nonlocal J
        eta, J = search(theta, J, g)
        return theta - eta * g

    return run_descent(evaluate, update, theta0, steps, stop, keep)


def newton(
    gradient: Function,
    hessian: Function,
    theta0: ArrayLike,
    steps: int = 100,
    *,
    loss: Function | None = None,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """theta <- theta - H^(-1) grad J, with the shortest least-squares step if H is singular."""

    def update(theta: Array, g: Array) -> Array:
        H = np.atleast_2d(np.squeeze(hessian(theta.copy())))
        H = require_shape("hessian(theta)", H, (len(g), len(g)))
        if not np.isfinite(H).all():
            raise OverflowError
        try:
            return np.asarray(theta - np.linalg.solve(H, g))
        except np.linalg.LinAlgError:
            return theta - solve_least_squares(H, g)

    return run_descent(make_evaluator(gradient, loss, stop), update, theta0, steps, stop, keep)


def gauss_newton(
    model: Model,
    x: ArrayLike,
    y: ArrayLike,
    theta0: ArrayLike,
    steps: int = 100,
    *,
    damping: float = 1e-3,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """Move by the d that minimises |r + D d|^2 + damping |S d|^2, where D is the Jacobian.

    S holds the greatest length so far of each column of D. The damping doubles until the loss
    falls, and is then divided by 3 (Levenberg-Marquardt). With damping=0, every move is taken.
    """
    x, damping = to_inputs(x), require_nonnegative("damping", damping)
    y = require_finite("y", require_shape("y", y, (len(x),)))
    find_residuals = lru_cache(1)(lambda key: compute_residuals(model, x, y, np.frombuffer(key)))
    r = D = scale = np.zeros(1)

    def evaluate(theta: Array) -> tuple[float, Array]:
        nonlocal r, D
        r, D = find_residuals(theta.tobytes()), compute_jacobian(model, x, theta)
        return float(r @ r) / (2 * len(r)), np.asarray(r @ D / len(r))

    def is_no_higher(theta: Array) -> bool:
        try:
            r_new = find_residuals(theta.tobytes())
        except OverflowError:
            return False
        return bool(r_new @ r_new <= r @ r)

    def update(theta: Array, g: Array) -> Array:
        nonlocal damping, scale
        R, c = reduce_to_triangular(D, r)  # once, for all the trials
        scale = np.maximum(scale, np.linalg.norm(R, axis=0))
        S = np.where(scale > 0, scale, 1)
        while True:
            rows = np.vstack([R / S, math.sqrt(damping) * np.eye(len(R))])
            trial = np.asarray(theta - np.linalg.lstsq(rows, np.append(c, 0 * c))[0] / S)
            if damping == 0 or is_no_higher(trial):
                damping = damping and max(damping / 3, 1e-30)
                return trial
            if damping > 1e30:  # No move lowers the loss in floating point.
                return theta
            damping *= 2

    return run_descent(evaluate, update, theta0, steps, stop, keep)
