"""Exact rational functions of numbered real variables."""

import math
from functools import cached_property, lru_cache
from itertools import compress, count
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

MAX_VARIABLES = 64
MAX_PRODUCT_TERMS = 5000
MAX_DEGREE = 40
MAX_COEFFICIENT_BITS = 2000

_RING = fmpq_mpoly_ctx.get(("v", MAX_VARIABLES), "lex")
_GENERATORS = _RING.gens()
_HASH_POINT = [fmpq(pow(3, index + 5, 1009)) for index in range(MAX_VARIABLES)]

type Polynomial = Any
type Monomial = tuple[tuple[int, int], ...]
"""The index and the positive degree of each variable."""


class UnsupportedError(Exception):
    """The prover has no model of a construct, or a size limit is exceeded."""


class Rational:
    """A quotient in lowest terms with a monic denominator, so equal functions compare equal."""

    def __init__(self, numerator: Polynomial, denominator: Polynomial = _RING.constant(1)) -> None:  # noqa: B008
        if denominator.is_zero():
            raise UnsupportedError
        if not denominator.is_one():
            divisor = numerator.gcd(denominator)
            divisor *= denominator.leading_coefficient() / divisor.leading_coefficient()
            numerator, denominator = numerator / divisor, denominator / divisor
        self.numerator, self.denominator = numerator, denominator

    @staticmethod
    def from_constant(value: int | fmpq) -> Rational:
        return Rational(_RING.constant(value))

    @staticmethod
    @lru_cache(maxsize=MAX_VARIABLES)
    def from_variable(index: int) -> Rational:
        if index >= MAX_VARIABLES:
            raise UnsupportedError
        return Rational(_GENERATORS[index])

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(int(x(*_HASH_POINT).p) for x in self._list_polynomials()))

    @cached_property
    def variables(self) -> frozenset[int]:
        parts = self._list_polynomials()
        return frozenset(index for x in parts if x for index in compress(count(), x.degrees()))

    def _list_polynomials(self) -> list[Polynomial]:
        return [self.numerator, *([] if self.denominator.is_one() else [self.denominator])]

    @property
    def constant(self) -> fmpq | None:
        """The value, if it depends on no variable."""
        if not (self.numerator.is_constant() and self.denominator.is_one()):
            return None
        return fmpq(0) if self.numerator.is_zero() else self.numerator.leading_coefficient()

    @property
    def integer(self) -> int | None:
        value = self.constant
        return int(value.p) if value is not None and value.q == 1 else None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Rational)
            and self.numerator == other.numerator
            and self.denominator == other.denominator
        )

    def __neg__(self) -> Rational:
        return Rational(-self.numerator, self.denominator)

    def __add__(self, other: Rational) -> Rational:
        if self is ZERO:
            return other
        if self.denominator == other.denominator:
            return Rational(self.numerator + other.numerator, self.denominator)
        return Rational(
            _multiply(self.numerator, other.denominator)
            + _multiply(other.numerator, self.denominator),
            _multiply(self.denominator, other.denominator),
        )

    def __sub__(self, other: Rational) -> Rational:
        return self + -other

    def __mul__(self, other: Rational) -> Rational:
        if self is ONE or other is ONE:
            return other if self is ONE else self
        if self.denominator.is_one() and other.denominator.is_one():
            return Rational(_multiply(self.numerator, other.numerator))
        return Rational(
            _multiply(self.numerator, other.numerator),
            _multiply(self.denominator, other.denominator),
        )

    def __truediv__(self, other: Rational) -> Rational:
        return self * Rational(other.denominator, other.numerator)

    def __pow__(self, exponent: int) -> Rational:
        if abs(exponent) > MAX_DEGREE:
            raise UnsupportedError
        result = ONE
        for _ in range(abs(exponent)):
            result *= self
        return result if exponent >= 0 else ONE / result

    def differentiate(self, variable: int) -> Rational:
        top, bottom = Rational(self.numerator), Rational(self.denominator)
        top_rate, bottom_rate = (Rational(x.numerator.derivative(variable)) for x in (top, bottom))
        return (top_rate - self * bottom_rate) / bottom

    def substitute(self, values: dict[int, Rational]) -> Rational:
        def evaluate(polynomial: Polynomial) -> Rational:
            total = ZERO
            for monomial, coefficient in split_terms(polynomial, frozenset(values)).items():
                for index, degree in list_terms(monomial.numerator)[0][0]:
                    coefficient *= values[index] ** degree
                total += coefficient
            return total

        return evaluate(self.numerator) / evaluate(self.denominator)


ZERO, ONE = Rational.from_constant(0), Rational.from_constant(1)
HALF = Rational.from_constant(fmpq(1, 2))


@lru_cache(maxsize=1024)
def list_factors(value: Rational) -> tuple[fmpq, tuple[tuple[Rational, int], ...]]:
    """Return the constant, and each irreducible factor with its positive or negative power."""
    if len(value.numerator) + len(value.denominator) > 100:
        raise UnsupportedError
    (top, above), (bottom, below) = value.numerator.factor(), value.denominator.factor()
    factors = [(Rational(factor), int(power)) for factor, power in above]
    factors += [(Rational(factor), -int(power)) for factor, power in below]
    return top / bottom, tuple(factors)


def list_terms(polynomial: Polynomial) -> list[tuple[Monomial, fmpq]]:
    """Return the terms in sparse form."""
    # Parsing `str(polynomial)` is faster, but in python-flint 0.9 that call leaks its buffer.
    monomials = (
        tuple((index, int(degree)) for index, degree in compress(enumerate(degrees), degrees))
        for degrees in polynomial.monoms()
    )
    return list(zip(monomials, polynomial.coeffs(), strict=True))


@lru_cache(maxsize=1024)
def _build_monomial(monomial: Monomial) -> Rational:
    powers = (_GENERATORS[index] ** degree for index, degree in monomial)
    return Rational(math.prod(powers, start=ONE.numerator))


def split_terms(polynomial: Polynomial, variables: frozenset[int]) -> dict[Rational, Rational]:
    """Return the coefficient of each monomial in `variables`; it may contain the others."""
    groups: dict[Monomial, Polynomial] = {}
    for monomial, coefficient in list_terms(polynomial):
        inside = tuple(power for power in monomial if power[0] in variables)
        outside = tuple(power for power in monomial if power[0] not in variables)
        groups[inside] = _build_monomial(outside).numerator * coefficient + groups.get(inside, 0)
    return {_build_monomial(monomial): Rational(total) for monomial, total in groups.items()}


def _multiply(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(a) * len(b) > MAX_PRODUCT_TERMS or a.total_degree() + b.total_degree() > MAX_DEGREE:
        raise UnsupportedError
    product = a * b
    if product and product.leading_coefficient().height_bits() > MAX_COEFFICIENT_BITS:
        raise UnsupportedError
    return product
