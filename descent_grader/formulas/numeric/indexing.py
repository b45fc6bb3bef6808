"""Evaluate subscripts and the lengths of axes."""

from descent_grader.formulas.errors import (
    DomainError,
    MissingElementError,
    ShapeError,
)
from descent_grader.formulas.nodes import (
    Add,
    Index,
    Number,
    Symbol,
)
from descent_grader.formulas.numeric.matrices import (
    Array,
    Value,
    get_shape,
    make_column,
    require_scalar,
)
from descent_grader.formulas.numeric.points import (
    Evaluator,
    Point,
)
from descent_grader.formulas.numeric.rational_function import (
    NotRationalError,
    PiecewiseRationalFunction,
)
from descent_grader.formulas.numeric.scalars import (
    INTEGER_VALUES,
    convert_to_integer,
    get_integer,
)


def require_integer(value: Value) -> int:
    if type(value) is PiecewiseRationalFunction:
        raise NotRationalError
    integer = convert_to_integer(require_scalar(value))
    if integer is None:
        raise DomainError
    return integer


def get_flat_position(array: Value, subscripts: list[int]) -> int:
    if type(array) is not Array or (len(subscripts) == 2 and array.is_vector):
        raise ShapeError(get_shape(array), (2, 2))
    sizes = [len(array.entries)] if array.is_vector else [array.rows, array.columns]
    if not all(1 <= n <= size for n, size in zip(subscripts, sizes, strict=False)):
        raise MissingElementError
    if array.is_vector:
        return subscripts[0] - 1
    return (subscripts[0] - 1) * array.columns + [*subscripts, 1][1] - 1


def compose_index(node: Index, operands: list[Evaluator]) -> Evaluator:
    evaluate_array, *subscripts = operands

    def evaluate(point: Point) -> Value:
        array = evaluate_array(point)
        position = get_flat_position(array, [require_integer(x(point)) for x in subscripts])
        is_row = len(subscripts) == 1 and not array.is_vector
        entries = array.entries[position : position + (array.columns if is_row else 1)]
        if any(entry is None for entry in entries):
            raise MissingElementError
        return make_column(entries, is_unoriented=True) if is_row else entries[0]

    subscript, offset = node.subscripts[0], 0
    while isinstance(subscript, Add) and subscript.terms[1:] == (Number("1"),):
        subscript, offset = subscript.terms[0], offset + 1
    if len(subscripts) > 1 or not isinstance(subscript, Symbol):
        return evaluate
    index = subscript.name

    def evaluate_vector_entry(point: Point) -> Value:
        """A fast path for x_i, which dominates the time of sums over data."""
        array, n = evaluate_array(point), INTEGER_VALUES.get(id(point[index]))
        if n is None or type(array) is not Array or array.columns != 1:
            return evaluate(point)
        position = n + offset - 1
        if not 0 <= position < array.rows or array.entries[position] is None:
            raise MissingElementError
        return array.entries[position]

    return evaluate_vector_entry


def get_axis_length(axis: int, array: Value) -> Value:
    if type(array) is not Array:
        raise ShapeError((), (2, 1))
    if array.is_vector:
        return get_integer(len(array.entries))
    return get_integer(array.columns if axis == 1 else array.rows)
