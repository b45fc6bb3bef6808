"""Logistic regression: the label y_i is 1 with probability sigmoid(z_i), where z = A theta."""

import math

import numpy as np
from numpy.typing import ArrayLike

from course_lib.losses import validate_ls_arguments
from course_lib.rates import ls_curvatures
from course_lib.ridge import penalty
from course_lib.validation import (
    Array,
    make_overflow_error,
    require_condition,
    require_finite,
    require_finite_result,
    require_nonnegative,
    to_float_array,
)


def sigmoid(z: ArrayLike) -> Array:
    """1 / (1 + e^(-z)). Where e^(-z) overflows, the quotient is still the right 0."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-to_float_array("z", z))))[()]


def logistic_loss(A: ArrayLike, y: ArrayLike, theta: ArrayLike, lam: float = 0) -> float:
    """J = mean(ln(1 + e^z) - y z) + lam |theta|^2 / 2."""
    A, y, theta = _validate_arguments(A, y, theta)
    with np.errstate(all="ignore"):
        z = A @ theta
        # ln(1 + e^z) = max(z, 0) + ln(1 + e^(-|z|)), in which nothing overflows.
        terms = np.maximum(z, 0)
        terms -= y * z
        terms += np.log1p(np.exp(-np.abs(z)))
        total = float(terms.sum())
    if not math.isfinite(total):
        raise make_overflow_error(A=A, theta=theta)
    return total / len(y) + penalty(theta, lam)


def logistic_gradient(A: ArrayLike, y: ArrayLike, theta: ArrayLike, lam: float = 0) -> Array:
    """grad J = A^T (sigmoid(z) - y) / m + lam theta."""
    A, y, theta = _validate_arguments(A, y, theta)
    with np.errstate(all="ignore"):
        r = np.exp(A @ -theta)  # r = sigmoid(z) - y, computed in place
        r += 1
        np.divide(1, r, out=r)
        r -= y
        g: Array = r.dot(A) / len(y) + require_nonnegative("lam", lam) * theta
    return require_finite_result(g, A=A, theta=theta)


def logistic_hessian(A: ArrayLike, y: ArrayLike, theta: ArrayLike, lam: float = 0) -> Array:
    """H = A^T diag(s (1 - s)) A / m + lam I, with s = sigmoid(z)."""
    A, y, theta = _validate_arguments(A, y, theta)
    with np.errstate(all="ignore"):
        e = np.exp(-np.abs(A @ (require_finite("theta", theta) / 2)))
        root = np.divide(e, 1 + e * e, out=e)  # sqrt(s (1 - s)), without the cancellation in 1 - s
        B = np.multiply(A.T, root, order="C")  # NumPy is faster along the long axis
        H: Array = B @ B.T / len(y) + require_nonnegative("lam", lam) * np.eye(len(B))
    return require_finite_result(H, A=A)


def logistic_smoothness(A: ArrayLike, lam: float = 0) -> float:
    """L = |A|_2^2 / (4m) + lam bounds the Hessian, because s (1 - s) <= 1/4."""
    return ls_curvatures(A)[1] / 4 + require_nonnegative("lam", lam)


def _validate_arguments(A: ArrayLike, y: ArrayLike, theta: ArrayLike) -> tuple[Array, Array, Array]:
    A, y, theta = validate_ls_arguments(A, y, theta)
    low, high = y.item(y.argmin()), y.item(y.argmax())
    require_condition(low >= 0 and high <= 1, "0 ≤ y ≤ 1", y=high if low >= 0 else low)
    return A, y, theta
