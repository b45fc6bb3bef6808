"""Decide the satisfiability of a `Formula` with Z3.

The SMT-LIB text holds only generated names and exact numbers, never a student's characters.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from flint import arb, fmpq
lazy import z3

from descent_grader.formulas.numeric.scalars import Scalar
from descent_grader.formulas.proving.logic import (
    Conjunction,
    Equivalence,
    Formula,
    Negation,
    SignCondition,
)
from descent_grader.formulas.proving.rational import Polynomial, list_terms

RESOURCE_LIMIT = 40_000
"""Z3's count of steps for one attempt. Unlike a timeout, it is the same on every machine."""
_MAX_DEGREE, _MAX_TERMS, _MAX_COEFFICIENT_BITS = 8, 40, 64
"""Z3 does not count the arithmetic within a step, which takes seconds on larger polynomials."""
_MAX_GENERAL_SOLVER_DEGREE = 4
_ALGEBRAIC_DIGITS = 150
_OPERATORS: dict[type[Formula], str] = {Conjunction: "and", Negation: "not", Equivalence: "="}


@dataclass(frozen=True)
class SolverResult:
    is_unsatisfiable: bool
    step_count: int
    model: dict[int, Scalar] | None = None
    """The value of each variable, if the formula is satisfiable."""


@lru_cache(maxsize=1024)
def is_tractable(formula: Formula, max_degree: int = _MAX_DEGREE) -> bool:
    """Return True if `RESOURCE_LIMIT` bounds the time that Z3 can spend on `formula`."""
    if not isinstance(formula, SignCondition):
        return all(is_tractable(child, max_degree) for child in formula.children)
    polynomial = formula.value.numerator * formula.value.denominator
    return bool(
        polynomial.total_degree() <= max_degree
        and len(polynomial) <= _MAX_TERMS
        and all(x.height_bits() <= _MAX_COEFFICIENT_BITS for x in polynomial.coeffs())
    )


@lru_cache(maxsize=256)  # different spellings of a step often give the same formula
def solve_formula(formula: Formula) -> SolverResult:
    """Try cylindrical decomposition, which suits few variables, and then the general solver."""
    text = _format_formula(formula)
    variables = sorted(set(map(int, re.findall(r"v(\d+)", text))))
    script = "".join(f"(declare-const v{index} Real)" for index in variables) + f"(assert {text})"
    # A new context, because the search order depends on the terms that a context has seen.
    context = z3.Context()
    solvers = [z3.Tactic("qfnra-nlsat", context).solver()]
    if is_tractable(formula, _MAX_GENERAL_SOLVER_DEGREE):  # it counts even less of its work
        solvers.append(z3.SimpleSolver(ctx=context))
    for solver in solvers:
        solver.set(rlimit=RESOURCE_LIMIT)
        solver.from_string(script)
        result = solver.check()
        step_count = solver.statistics().get_key_value("rlimit count")  # of the whole context
        if result == z3.unsat:
            return SolverResult(True, step_count)
        if result == z3.sat:
            model = solver.model()
            values = (model.eval(z3.Real(f"v{index}", context), True) for index in variables)
            return SolverResult(
                False, step_count, dict(zip(variables, map(_read_value, values), strict=True))
            )
    return SolverResult(False, step_count)


def _read_value(value: z3.ArithRef) -> Scalar:
    if z3.is_algebraic_value(value):
        return arb(_read_value(value.approx(_ALGEBRAIC_DIGITS)), f"1e-{_ALGEBRAIC_DIGITS}")
    return fmpq(value.as_string())


@lru_cache(maxsize=1024)
def _format_formula(formula: Formula) -> str:
    if isinstance(formula, SignCondition):
        text = _format_polynomial(formula.value.numerator)
        if not formula.value.denominator.is_one():
            text = f"(* {text} {_format_polynomial(formula.value.denominator)})"
        return f"({formula.sign} {text} 0)"
    operands = " ".join(map(_format_formula, formula.children))
    return f"({_OPERATORS[type(formula)]} {operands})" if operands else "true"


def _format_polynomial(polynomial: Polynomial) -> str:
    terms = []
    for monomial, coefficient in list_terms(polynomial):
        number = f"(/ {abs(coefficient.p)} {coefficient.q})"
        factors = "".join(f" v{index}" * degree for index, degree in monomial)
        terms.append(f"(* {'(- 1)' if coefficient < 0 else 1} {number}{factors})")
    return f"(+ 0 {' '.join(terms)})"
