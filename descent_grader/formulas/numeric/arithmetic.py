"""Combine the evaluators of operands. Most values are fractions, so these have fast paths."""

import operator
from collections.abc import Callable

from flint import arb, fmpq

from descent_grader.formulas.numeric import matrices
from descent_grader.formulas.numeric.builtin_functions import divide_values, power
from descent_grader.formulas.numeric.matrices import Value, limit_height
from descent_grader.formulas.numeric.points import Evaluator, Point
from descent_grader.formulas.numeric.scalars import EXACT_BITS

PRODUCTS: dict[str, Callable[[Value, Value], Value]] = {
    "": operator.mul,
    "*": matrices.multiply_star,
    "·": matrices.multiply_dot,
    "@": matrices.multiply_numpy,
}
_TWO = fmpq(2)


def compose_call(function: Callable[..., Value], arguments: list[Evaluator]) -> Evaluator:
    if len(arguments) == 1:
        argument = arguments[0]
        return lambda point: function(argument(point))
    return lambda point: function(*[argument(point) for argument in arguments])


def compose_fold(combine: Callable[[Value, Value], Value], operands: list[Evaluator]) -> Evaluator:
    first, *rest = operands

    def evaluate_fold(point: Point) -> Value:
        value = first(point)
        for operand in rest:
            value = combine(value, operand(point))
            if type(value) is fmpq and value.height_bits() > EXACT_BITS:  # `limit_height`, inlined
                value = arb(value)
        return value

    return evaluate_fold


def compose_quotient(numerator: Evaluator, denominator: Evaluator) -> Evaluator:
    def evaluate_quotient(point: Point) -> Value:
        a, b = numerator(point), denominator(point)
        return limit_height(a / b if type(b) is fmpq and b else divide_values(a, b))

    return evaluate_quotient


def compose_square(base: Evaluator) -> Evaluator:
    def evaluate_square(point: Point) -> Value:
        x = base(point)
        if type(x) is fmpq and x.height_bits() <= EXACT_BITS // 2:
            return x * x
        return limit_height(power(x, _TWO))

    return evaluate_square
