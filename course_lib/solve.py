"""Least squares solved directly, without forming A^T A."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from course_lib.validation import (
    Array,
    require_finite,
    require_finite_result,
    require_shape,
    to_matrix,
    to_weights,
)

EPSILON = float(np.finfo(np.float64).eps)
BLOCK_ENTRIES = 10_000


@dataclass(frozen=True, eq=False)
class Minimisers:
    """Every minimiser is theta + kernel @ t, for any t with p - rank entries."""

    theta: Array  # the shortest one
    rank: int
    kernel: Array  # orthonormal columns that span ker A

    @property
    def unique(self) -> bool:
        return self.rank == len(self.theta)

    def nearest(self, theta0: ArrayLike) -> Array:
        """The minimiser nearest to theta0, which is where descent from theta0 ends."""
        theta0 = require_finite("theta0", require_shape("theta0", theta0, self.theta.shape))
        return np.asarray(self.theta + self.kernel @ (self.kernel.T @ theta0))


def solve_least_squares(A: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Array:
    """The theta that minimises |A theta - y|; the shortest one where it is not unique."""
    return _solve_minimum_norm(A, y, weights)[0]


def minimisers(A: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Minimisers:
    """All the theta that minimise |A theta - y|, and the rank of A."""
    theta, rows = _solve_minimum_norm(A, y, weights)
    if rows is None:
        return Minimisers(theta, len(theta), np.empty((len(theta), 0)))
    return Minimisers(theta, len(rows), np.linalg.qr(rows.T, mode="complete").Q[:, len(rows) :])


def _solve_minimum_norm(
    A: ArrayLike, y: ArrayLike, weights: ArrayLike | None
) -> tuple[Array, Array | None]:
    """The shortest minimiser, and a basis of A's row space if the columns are dependent."""
    A = to_matrix("A", A)
    y = require_shape("y", y, A.shape[:1])
    if weights is not None:
        root = np.sqrt(to_weights(len(A), weights))
        A, y = A * root[:, None], y * root
    R, c = reduce_to_triangular(A, y)
    rows = find_row_space(R, len(A))
    if rows is None:
        theta = np.asarray(np.linalg.solve(R, c))
        if A.size < 2000 and np.abs(R).max() + np.abs(y).max() < 1e100:
            # Exact sums are cheap on a small table; with them one Newton step removes rounding.
            r = _multiply_exactly(np.column_stack([A, y]), np.append(theta, -1))
            theta -= np.linalg.solve(R, np.linalg.inv(R).T @ _multiply_exactly(A.T, r))
        return theta, None
    if not len(rows):
        return np.zeros(len(R)), rows
    # The shortest minimiser has no part in ker A, so it is a combination of A's rows.
    return rows.T @ np.linalg.solve(*reduce_to_triangular(R @ rows.T, c)), rows


def reduce_to_triangular(A: Array, y: Array) -> tuple[Array, Array]:
    """R and c = Q^T y from A = QR: a p-by-p problem with the same minimisers."""
    m, p = A.shape
    is_narrow = p <= 6 and m >= 2000
    size = BLOCK_ENTRIES if is_narrow else max(BLOCK_ENTRIES // p, 8 * p)
    if m > 2 * size:  # Blocks that fit the cache are faster.
        blocks = [reduce_to_triangular(A[i : i + size], y[i : i + size]) for i in range(0, m, size)]
        return reduce_to_triangular(*map(np.concatenate, zip(*blocks, strict=True)))
    R = _run_gram_schmidt(A, y) if is_narrow else None
    if R is None:
        augmented = np.zeros((max(m, p), p + 1), order="F")
        augmented[:m, :p], augmented[:m, p] = A, y
        R = require_finite_result(np.linalg.qr(augmented, mode="r"), A=A, y=y)
    return R[:p, :p], R[:p, p]


@np.errstate(all="ignore")
def _run_gram_schmidt(A: Array, y: Array) -> Array | None:
    """[R c] by modified Gram-Schmidt, or None if a square overflows or underflows.

    It is as stable as `np.linalg.qr`, which spends most of its time copying a narrow matrix.
    """
    columns = [column.copy() for column in (*A.T, y)]
    R = np.zeros((len(columns) - 1, len(columns)))
    for i, q in enumerate(columns[:-1]):
        R[i, i] = math.sqrt(q.dot(q))
        if not 1e-100 < R[i, i] < 1e100 and q.any():
            return None
        q *= 1 / (R[i, i] or 1)
        for j in range(i + 1, len(columns)):
            R[i, j] = q.dot(columns[j])
            columns[j] -= R[i, j] * q
    return R if np.isfinite(R).all() else None


def _multiply_exactly(M: Array, v: Array) -> Array:
    """M @ v, rounded once. Halves of 26 bits multiply exactly, and `fsum` adds exactly."""

    def split_mantissa(a: Array) -> tuple[Array, Array]:
        scaled = a * (2**27 + 1)
        high = scaled - (scaled - a)
        return high, a - high

    terms = np.hstack([a * b for a in split_mantissa(M) for b in split_mantissa(v)])
    return np.array([math.fsum(row) for row in terms.tolist()])


def find_row_space(R: Array, m: int) -> Array | None:
    """A basis of the rows of R, the factor of a matrix with m rows; None if R has full rank.

    The columns are normalised first: a change of units must not change the rank.
    """
    size = np.abs(R).max(axis=0)
    size[size == 0] = 1
    tolerance = 4 * EPSILON * math.sqrt(m * len(R))
    s = np.linalg.svd(R / size, compute_uv=False)
    if s[-1] > tolerance * s[0]:
        return None
    rank = np.count_nonzero(s > tolerance * s[0])
    if rank == 0:
        return R[:0]
    rows = np.linalg.svd(R / size).Vh[:rank]
    if size.max() < 30 * size.min():
        return np.asarray(rows * size)
    # After rescaling, rounding error in a large column would look like a real dependence.
    tolerance = min(tolerance * s[0] / s[rank - 1], 1e-4)
    rows = _reduce_to_echelon_form(rows, tolerance)
    rows[np.abs(rows) < tolerance] = 0
    return _reduce_to_echelon_form(rows * size, tolerance)


def _reduce_to_echelon_form(rows: Array, tolerance: float) -> Array:
    """Gauss-Jordan elimination on the largest entries. Entries below `tolerance` become 0."""
    for i in range(len(rows)):
        k, j = divmod(int(np.abs(rows[i:]).argmax()), rows.shape[1])
        pivot = rows[i + k] / rows[i + k, j]
        rows[i + k] = rows[i]
        reduced = rows - rows[:, j, None] * pivot
        rows = np.where(np.abs(reduced) > tolerance * np.abs(rows), reduced, 0)
        rows[i] = pivot
    return rows
