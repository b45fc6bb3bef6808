"""Prove a `Formula` from the signs of the irreducible factors of its polynomials.

Most steps of a derivation move terms across a relation, multiply it by something of known sign, or
apply one assumption. This settles them several times faster than Z3. It is sound and incomplete.
"""

from collections.abc import Hashable, Iterable
from functools import cache, lru_cache, reduce
from typing import NamedTuple

from descent_grader.formulas.numeric.scalars import ORDERS
from descent_grader.formulas.proving.logic import Conjunction, Formula, Negation, SignCondition
from descent_grader.formulas.proving.rational import (
    Rational,
    UnsupportedError,
    list_factors,
    list_terms,
)

type Signs = frozenset[int]
"""The signs that a value may have: a subset of {-1, 0, 1}."""
type Factors = tuple[tuple[Rational, int], ...]
"""Each factor with its exponent, reduced to 1 if it is odd and to 2 if it is even."""

_MAX_EVALUATIONS = 600
_ANY, _ZERO = frozenset({-1, 0, 1}), frozenset({0})
_POSITIVE, _NEGATIVE = frozenset({1}), frozenset({-1})


class _Literal(NamedTuple):
    formula: Formula
    truth: bool
    may_split: bool
    """Whether it comes from the goal. Splitting the hypotheses into cases is left to Z3."""


class _ContradictionError(Exception):
    pass


def is_implied_by_signs(goal: Formula, hypotheses: Iterable[Formula]) -> bool:
    literals = [_Literal(hypothesis, True, False) for hypothesis in hypotheses]
    try:
        return _SignSolver().refute_literals([*literals, _Literal(goal, False, True)])
    except UnsupportedError:
        return False


class _SignSolver:
    def __init__(self) -> None:
        self.known: dict[Hashable, Signs] = {}
        """The signs of irreducible polynomials, and of products as sets of `Factors`."""
        self.evaluation_count = self.update_count = 0

    def refute_literals(self, literals: list[_Literal]) -> bool:
        """Return True if `literals` contradict each other and `known`."""
        try:
            previous_count = -1
            while previous_count < self.update_count:
                previous_count = self.update_count
                literals = [rest for each in literals for rest in self.propagate_literal(each)]
        except _ContradictionError:
            return True
        for split in literals:
            if split.may_split and not isinstance(split.formula, SignCondition):
                break
        else:
            return False
        known, others = self.known, [each for each in literals if each is not split]
        for case in _list_cases(split):
            self.known = dict(known)
            if not self.refute_literals([*others, *case]):
                return False
        return True

    def propagate_literal(self, literal: _Literal) -> list[_Literal]:
        """Record what `literal` implies, and return the parts of it that may imply more later."""
        formula, truth, may_split = literal
        if isinstance(formula, SignCondition):
            return [] if self.assume_condition(formula, truth) else [literal]
        if isinstance(formula, Negation):
            return self.propagate_literal(_Literal(formula.operand, not truth, may_split))
        if isinstance(formula, Conjunction) and truth:
            parts = [_Literal(operand, True, may_split) for operand in formula.operands]
        else:
            cases = [
                case
                for case in _list_cases(literal)
                if all(self.evaluate_formula(x.formula) in (x.truth, None) for x in case)
            ]
            if not cases:
                raise _ContradictionError
            if cases[1:]:
                return [] if self.evaluate_formula(formula) is truth else [literal]
            parts = cases[0]
        return [rest for part in parts for rest in self.propagate_literal(part)]

    def evaluate_formula(self, formula: Formula) -> bool | None:
        """Return None if `known` does not determine the truth value."""
        if isinstance(formula, SignCondition):
            factors, allowed = self.reduce_condition(formula)
            signs = self.get_product_signs(factors)
            return True if signs <= allowed else False if signs.isdisjoint(allowed) else None
        values = list(map(self.evaluate_formula, formula.children))
        if isinstance(formula, Conjunction) and False in values:
            return False
        if None in values:
            return None
        if isinstance(formula, Conjunction):
            return True
        return not values[0] if isinstance(formula, Negation) else values[0] == values[1]

    def reduce_condition(self, condition: SignCondition) -> tuple[Factors, Signs]:
        """Cancel the factors that cannot matter. Return the rest, and their product's signs."""
        self.evaluation_count += 1
        if self.evaluation_count > _MAX_EVALUATIONS:
            raise UnsupportedError
        constant_sign, factors = _factorize_value(condition.value)
        allowed, remaining = _multiply_signs(frozenset(ORDERS[condition.sign]), constant_sign), []
        for factor, exponent in factors:
            signs = _raise_signs(self.get_factor_signs(factor), exponent)
            if 0 in signs or (len(signs) > 1 and condition.sign != "="):
                remaining.append((factor, exponent))
            else:
                allowed = _multiply_signs(allowed, signs)
        return tuple(remaining), allowed

    def get_factor_signs(self, factor: Rational) -> Signs:
        signs = self.known.get(factor, _ANY)
        if len(signs) == 1 or len(factor.numerator) == 1:
            return signs
        return signs & _add_signs(map(self.get_term_signs, _list_signed_terms(factor)))

    def get_term_signs(self, term: tuple[Signs, Factors]) -> Signs:
        signs, variables = term
        for variable, exponent in variables:
            signs = _multiply_signs(signs, _raise_signs(self.known.get(variable, _ANY), exponent))
        return signs

    def get_product_signs(self, factors: Factors) -> Signs:
        powers = [_raise_signs(self.get_factor_signs(x), exponent) for x, exponent in factors]
        signs = reduce(_multiply_signs, powers, _POSITIVE)
        return signs & self.known.get(frozenset(factors), _ANY) if factors[1:] else signs

    def assume_condition(self, condition: SignCondition, truth: bool) -> bool:
        """Return True if `known` now holds all that the condition can add to it."""
        factors, allowed = self.reduce_condition(condition)
        signs = self.get_product_signs(factors) & (allowed if truth else _ANY - allowed)
        if not signs:
            raise _ContradictionError
        if len(factors) > 1:
            self.restrict_signs(frozenset(factors), signs)
            for factor, _ in () if 0 in signs else factors:
                self.restrict_signs(factor, _ANY - _ZERO)
            return False
        for factor, exponent in factors:
            self.restrict_signs(factor, frozenset(x for x in _ANY if x**exponent in signs))
            self.restrict_linear_terms(factor)
        return all(len(factor.numerator) == 1 for factor, _ in factors)

    def restrict_linear_terms(self, factor: Rational) -> None:
        """Solve for each variable that is a whole term: L - mu >= 0 and mu > 0 give L > 0."""
        terms = _list_signed_terms(factor)
        for index, (sign, variables) in enumerate(terms if len(terms) == 2 else ()):
            if len(variables) == 1 and variables[0][1] == 1:
                other = _multiply_signs(self.get_term_signs(terms[1 - index]), _NEGATIVE)
                signs = _add_signs([self.known.get(factor, _ANY), other])
                self.restrict_signs(variables[0][0], _multiply_signs(signs, sign))

    def restrict_signs(self, key: Hashable, signs: Signs) -> None:
        if not (previous := self.known.get(key, _ANY)) <= signs:
            if previous.isdisjoint(signs):
                raise _ContradictionError
            self.known[key] = previous & signs
            self.update_count += 1


