"""Compile a bound node to a function from a point to the node's value."""

import math
import operator
import zlib
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from itertools import product
from typing import Any, cast

from flint import arb, fmpq

from descent_grader.formulas.errors import (
    DomainError,
    IndeterminateValueError,
    ShapeError,
)
from descent_grader.formulas.nodes import (
    Add,
    Call,
    Comprehension,
    Constant,
    Definition,
    Derivative,
    Divide,
    Expectation,
    FunctionCall,
    Index,
    Iteration,
    Let,
    Multiply,
    Negate,
    Node,
    Number,
    Piecewise,
    Power,
    Predicate,
    Product,
    Size,
    Sum,
    Symbol,
    Transpose,
    UninterpretedCall,
    Vector,
)
from descent_grader.formulas.numeric import builtin_functions, matrices
from descent_grader.formulas.numeric.arithmetic import (
    PRODUCTS,
    compose_call,
    compose_fold,
    compose_quotient,
    compose_square,
)
from descent_grader.formulas.numeric.builtin_functions import BUILTIN_FUNCTIONS, get_derivative
from descent_grader.formulas.numeric.dual_number import Dual
from descent_grader.formulas.numeric.indexing import (
    compose_index,
    get_axis_length,
    get_flat_position,
    require_integer,
)
from descent_grader.formulas.numeric.matrices import (
    Array,
    Identity,
    Value,
    get_entries,
    get_shape,
    limit_height,
    make_column,
    require_scalar,
)
from descent_grader.formulas.numeric.memoization import memoize_evaluator
from descent_grader.formulas.numeric.points import (
    Coordinate,
    Evaluator,
    Point,
    get_coordinate,
    list_coordinates,
    replace_coordinate,
)
from descent_grader.formulas.numeric.predicate_evaluator import build_predicate_evaluator
from descent_grader.formulas.numeric.rational_function import (
    NotRationalError,
    PiecewiseRationalFunction,
)
from descent_grader.formulas.numeric.sample_function import SampleFunction
from descent_grader.formulas.numeric.scalars import (
    ONE,
    ZERO,
    compare_scalars,
    convert_to_python,
    get_integer,
    parse_decimal,
)

MAX_TERMS = 300
_MAX_DERIVATIVE_ORDER = 3
_COSTLY_NODES = (Iteration, Derivative, Expectation, FunctionCall, Let)


@lru_cache(maxsize=4096)
def compile_expression(node: Node) -> Evaluator:
    evaluate = _compile_node(node)
    if isinstance(node, _COSTLY_NODES):
        return memoize_evaluator(evaluate, node.free_symbols)
    return evaluate


def compile_predicate(node: Node) -> Callable[[Point], bool]:
    return compile_expression(node)


def _compile_node(node: Node) -> Evaluator:
    match node:
        case Symbol(name):
            return operator.itemgetter(name)
        case Number(text):
            if "e" in text.lower():  # it may exceed the size limits, which is an evaluation error
                return lambda point: parse_decimal(text)
            constant = get_integer(int(text)) if text.isdigit() else parse_decimal(text)
            return lambda point: constant
        case Multiply(factors, sign):
            return compose_fold(PRODUCTS[sign], _compile_all(factors))
        case Add(terms):
            return compose_fold(operator.add, _compile_all(terms))
        case Negate():
            return compose_call(operator.neg, _compile_all(node.children))
        case Divide():
            return compose_quotient(*_compile_all(node.children))
        case Power(Call("norm", (operand,)), Number("2")):  # exact, with no square root
            evaluate = compose_call(_compute_squared_length, [compile_expression(operand)])
            return memoize_evaluator(evaluate, node.free_symbols)
        case Power(base, Number("2")):
            return compose_square(compile_expression(base))
        case Power():
            return compose_fold(builtin_functions.power, _compile_all(node.children))
        case Definition():
            return _compile_definition(node)
        case Call(name, arguments):
            return compose_call(BUILTIN_FUNCTIONS[name][0], _compile_all(arguments))
        case Transpose():
            return compose_call(builtin_functions.transpose, _compile_all(node.children))
        case Predicate():
            return build_predicate_evaluator(node, compile_expression)
        case Index():
            return compose_index(node, _compile_all(node.children))
        case Constant(name):
            return lambda point: _evaluate_constant(name)
        case Vector(entries, is_row):
            return compose_call(partial(_stack_entries, is_row), _compile_all(entries))
        case Size(array, axis):
            return compose_call(partial(get_axis_length, axis), [compile_expression(array)])
    return partial(_EVALUATORS[type(node)], node, _compile_all(node.children))


