"""Methods that remember their last move. Both start at rest: theta_(-1) = theta_0."""

import math

import numpy as np
from numpy.typing import ArrayLike

from course_lib.descent import NEVER, Function, Run, Stop, make_evaluator, run_descent
from course_lib.rates import best_factor
from course_lib.validation import (
    Array,
    require_curvature_order,
    require_decay_rate,
    require_positive,
    to_vector,
)


def heavy_ball(
    gradient: Function,
    theta0: ArrayLike,
    eta: float,
    beta: float,
    steps: int = 100,
    *,
    loss: Function | None = None,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """theta_(k+1) = theta_k - eta grad J(theta_k) + beta (theta_k - theta_(k-1))."""
    return _run_momentum(gradient, theta0, eta, beta, 0, steps, loss, stop, keep)


def nesterov(
    gradient: Function,
    theta0: ArrayLike,
    eta: float,
    beta: float,
    steps: int = 100,
    *,
    loss: Function | None = None,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """theta_(k+1) = u - eta grad J(u), at u = theta_k + beta (theta_k - theta_(k-1)).

    The run's gradient norms are those at u.
    """
    return _run_momentum(gradient, theta0, eta, beta, beta, steps, loss, stop, keep)


def momentum_factor(mu: float, L: float) -> float:
    """q = (sqrt(kappa) - 1) / (sqrt(kappa) + 1): heavy ball's best rate, and Nesterov's beta."""
    require_curvature_order(mu, L)
    return best_factor(math.sqrt(mu), math.sqrt(L))


def best_heavy_ball(mu: float, L: float) -> tuple[float, float]:
    """(eta, beta) = (4 / (sqrt(L) + sqrt(mu))^2, q^2), the fastest pair on a quadratic."""
    require_positive(mu=mu)
    beta = momentum_factor(mu, L) ** 2
    return 4 / (math.sqrt(L) + math.sqrt(mu)) ** 2, beta


def _run_momentum(
    gradient: Function,
    theta0: ArrayLike,
    eta: float,
    beta: float,
    lookahead: float,
    steps: int,
    loss: Function | None,
    stop: Stop,
    keep: int | None,
) -> Run:
    require_positive(eta=eta)
    eta, beta, lookahead = float(eta), require_decay_rate("beta", beta), float(lookahead)
    move = np.zeros_like(to_vector("theta0", theta0))

    def update(theta: Array, g: Array) -> Array:
        nonlocal move
        move = beta * move - eta * g
        return theta + move

    def compute_gradient_ahead(theta: Array) -> ArrayLike:
        return gradient(theta + lookahead * move)

    evaluate = make_evaluator(compute_gradient_ahead if lookahead else gradient, loss, stop)
    return run_descent(evaluate, update, theta0, steps, stop, keep, is_monotone=False)
