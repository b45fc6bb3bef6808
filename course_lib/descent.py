"""Gradient descent, theta <- theta - eta * grad J(theta): full, by batches and point by point."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course_lib import losses
from course_lib.language import _
from course_lib.models import Model
from course_lib.validation import (
    Array,
    make_overflow_error,
    require_finite,
    require_finite_result,
    require_positive,
    require_shape,
    to_inputs,
    to_integer,
    to_vector,
)

type Reason = Literal["budget", "gradient", "move", "change", "relative_change", "diverged"]
type Function = Callable[[Array], ArrayLike]
type Evaluator = Callable[[Array], tuple[float | None, Array]]
type Update = Callable[[Array, Array], Array]
type Batches = int | Sequence[Sequence[int]]  # a size, or the indices of each batch in order


@dataclass(frozen=True, kw_only=True)
class Stop:
    """Thresholds. A run ends as soon as one signal falls below its own; 0 means never."""

    gradient: float = 0  # |grad J(theta_k)|
    move: float = 0  # |theta_(k+1) - theta_k|
    change: float = 0  # |J_(k+1) - J_k|
    relative_change: float = 0  # |J_(k+1) - J_k| / max(1, |J_k|)

    def __post_init__(self) -> None:
        require_positive(**{name: value for name, value in vars(self).items() if value != 0})


NEVER = Stop()


@dataclass(frozen=True, eq=False)
class Run:
    """Where a descent ended, why, and its history from theta_0 on. Every number is finite."""

    theta: Array
    steps: int
    reason: Reason
    # One entry a recorded state: k is 0, 1, ..., steps unless `keep` subsampled the history.
    k: NDArray[np.int_] = field(repr=False)
    thetas: Array = field(repr=False)
    losses: Array = field(repr=False)  # empty if no loss was given
    gradient_norms: Array = field(repr=False)
    # One entry fewer: entry i is for the update that led to state k[i + 1].
    moves: Array = field(repr=False)
    relative_changes: Array = field(repr=False)  # empty if no loss was given


def gradient_descent(
    gradient: Function,
    theta0: ArrayLike,
    eta: float,
    steps: int = 100,
    *,
    loss: Function | None = None,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """At most `steps` updates from theta0. `keep` bounds the number of states recorded."""
    evaluate = make_evaluator(gradient, loss, stop)
    return run_descent(evaluate, _make_gradient_update(eta), theta0, steps, stop, keep)


def ls_descent(
    A: ArrayLike,
    y: ArrayLike,
    theta0: ArrayLike,
    eta: float,
    steps: int = 100,
    *,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """Gradient descent on J = |A theta - y|^2 / (2m)."""
    A, y, theta0 = losses.validate_ls_arguments(A, y, theta0)

    def evaluate(theta: Array) -> tuple[float, Array]:
        r = A @ theta
        r -= y
        return float(r.dot(r)) / (2 * len(r)), A.T @ r / len(r)

    try:
        return run_descent(evaluate, _make_gradient_update(eta), theta0, steps, stop, keep)
    except OverflowError:
        raise make_overflow_error(A=A, y=y) from None


def batch_descent(
    model: Model,
    x: ArrayLike,
    y: ArrayLike,
    theta0: ArrayLike,
    eta: float,
    sweeps: int = 100,
    *,
    batches: Batches = 1,
    stop: Stop = NEVER,
    keep: int | None = None,
) -> Run:
    """Update after each batch (by default, each point). One step of the run is one sweep."""
    require_positive(eta=eta)
    batch_data = _split_batches(x, y, batches)

    def evaluate(theta: Array) -> tuple[float, Array]:
        return losses.loss(model, x, y, theta), losses.gradient(model, x, y, theta)

    def update(theta: Array, g: Array) -> Array:
        return _run_sweep(model, batch_data, theta, eta)[-1]

    return run_descent(evaluate, update, theta0, sweeps, stop, keep)


def sweep(
    model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike, eta: float, batches: Batches = 1
) -> Array:
    """The states of one sweep, a row each: theta, then the state after each batch."""
    require_positive(eta=eta)
    return np.array(
        _run_sweep(model, _split_batches(x, y, batches), to_vector("theta", theta), eta)
    )


def batch_gradients(
    model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike, batches: Batches
) -> Array:
    """Row j is g_j, batch j's mean gradient at theta; grad J = sum_j (|B_j| / m) g_j."""
    return np.array(
        [losses.gradient(model, *batch, theta) for batch in _split_batches(x, y, batches)]
    )


def _run_sweep(
    model: Model, batch_data: list[tuple[Array, Array]], theta: Array, eta: float
) -> list[Array]:
    states = [theta]
    for x, y in batch_data:
        with np.errstate(all="ignore"):
            theta = theta - float(eta) * losses.gradient(model, x, y, theta)
        states.append(require_finite_result(theta))
    return states