def _compile_all(nodes: tuple[Node, ...]) -> list[Evaluator]:
    return list(map(compile_expression, nodes))


def _compile_definition(definition: Definition) -> Evaluator:
    """A defined name is evaluated repeatedly at one point, so its last value is cached.

    Unlike `memoize_evaluator`, this also keeps dual numbers and rational functions.
    """
    compute, names = compile_expression(definition.value), definition.free_symbols
    cached: tuple[list[Value], Value] | None = None

    def evaluate(point: Point) -> Value:
        nonlocal cached
        inputs, entry = [point[name] for name in names], cached
        if entry is None or not all(map(operator.is_, inputs, entry[0], strict=False)):
            cached = entry = inputs, compute(point | {"#terms": 1})
        return entry[1]

    return evaluate


def _compute_squared_length(x: Value) -> Value:
    if type(x) is Array and not x.is_vector:
        raise IndeterminateValueError
    return builtin_functions.compute_squared_norm(x)


def _evaluate_constant(name: str) -> Value:
    if name == "∞":
        raise DomainError
    if name == "unknown":
        raise IndeterminateValueError
    if name == "I":
        return Identity(ONE)
    return arb.pi() if name == "pi" else arb.const_e()


def _stack_entries(is_row: bool, *items: Value) -> Array:
    if all(type(item) is not Array for item in items):
        column = make_column(list(map(require_scalar, items)), is_unoriented=True)
        return column.transpose() if is_row else column
    for item in items:
        if type(item) is not Array or not item.is_vector:
            raise ShapeError(get_shape(item), (len(items), 1))
        if len(item.entries) != len(items[0].entries):
            raise ShapeError(get_shape(item), get_shape(items[0]))
    if len(items) * len(items[0].entries) > matrices.MAX_ENTRIES:
        raise IndeterminateValueError
    return Array(len(items), len(items[0].entries), [x for item in items for x in item.entries])


def _evaluate_iteration(node: Iteration, parts: list[Evaluator], point: Point) -> Value:
    first, last = require_integer(parts[1](point)), require_integer(parts[2](point))
    local = {**point, "#terms": point.get("#terms", 1) * max(1, last - first + 1)}
    if local["#terms"] > MAX_TERMS:
        raise IndeterminateValueError
    terms, index, body = [], node.index, parts[0]
    for n in range(first, last + 1):
        local[index] = get_integer(n)
        terms.append(body(local))
    if isinstance(node, Comprehension):
        if not terms:
            raise DomainError
        return make_column(list(map(require_scalar, terms)))
    combine, empty = (operator.add, ZERO) if isinstance(node, Sum) else (operator.mul, ONE)
    return reduce(lambda a, b: limit_height(combine(a, b)), terms) if terms else empty


def _evaluate_expectation(node: Expectation, parts: list[Evaluator], point: Point) -> Value:
    distributions = [list(enumerate(part(point).entries, 1)) for part in parts[1:]]
    local = {**point, "#terms": point.get("#terms", 1) * math.prod(map(len, distributions))}
    if local["#terms"] > 3 * MAX_TERMS:
        raise IndeterminateValueError
    terms = []
    for choice in product(*distributions):
        local.update(zip(node.outcomes, (get_integer(n) for n, _mass in choice), strict=True))
        terms.append(parts[0](local) * reduce(operator.mul, (mass for _n, mass in choice)))
    return limit_height(reduce(operator.add, terms))


def build_sample_function(node: FunctionCall, point: Point) -> SampleFunction:
    parameters, lower, upper = (
        compile_expression(x)(point) if x else None
        for x in (node.parameters, node.min_curvature, node.max_curvature)
    )
    return SampleFunction(cast(Array, parameters), lower, upper)


