"""A scalar type that represents an expression as a function of one variable, to find its zeros."""

from collections.abc import Callable
from typing import Any

from flint import arb, fmpq, fmpq_poly

from descent_grader.formulas.errors import DomainError
from descent_grader.formulas.numeric.scalars import Scalar

_ONE = fmpq_poly([1])
_MAX_BRANCHES, _MAX_DEGREE, _MAX_BITS = 32, 24, 3000
_MAX_OPERATIONS = 2000
Branch = tuple[Any, Any]


class NotRationalError(Exception):
    """The expression is not a rational function of the variable within the size limits."""


class PiecewiseRationalFunction:
    """A function of one variable that equals, at each point, one of some rational functions.

    `abs` and `max` add branches. The zeros of the function are among the zeros of its branches.
    """

    __slots__ = ("branches", "budget")

    def __init__(self, branches: list[Branch], budget: list[int]) -> None:
        """`budget` holds the number of operations left, in a list so that it can be shared."""
        numerator, denominator = branches[0]
        degree = numerator.degree()
        budget[0] -= len(branches) * (1 + degree // 2 if degree > 0 else 1)
        if (
            budget[0] < 0
            or len(branches) > _MAX_BRANCHES
            or degree > _MAX_DEGREE
            or (denominator is not _ONE and denominator.degree() > _MAX_DEGREE)
        ):
            raise NotRationalError
        self.branches, self.budget = branches, budget

    @staticmethod
    def create_variable() -> PiecewiseRationalFunction:
        """Return the identity function. Everything computed from it shares one budget."""
        return PiecewiseRationalFunction([(fmpq_poly([0, 1]), _ONE)], [_MAX_OPERATIONS])

    @staticmethod
    def from_branches(values: list[Scalar]) -> PiecewiseRationalFunction:
        budget = next(
            (value.budget for value in values if type(value) is PiecewiseRationalFunction), [0]
        )
        return PiecewiseRationalFunction(
            [branch for value in values for branch in _get_branches(value)], budget
        )

    def _combine(self, other: Any, combine: Callable[[Branch, Branch], Branch]) -> Any:
        if type(other) not in (PiecewiseRationalFunction, fmpq, int, arb):
            return NotImplemented
        return PiecewiseRationalFunction(
            [combine(f, g) for f in self.branches for g in _get_branches(other)], self.budget
        )

    def __add__(self, other: Any) -> Any:
        if type(other) is fmpq:
            branches = [(f + g * other, g) for f, g in self.branches]
            return PiecewiseRationalFunction(branches, self.budget)
        return self._combine(other, _add_branches)

    def __mul__(self, other: Any) -> Any:
        if type(other) is fmpq and other:
            branches = [(f * other, g) for f, g in self.branches]
            return PiecewiseRationalFunction(branches, self.budget)
        return self._combine(other, lambda f, g: _reduce_branch(f[0] * g[0], f[1] * g[1]))

    def __truediv__(self, other: Any) -> Any:
        return self._combine(other, lambda f, g: _reduce_branch(f[0] * g[1], f[1] * g[0]))

    def __rtruediv__(self, other: Any) -> Any:
        return self._combine(other, lambda f, g: _reduce_branch(f[1] * g[0], f[0] * g[1]))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> PiecewiseRationalFunction:
        return PiecewiseRationalFunction(
            [(-numerator, denominator) for numerator, denominator in self.branches], self.budget
        )

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __pow__(self, n: int) -> Any:
        if abs(n) > _MAX_DEGREE or any(_count_bits(f) * abs(n) > _MAX_BITS for f in self.branches):
            raise NotRationalError
        raised = PiecewiseRationalFunction(
            [
                (numerator ** abs(n), denominator ** abs(n))
                for numerator, denominator in self.branches
            ],
            self.budget,
        )
        return raised if n >= 0 else 1 / raised

    def estimate_root_cost(self) -> int:
        """Estimate the work of `find_critical_points`, in operations of the evaluator."""
        degrees = (polynomial.degree() for branch in self.branches for polynomial in branch)
        return sum(4 * degree**3 for degree in degrees if degree > 2)

    def find_critical_points(self) -> list[Scalar]:
        """Return every real zero and pole of every branch."""
        if any(_count_bits(branch) > _MAX_BITS for branch in self.branches):
            raise NotRationalError
        polynomials = (poly for branch in self.branches for poly in branch if poly is not _ONE)
        return [root for poly in polynomials for root in _find_real_roots(poly)]


def _count_bits(branch: Branch) -> int:
    f, g = branch
    denominator_bits = 2 if g is _ONE else g.numer().height_bits() + g.denom().height_bits()
    return int(f.numer().height_bits() + f.denom().height_bits() + denominator_bits)


def _get_branches(value: Any) -> list[Branch]:
    if type(value) is PiecewiseRationalFunction:
        return value.branches
    if type(value) not in (fmpq, int):
        raise NotRationalError
    return [(fmpq_poly([value]), _ONE)]


def _add_branches(f: Branch, g: Branch) -> Branch:
    if f[1] == g[1]:
        return f[0] + g[0], f[1]
    return _reduce_branch(f[0] * g[1] + g[0] * f[1], f[1] * g[1])


def _reduce_branch(numerator: Any, denominator: Any) -> Branch:
    degree = denominator.degree()
    if degree < 0:
        raise DomainError
    if degree == 0:
        return numerator / denominator[0], _ONE
    if _count_bits((numerator, denominator)) > 4 * _MAX_BITS:
        raise NotRationalError
    common = numerator.gcd(denominator)
    return numerator // common, denominator // common


def _find_real_roots(poly: Any) -> list[Scalar]:
    if poly.degree() < 2:
        return [-poly[0] / poly[1]] if poly.degree() == 1 else []
    found = []
    for factor, _ in poly.factor()[1]:
        if factor.degree() == 1:
            found.append(-factor[0] / factor[1])
        elif factor.degree() == 2:
            c, b, a = factor.coeffs()
            if (discriminant := b * b - 4 * a * c) > 0:
                far = (-b - (1 if b > 0 else -1) * arb(discriminant).sqrt()) / 2
                found += [far / a, c / far]
        elif _count_bits((factor, _ONE)) * factor.degree() > _MAX_BITS:
            raise NotRationalError
        else:
            found += [root.real for root, _ in factor.complex_roots() if root.imag == 0]
    return found