def _split_batches(x: ArrayLike, y: ArrayLike, batches: Batches) -> list[tuple[Array, Array]]:
    x = to_inputs(x)
    y = require_finite("y", require_shape("y", y, (len(x),)))
    if isinstance(batches, int | float | np.integer):
        size = to_integer("batches", batches, minimum=1)
        return [(x[i : i + size], y[i : i + size]) for i in range(0, len(x), size)]
    indices = [np.asarray(batch) for batch in batches]
    is_valid = all(i.ndim == 1 and i.size and i.dtype.kind in "iu" for i in indices)
    if not is_valid or sorted(j for i in indices for j in i) != list(range(len(x))):
        message = _("batches must be non-empty lists that hold each index from 0 to {last} once.")
        raise ValueError(message.format(last=len(x) - 1))
    return [(x[i], y[i]) for i in indices]


def make_evaluator(gradient: Function, loss: Function | None, stop: Stop) -> Evaluator:
    """Return theta -> (J, grad J). The caller's functions get copies, which they may change."""
    if loss is None and (stop.change or stop.relative_change):
        raise ValueError(_("Stopping on the change in J needs the argument loss."))

    def evaluate(theta: Array) -> tuple[float | None, Array]:
        J = None if loss is None else evaluate_loss(loss, theta)
        return J, evaluate_gradient(gradient, theta)

    return evaluate


def evaluate_loss(loss: Function, theta: Array) -> float:
    J = loss(theta.copy())
    return float(J) if isinstance(J, float) else require_shape("loss(theta)", J, (1,)).item()


def evaluate_gradient(gradient: Function, theta: Array) -> Array:
    return require_shape("gradient(theta)", gradient(theta.copy()), theta.shape).copy()


def _make_gradient_update(eta: float) -> Update:
    require_positive(eta=eta)
    step_size = float(eta)
    return lambda theta, g: theta - step_size * g


def run_descent(
    evaluate: Evaluator,
    update: Update,
    theta0: ArrayLike,
    steps: int,
    stop: Stop,
    keep: int | None,
    is_monotone: bool = True,
) -> Run:
    """The loop of every method. It alternates `evaluate(theta)` and `update(theta, g)`.

    `is_monotone` is False if a stable run may climb by ever longer moves for a while.
    """
    theta, steps = to_vector("theta0", theta0).copy(), to_integer("steps", steps)
    capacity = math.inf if keep is None else to_integer("keep", keep, minimum=2)
    with np.errstate(all="ignore"):
        J, g = evaluate(theta)
        norm = math.hypot(*g.tolist())
        if not math.isfinite(norm + (J or 0)):
            raise make_overflow_error()
        k, stride, first_move, max_move, is_diverging = 0, 1, 0.0, 0.0, False
        state = (k, theta, J, norm, 0.0, 0.0)
        history = [state]
        reason: Reason | None = "gradient" if norm < stop.gradient else None
        while reason is None and k < steps:
            try:
                theta_new = update(theta, g)
                move = math.dist(theta_new.tolist(), theta.tolist())
                if not move < 1e100:
                    raise OverflowError
                J_new, g_new = evaluate(theta_new)
                norm = math.hypot(*g_new.tolist())
                if J is not None and J_new is not None:
                    loss_change = J_new - J
                elif is_monotone:  # The trapezoid rule gives the rise; it is exact on a quadratic.
                    loss_change = float((g + g_new).dot(theta_new - theta)) / 2
                else:
                    loss_change = 0
                if not math.isfinite(norm + loss_change):
                    raise OverflowError
            except OverflowError:
                reason = "diverged"
                break
            relative = abs(loss_change) / max(1, abs(J or 0))
            if stop is not NEVER:
                reason = _find_stop_reason(stop, norm, move, abs(loss_change), relative)
            first_move = first_move or move
            if is_monotone:
                is_diverging = k > 0 and loss_change > 0 and move > max_move * (1 + 1e-9)
            else:
                is_diverging = move > 1e6 * first_move
            k, theta, J, g, max_move = k + 1, theta_new, J_new, g_new, max(max_move, move)
            state = (k, theta, J, norm, move, relative)
            if k % stride == 0:
                history.append(state)
                if len(history) >= capacity:
                    history, stride = history[::2], 2 * stride
    if is_diverging and max_move > 1e-12 * math.hypot(*theta):  # more than rounding
        reason = "diverged"
    if history[-1] is not state:
        history.append(state)
    ks, thetas, Js, norms, moves, changes = map(np.array, zip(*history, strict=True))
    if J is None:
        Js = changes = np.empty(0)
    return Run(theta, k, reason or "budget", ks, thetas, Js, norms, moves[1:], changes[1:])


def _find_stop_reason(
    stop: Stop, norm: float, move: float, change: float, relative: float
) -> Reason | None:
    if norm < stop.gradient:
        return "gradient"
    if move < stop.move:
        return "move"
    if change < stop.change:
        return "change"
    return "relative_change" if relative < stop.relative_change else None