def _evaluate_function_call(node: FunctionCall, parts: list[Evaluator], point: Point) -> Value:
    return build_sample_function(node, point).evaluate(node.order, parts[0](point))


def _evaluate_let(node: Let, parts: list[Evaluator], point: Point) -> Value:
    values = [part(point) for part in parts[1:]]
    return parts[0]({**point, **dict(zip(node.parameters, values, strict=True))})


def _evaluate_derivative(node: Derivative, parts: list[Evaluator], point: Point) -> Value:
    """Forward-mode differentiation, with one pass for each coordinate."""
    level = point.get("#level", 0) + 1
    if level > _MAX_DERIVATIVE_ORDER:
        raise IndeterminateValueError
    coordinates: list[Coordinate] = []
    for variable in node.variables:
        name = variable.free_symbols[0]
        if isinstance(variable, Index):
            subscripts = [
                require_integer(compile_expression(x)(point)) for x in variable.subscripts
            ]
            coordinates.append((name, get_flat_position(point[name], subscripts)))
        else:
            coordinates += list_coordinates(point, [name])
    partials = []
    for coordinate in coordinates:
        dual = Dual(get_coordinate(point, coordinate), ONE, level)
        perturbed = replace_coordinate(point, coordinate, dual)
        perturbed["#level"] = level
        partials.append(get_derivative(parts[0](perturbed), level))
    if len(partials) == 1:
        return partials[0]
    if type(partials[0]) is not Array:
        return make_column(partials, is_unoriented=len(node.variables) > 1)
    entries = [x for column in partials for x in column.entries]
    return Array(len(partials), len(partials[0].entries), entries).transpose()


def _evaluate_piecewise(node: Piecewise, parts: list[Evaluator], point: Point) -> Value:
    values, conditions = parts[: len(node.values)], parts[len(node.values) :]
    try:
        chosen = next(
            (x for x, holds in zip(values, conditions, strict=True) if holds(point)), None
        )
    except NotRationalError:
        return PiecewiseRationalFunction.from_branches([require_scalar(x(point)) for x in values])
    if chosen is None:
        raise DomainError
    return chosen(point)


def _evaluate_uninterpreted(node: UninterpretedCall, parts: list[Evaluator], point: Point) -> Value:
    argument = get_entries(parts[0](point))
    if any(type(x) is Dual for x in argument):
        raise IndeterminateValueError
    known_count = len(node.known_arguments)
    for known, value in zip(parts[1 : 1 + known_count], parts[1 + known_count :], strict=True):
        other = get_entries(known(point))
        if len(other) != len(argument):
            raise ShapeError((len(argument), 1), (len(other), 1))
        if all(map(_are_identical, argument, other, strict=False)):
            return value(point)
    if any(type(x) is PiecewiseRationalFunction for x in argument):
        raise NotRationalError
    # No fact constrains the function at this argument, so any deterministic value is valid.
    seed = f"{node.name}{list(map(convert_to_python, argument))}".encode()
    values = [fmpq(zlib.crc32(seed, n) % 199 - 99, 2) for n in range(len(argument))]
    return make_column(values) if node.name.startswith("∇") and values[1:] else values[0]


def _are_identical(a: Value, b: Value) -> bool:
    if type(b) is Dual:
        raise IndeterminateValueError
    if type(a) is PiecewiseRationalFunction or type(b) is PiecewiseRationalFunction:
        return all(numerator == 0 for numerator, _denominator in (a - b).branches)
    return compare_scalars(a, b) == 0


_EVALUATORS: dict[type[Node], Callable[[Any, list[Evaluator], Point], Value]] = {
    Sum: _evaluate_iteration,
    Product: _evaluate_iteration,
    Comprehension: _evaluate_iteration,
    Let: _evaluate_let,
    Expectation: _evaluate_expectation,
    FunctionCall: _evaluate_function_call,
    Derivative: _evaluate_derivative,
    Piecewise: _evaluate_piecewise,
    UninterpretedCall: _evaluate_uninterpreted,
}
