"""Least squares with the penalty lam |theta|^2 / 2."""

import math

import numpy as np
from numpy.typing import ArrayLike

from course_lib.losses import ls_gradient, ls_hessian, ls_loss
from course_lib.solve import solve_least_squares
from course_lib.validation import Array, require_nonnegative, require_shape, to_matrix, to_vector


def ridge_loss(A: ArrayLike, y: ArrayLike, theta: ArrayLike, lam: float) -> float:
    """J = |A theta - y|^2 / (2m) + lam |theta|^2 / 2."""
    return ls_loss(A, y, theta) + penalty(theta, lam)


def ridge_gradient(A: ArrayLike, y: ArrayLike, theta: ArrayLike, lam: float) -> Array:
    """grad J = A^T (A theta - y) / m + lam theta."""
    return ls_gradient(A, y, theta) + require_nonnegative("lam", lam) * np.asarray(theta, float)


def ridge_hessian(A: ArrayLike, lam: float) -> Array:
    """H = A^T A / m + lam I."""
    H = ls_hessian(A)
    return H + require_nonnegative("lam", lam) * np.eye(len(H))


def solve_ridge(A: ArrayLike, y: ArrayLike, lam: float) -> Array:
    """(A^T A / m + lam I)^(-1) A^T y / m, as least squares with p more rows sqrt(m lam) I."""
    A = to_matrix("A", A)
    m, p = A.shape
    rows = math.sqrt(m * require_nonnegative("lam", lam)) * np.eye(p)
    return solve_least_squares(
        np.vstack([A, rows]), np.append(require_shape("y", y, (m,)), np.zeros(p))
    )


def penalty(theta: ArrayLike, lam: float) -> float:
    """lam |theta|^2 / 2."""
    return (
        require_nonnegative("lam", lam) * math.hypot(*to_vector("theta", theta).tolist()) ** 2 / 2
    )
