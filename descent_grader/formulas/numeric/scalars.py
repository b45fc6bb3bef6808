"""Real numbers: exact fractions where possible, otherwise balls that contain the value.

Disjoint balls prove a difference. Overlapping balls compare equal only if they are narrow, so that
a loss of precision is never mistaken for equality.
"""

import math
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from descent_grader.formulas.errors import DomainError, IndeterminateValueError

Scalar = Any
"""An `fmpq` or an `arb`; otherwise a `PiecewiseRationalFunction` or a `Dual`."""

PRECISION_BITS = 512
EXACT_BITS = 4000
"""A longer fraction becomes a ball, which bounds the cost of every operation."""
ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)
ORDERS = {"<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}
_MAX_TIE_RADIUS, _MAX_ARGUMENT = arb(2) ** -200, arb(2) ** 64
_INTEGERS = [fmpq(n) for n in range(400)]
INTEGER_VALUES = {id(x): n for n, x in enumerate(_INTEGERS)}
"""By `id`, the int value of each object that `get_integer` shares. Converting an fmpq is slow."""


def get_integer(n: int) -> Scalar:
    """Return `n` as a fraction, which is always the same object if `n` is a small index."""
    return _INTEGERS[n] if 0 <= n < len(_INTEGERS) else fmpq(n)


def use_working_precision() -> AbstractContextManager[None]:
    return ctx.workprec(PRECISION_BITS)  # type: ignore[no-any-return]


def parse_decimal(text: str) -> Scalar:
    digits, _, exponent = text.lower().partition("e")
    integer_part, _, decimals = digits.partition(".")
    mantissa = fmpq(int(integer_part + decimals), 10 ** len(decimals))
    return mantissa * power(fmpq(10), fmpq(int(exponent))) if exponent else mantissa


def compare_scalars(a: Scalar, b: Scalar = ZERO) -> int:
    """Return the sign of a - b."""
    if a > b:
        return 1
    if a < b:
        return -1
    if type(a) is fmpq and type(b) is fmpq:
        return 0
    if (a - b).rad() < _MAX_TIE_RADIUS * (1 + abs(arb(b).mid())):
        return 0
    raise IndeterminateValueError


def divide(a: Any, b: Scalar) -> Any:
    if type(b) in (fmpq, arb) and compare_scalars(b) == 0:
        raise DomainError
    return a / b


def convert_to_integer(x: Scalar) -> int | None:
    """Return `x` as an int, or None if it is not an integer."""
    if type(x) is fmpq:
        if (shared := INTEGER_VALUES.get(id(x))) is not None:
            return shared
        return int(x.p) if x.q == 1 else None
    if type(x) is not arb:
        return None
    nearest = floor(x.mid() + HALF)
    return int(nearest.p) if compare_scalars(x, nearest) == 0 else None


def floor(x: Scalar) -> Scalar:
    if type(x) is fmpq:
        return fmpq(x.floor())
    if not abs(x) < _MAX_ARGUMENT:
        raise IndeterminateValueError
    nearest = fmpq((x.mid() + HALF).floor().unique_fmpz())
    return nearest - 1 if compare_scalars(x, nearest) < 0 else nearest


def power(x: Scalar, y: Scalar) -> Scalar:
    if type(y) is fmpq and y.q == 1:
        n = y.p
        if n < 0 and compare_scalars(x) == 0:
            raise DomainError
        if type(x) is fmpq and (abs(n) * x.height_bits() <= EXACT_BITS or x in (-1, 0, 1)):
            return x ** int(n if abs(n) < 2**20 else 2 + n % 2)
        if abs(n) > 2**64:
            raise IndeterminateValueError
        return arb(x) ** n if compare_scalars(x) or not n else ZERO
    sign = compare_scalars(x)
    if sign <= 0:
        if (n := convert_to_integer(y)) is not None:
            return power(x, fmpq(n))
        if sign < 0 or compare_scalars(y) < 0:
            raise DomainError
        return ZERO
    if type(x) is fmpq and type(y) is fmpq and y.q < 10:
        root = fmpq(x.p.root(int(y.q)), x.q.root(int(y.q)))
        if root ** int(y.q) == x:
            return power(root, fmpq(y.p))
    return arb(x).sqrt() if y is HALF else exp(y * log(x))


def exp(x: Scalar) -> Scalar:
    return ONE if x == 0 else _require_bounded(x).exp()


def log(x: Scalar) -> Scalar:
    if compare_scalars(x) <= 0:
        raise DomainError
    return ZERO if x == 1 else arb(x).log()


def sin(x: Scalar) -> Scalar:
    return ZERO if x == 0 else _require_bounded(x).sin()


def cos(x: Scalar) -> Scalar:
    return ONE if x == 0 else _require_bounded(x).cos()


def atan(x: Scalar) -> Scalar:
    return ZERO if x == 0 else arb(x).atan()


def factorial(x: Scalar) -> Scalar:
    n = convert_to_integer(x)
    if n is None or n < 0:
        raise DomainError
    if n > 300:
        raise IndeterminateValueError
    return fmpq(math.factorial(n))


def _require_bounded(x: Scalar) -> Scalar:
    ball = arb(x)
    if not abs(ball) < _MAX_ARGUMENT:
        raise IndeterminateValueError
    return ball


def get_midpoint(x: Scalar) -> Scalar:
    """Return the midpoint of `x` as a fraction."""
    if type(x) is fmpq:
        return x
    if not x.is_finite():
        raise IndeterminateValueError
    mantissa, exponent = x.mid().man_exp()
    if abs(exponent) > EXACT_BITS:
        raise IndeterminateValueError
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def find_simplest_fraction(low: Scalar, high: Scalar) -> Scalar:
    """Return the fraction with the smallest terms in the open interval (low, high)."""
    if low < 0 < high:
        return ZERO
    if high <= 0:
        return -find_simplest_fraction(-high, -low)
    a, b, c, d = int(low.p), int(low.q), int(high.p), int(high.q)
    p, q, p0, q0 = 1, 0, 0, 1
    while True:  # the continued fraction that both ends share
        term = a // b
        if (term + 1) * d < c:
            return fmpq((term + 1) * p + p0, (term + 1) * q + q0)
        p, q, p0, q0 = term * p + p0, term * q + q0, p, q
        a, b, c, d = d, c - term * d, b, a - term * b


def convert_to_python(x: Scalar) -> Fraction | float:
    return Fraction(int(x.p), int(x.q)) if type(x) is fmpq else float(x)
