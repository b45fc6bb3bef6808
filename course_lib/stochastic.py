"""Methods for a gradient that is estimated from a random batch."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from course_lib.descent import NEVER, Function, Run, Stop, make_evaluator, run_descent
from course_lib.validation import (
    Array,
    require_condition,
    require_decay_rate,
    require_positive,
    require_shape,
    to_integer,
    to_matrix,
    to_vector,
)

type StepSize = float | Callable[[int], float]  # a constant, or eta_k for k = 0, 1, ...


def stochastic_gradient(
    gradient: Callable[[Array, Array, Array], ArrayLike],
    A: ArrayLike,
    y: ArrayLike,
    batch_size: int = 1,
    *,
    replace: bool = True,
    rng: np.random.Generator | int = 0,
) -> Function:
    """theta -> gradient(A[B], y[B], theta), with a new uniform batch B of rows at every call."""
    A, rng = np.ascontiguousarray(to_matrix("A", A)), np.random.default_rng(rng)
    m, b = len(A), to_integer("batch_size", batch_size, minimum=1)
    y = require_shape("y", y, (m,))
    require_condition(replace or b <= m, "batch_size ≤ m", batch_size=b, m=m)

    def estimate_gradient(theta: Array) -> ArrayLike:
        batch = rng.integers(m, size=b) if replace else rng.choice(m, b, replace=False)
        return gradient(A.take(batch, axis=0), y[batch], theta)  # faster than A[batch]

    return estimate_gradient


def sgd(
    gradient: Function,
    theta0: ArrayLike,
    eta: StepSize,
    steps: int = 100,
    *,
    loss: Function | None = None,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """theta_(k+1) = theta_k - eta_k g_k, where g_k = gradient(theta_k) may be random."""
    step_sizes = _generate_step_sizes(eta)

    def update(theta: Array, g: Array) -> Array:
        return theta - next(step_sizes) * g

    evaluate = make_evaluator(gradient, loss, stop)
    return run_descent(evaluate, update, theta0, steps, stop, keep, is_monotone=False)


def adam(
    gradient: Function,
    theta0: ArrayLike,
    eta: StepSize,
    steps: int = 100,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    loss: Function | None = None,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """theta <- theta - eta u / (sqrt(v) + epsilon), entry by entry.

    u and v are the running means of g and g^2, each divided by the sum of its weights.
    """
    beta1, beta2 = require_decay_rate("beta1", beta1), require_decay_rate("beta2", beta2)
    require_positive(epsilon=epsilon)
    u = v = np.zeros_like(to_vector("theta0", theta0))
    counter, step_sizes = itertools.count(1), _generate_step_sizes(eta)

    def update(theta: Array, g: Array) -> Array:
        nonlocal u, v
        k = next(counter)
        u, v = beta1 * u + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2
        direction: Array = u / (1 - beta1**k) / (np.sqrt(v / (1 - beta2**k)) + float(epsilon))
        return theta - next(step_sizes) * direction

    evaluate = make_evaluator(gradient, loss, stop)
    return run_descent(evaluate, update, theta0, steps, stop, keep, is_monotone=False)


def _generate_step_sizes(eta: StepSize) -> Iterator[float]:
    def validate_step_size(value: float) -> float:
        require_positive(eta=value)
        return float(value)

    if callable(eta):
        return (validate_step_size(eta(k)) for k in itertools.count())
    return itertools.repeat(validate_step_size(eta))