def _list_cases(literal: _Literal) -> list[list[_Literal]]:
    """Return the ways in which a conjunction can be false, or an equivalence true or false."""
    formula, truth, may_split = literal
    if isinstance(formula, Conjunction):
        return [[_Literal(operand, False, may_split)] for operand in formula.operands]
    left, right = formula.children
    return [
        [_Literal(left, value, may_split), _Literal(right, value == truth, may_split)]
        for value in (True, False)
    ]


@lru_cache(maxsize=1024)
def _factorize_value(value: Rational) -> tuple[Signs, Factors]:
    """Return the sign of the constant, and the factors of the numerator and the denominator."""
    constant, factors = list_factors(value)
    sign = _POSITIVE if constant > 0 else _NEGATIVE
    return sign, tuple((factor, 2 - exponent % 2) for factor, exponent in factors)


@lru_cache(maxsize=1024)
def _list_signed_terms(polynomial: Rational) -> list[tuple[Signs, Factors]]:
    return [
        (
            _POSITIVE if coefficient > 0 else _NEGATIVE,
            tuple((Rational.from_variable(index), 2 - degree % 2) for index, degree in monomial),
        )
        for monomial, coefficient in list_terms(polynomial.numerator)
    ]


@cache
def _multiply_signs(a: Signs, b: Signs) -> Signs:
    return frozenset(x * y for x in a for y in b)


def _raise_signs(signs: Signs, exponent: int) -> Signs:
    return signs if exponent == 1 else frozenset(map(abs, signs))


def _add_signs(terms: Iterable[Signs]) -> Signs:
    nonzero, may_be_zero = frozenset[int](), True
    for signs in terms:
        nonzero |= signs - _ZERO
        if len(nonzero) == 2:
            return _ANY
        may_be_zero = may_be_zero and 0 in signs
    return nonzero | _ZERO if may_be_zero else nonzero
