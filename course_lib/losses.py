"""The mean squared loss J, its gradient and its Hessian."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from course_lib.models import Model
from course_lib.validation import (
    Array,
    make_overflow_error,
    require_finite,
    require_finite_result,
    require_shape,
    to_float_array,
    to_inputs,
    to_matrix,
    to_vector,
    to_weights,
)

# Models that are linear in theta, given by their design matrix A.


def ls_loss(A: ArrayLike, y: ArrayLike, theta: ArrayLike) -> float:
    """J = |A theta - y|^2 / (2m)."""
    A, y, theta = validate_ls_arguments(A, y, theta)
    with np.errstate(all="ignore"):
        r = A @ theta
        r -= y
        J = float(r.dot(r)) / (2 * len(y))
    if not math.isfinite(J):
        raise make_overflow_error(A=A, y=y, theta=theta)
    return J


def ls_gradient(A: ArrayLike, y: ArrayLike, theta: ArrayLike) -> Array:
    """grad J = A^T (A theta - y) / m."""
    A, y, theta = validate_ls_arguments(A, y, theta)
    with np.errstate(all="ignore"):
        r = A @ theta
        r -= y
        return require_finite_result(r.dot(A) / len(y), A=A, y=y, theta=theta)


def ls_hessian(A: ArrayLike, y: ArrayLike | None = None, theta: ArrayLike | None = None) -> Array:
    """H = A^T A / m. It depends on neither y nor theta, which may be left out."""
    A = to_matrix("A", A)
    for name, value, size in ("y", y, A.shape[0]), ("theta", theta, A.shape[1]):
        if value is not None:
            require_finite(name, require_shape(name, value, (size,)))
    with np.errstate(all="ignore"):
        return require_finite_result(A.T @ A / len(A), A=A)


def validate_ls_arguments(
    A: ArrayLike, y: ArrayLike, theta: ArrayLike
) -> tuple[Array, Array, Array]:
    """A, y and theta as arrays of shapes (m, p), (m,) and (p,)."""
    A = to_matrix("A", A)
    m, p = A.shape
    return A, require_shape("y", y, (m,)), require_shape("theta", theta, (p,))


# Any model. Weights are used as given; left out, each is 1/m.


def residuals(model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike) -> Array:
    """r_i = f_theta(x_i) - y_i."""
    return compute_residuals(model, to_inputs(x), y, to_vector("theta", theta))


def loss(
    model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """J = sum_i w_i r_i^2 / 2."""
    r = compute_residuals(model, to_inputs(x), y, to_vector("theta", theta))
    with np.errstate(all="ignore"):
        return float(require_finite_result(to_weights(len(r), weights) @ r**2 / 2))


def mean_absolute_error(model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike) -> float:
    """sum_i |r_i| / m."""
    return float(
        np.abs(compute_residuals(model, to_inputs(x), y, to_vector("theta", theta))).mean()
    )


def gradient(
    model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike, weights: ArrayLike | None = None
) -> Array:
    """grad J = sum_i w_i r_i grad f(x_i)."""
    x, theta = to_inputs(x), to_vector("theta", theta)
    with np.errstate(all="ignore"):
        wr = to_weights(len(x), weights) * compute_residuals(model, x, y, theta)
        return require_finite_result(wr @ compute_jacobian(model, x, theta))


def hessian(
    model: Model, x: ArrayLike, y: ArrayLike, theta: ArrayLike, weights: ArrayLike | None = None
) -> Array:
    """H = sum_i w_i [grad f(x_i) grad f(x_i)^T + r_i hess f(x_i)]."""
    x, theta = to_inputs(x), to_vector("theta", theta)
    w = to_weights(len(x), weights)
    with np.errstate(all="ignore"):
        wr, D = w * compute_residuals(model, x, y, theta), compute_jacobian(model, x, theta)
        if model.hessians is None:
            model_hessians = numerical_gradient(lambda t: compute_jacobian(model, x, t), theta)
        else:
            model_hessians = require_shape(
                "model.hessians", model.hessians(x, theta), (*D.shape, len(theta))
            )
        H = (D.T * w) @ D + np.einsum("i,ijk->jk", wr, model_hessians.reshape(*D.shape, -1))
        return require_finite_result((H + H.T) / 2)


def compute_residuals(model: Model, x: Array, y: ArrayLike, theta: Array) -> Array:
    y = require_finite("y", require_shape("y", y, (len(x),)))
    with np.errstate(all="ignore"):
        return require_finite_result(
            require_shape("model.predict", model.predict(x, theta), y.shape) - y
        )


def compute_jacobian(model: Model, x: Array, theta: Array) -> Array:
    return require_shape("model.jacobian", model.jacobian(x, theta), (len(x), len(theta)))


# Checking a gradient against the function it belongs to.


def numerical_gradient(f: Callable[[Array], ArrayLike], theta: ArrayLike) -> Array:
    """(f(theta + h e_j) - f(theta - h e_j)) / (2h) for each j, along the last axis."""
    theta = to_vector("theta", theta)
    with np.errstate(all="ignore"):
        partials = np.stack(
            [_estimate_partial_derivative(f, theta, j) for j in range(len(theta))], axis=-1
        )
    return require_finite_result(
        partials.reshape(-1) if partials.size == len(theta) == 1 else partials
    )


def gradient_error(
    loss: Callable[[Array], ArrayLike], gradient: Callable[[Array], ArrayLike], theta: ArrayLike
) -> float:
    """|g - d| / max(|g|, |d|) for g = gradient(theta) and d the central differences of `loss`.

    Below 1e-6 or so if `gradient` is right. Check away from stationary points, where both vanish.
    """
    theta = to_vector("theta", theta)
    g = require_finite(
        "gradient(theta)", require_shape("gradient(theta)", gradient(theta.copy()), theta.shape)
    )
    d = require_shape("loss(theta)", numerical_gradient(loss, theta), theta.shape)
    return math.dist(g, d) / (max(math.hypot(*g), math.hypot(*d)) or 1)


def _estimate_partial_derivative(f: Callable[[Array], ArrayLike], theta: Array, j: int) -> Array:
    """Increase h while the error falls: rounding dominates a small h, and curvature a large one."""
    best = previous = np.array(np.nan)
    min_error = math.inf
    for h in max(abs(theta[j]), 1e-4) * np.logspace(-10, 2, 13):
        e = h * (np.arange(len(theta)) == j)
        upper, lower = (
            to_float_array("f(theta)", f(theta + e)),
            to_float_array("f(theta)", f(theta - e)),
        )
        derivative = (upper - lower) / ((theta + e)[j] - (theta - e)[j])
        error = np.max(np.abs(derivative - previous) + np.spacing(np.abs(upper)) / h)
        if error < min_error:
            best, min_error = previous, error
        elif min_error < math.inf and not error < 30 * min_error:
            break
        previous = derivative
    return best if min_error < math.inf else derivative * np.nan
