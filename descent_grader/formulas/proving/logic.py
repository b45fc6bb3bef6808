"""Quantifier-free formulas about the signs of `Rational`s."""

from collections.abc import Iterable
from typing import ClassVar

from descent_grader.formulas.numeric.scalars import ORDERS, compare_scalars
from descent_grader.formulas.proving.rational import Rational, UnsupportedError
from descent_grader.formulas.tree import Tree

MAX_TERMS = 150
MAX_DEGREE = 16


class Formula(Tree):
    children: ClassVar[tuple[Formula, ...]]


class SignCondition(Formula):
    """`numerator sign 0` if `sign` is "=", and otherwise `numerator denominator sign 0`."""

    value: Rational
    sign: str


class Conjunction(Formula):
    operands: tuple[Formula, ...]


class Negation(Formula):
    operand: Formula


class Equivalence(Formula):
    left: Formula
    right: Formula


TRUE: Formula = Conjunction(())
FALSE: Formula = Negation(TRUE)


def compare_with_zero(value: Rational, sign: str) -> Formula:
    """Return `value sign 0`, for points at which the denominator is not 0."""
    if (constant := value.constant) is not None:
        return TRUE if compare_scalars(constant) in ORDERS[sign] else FALSE
    for polynomial in value.numerator, value.denominator:
        if len(polynomial) > MAX_TERMS or polynomial.total_degree() > MAX_DEGREE:
            raise UnsupportedError
    if sign in ("=", "!="):
        is_zero = SignCondition(Rational(value.numerator), "=")
        return is_zero if sign == "=" else Negation(is_zero)
    return SignCondition(value, sign)


def is_finite(*values: Rational) -> Formula:
    denominators = (value.denominator for value in values if not value.denominator.is_one())
    return conjoin(compare_with_zero(Rational(each), "!=") for each in denominators)


def conjoin(formulas: Iterable[Formula]) -> Formula:
    operands = dict.fromkeys(formulas)
    operands.pop(TRUE, None)
    if FALSE in operands:
        return FALSE
    return Conjunction(tuple(operands)) if len(operands) > 1 else next(iter(operands), TRUE)


def disjoin(formulas: Iterable[Formula]) -> Formula:
    return negate(conjoin(map(negate, formulas)))


def negate(formula: Formula) -> Formula:
    return formula.operand if isinstance(formula, Negation) else Negation(formula)


def imply(premise: Formula, conclusion: Formula) -> Formula:
    return TRUE if premise == conclusion else negate(conjoin([premise, negate(conclusion)]))


def equate(left: Formula, right: Formula) -> Formula:
    return TRUE if left == right else Equivalence(left, right)
