"""Evaluate predicates. `evaluator` supplies the compiler for their operands."""

import operator
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from random import Random

from flint import fmpq

from descent_grader.formulas.errors import DomainError, IndeterminateValueError
from descent_grader.formulas.nodes import (
    LOEWNER_SIGNS,
    And,
    Boolean,
    Call,
    Divide,
    Exists,
    ForAll,
    Iff,
    Implies,
    IsInteger,
    Node,
    Not,
    Or,
    Power,
    Predicate,
    Relation,
    is_natural_literal,
)
from descent_grader.formulas.numeric.boundaries import find_equation_systems
from descent_grader.formulas.numeric.builtin_functions import get_primal
from descent_grader.formulas.numeric.matrices import (
    Array,
    Identity,
    Value,
    align_shapes,
    get_shape,
    require_scalar,
)
from descent_grader.formulas.numeric.points import (
    Evaluator,
    Point,
    list_coordinates,
    replace_coordinate,
)
from descent_grader.formulas.numeric.rational_function import NotRationalError
from descent_grader.formulas.numeric.root_finding import (
    find_rational_critical_points,
    solve_linear_system,
)
from descent_grader.formulas.numeric.scalars import ORDERS, compare_scalars, convert_to_integer
from descent_grader.formulas.numeric.spectral import is_positive
from descent_grader.formulas.tree import find_nodes, walk_tree

type Compiler = Callable[[Node], Evaluator]
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq, "!=": operator.ne, ">=": operator.ge,
    ">": operator.gt,
}  # fmt: skip


def are_related(a: Value, sign: str, b: Value, strict_shapes: bool = False) -> bool:
    """Compare arrays entry by entry, and an array with a scalar unless `strict_shapes`."""
    if sign in LOEWNER_SIGNS:
        return _compare_loewner(a, LOEWNER_SIGNS[sign], b)
    if type(a) is fmpq and type(b) is fmpq:
        return bool(_COMPARISONS[sign](a, b))
    kinds = (type(a), type(b))
    if Array not in kinds and Identity not in kinds:
        return compare_scalars(get_primal(a), get_primal(b)) in ORDERS[sign]
    if sign == "!=":
        return not are_related(a, "=", b)
    if kinds.count(Array) == 1 and Identity not in kinds:
        array, other = (a, b) if kinds[0] is Array else (b, a)
        if not strict_shapes and (sign != "=" or are_related(other, "=", fmpq(0))):
            filled = array.with_entries([other] * len(array.entries))
            a, b = (array, filled) if kinds[0] is Array else (filled, array)
    a, b = align_shapes(a, b)
    if sign != "=" and not a.is_vector:
        raise IndeterminateValueError  # either the Loewner or the entrywise order
    return all(are_related(x, sign, y) for x, y in zip(a.entries, b.entries, strict=True))


def _compare_loewner(a: Value, sign: str, b: Value) -> bool:
    a, b = (Identity(x) if type(x) is fmpq and x == 0 else x for x in (a, b))
    if Array not in (type(a), type(b)):
        a, b = (x.scale if type(x) is Identity else x for x in (a, b))
        return are_related(a, sign, b)
    a, b = align_shapes(a, b)
    if a.is_vector:
        return are_related(a, sign, b)
    return is_positive(b - a if sign[0] == "<" else a - b, is_strict=len(sign) == 1)


def build_predicate_evaluator(node: Predicate, compile_node: Compiler) -> Evaluator:
    if isinstance(node, Exists):
        return _compile_exists(node, compile_node)
    parts = list(map(compile_node, node.children))
    match node:
        case Relation(_, sign, _):
            left, right = parts

            def evaluate_relation(point: Point) -> bool:
                try:
                    return are_related(left(point), sign, right(point))
                except DomainError:
                    return False

            return evaluate_relation
        case ForAll(_, variables):
            return partial(_holds_for_all, variables, parts)
        case IsInteger():
            return partial(_is_integer, parts[0])
        case Boolean(value):
            return lambda point: value
        case And():
            return lambda point: all(part(point) for part in parts)
        case Or():
            return lambda point: any(part(point) for part in parts)
        case Not():
            return lambda point: not parts[0](point)
        case Iff():
            return lambda point: parts[0](point) == parts[1](point)
        case Implies():
            return lambda point: not parts[0](point) or parts[1](point)
    raise TypeError(f"no evaluator for {type(node).__name__}")


def _holds_for_all(variables: tuple[str, ...], parts: list[Evaluator], point: Point) -> bool:
    """Test the body at fixed instances, and at those that `point["#instances"]` lists.

    False is certain. True only means that no instance refuted it.
    """
    body, zeros = parts[0], [part(point) for part in parts[1:]]
    pools = [_list_instances(zero) for zero in zeros]
    origin = [pool[0] for pool in pools]
    instances = [
        [*origin[:position], value, *origin[position + 1 :]]
        for position, pool in enumerate(pools)
        for value in pool
    ]
    rng = Random(0)
    instances += [list(map(rng.choice, pools)) for _draw in range(10 * (len(pools) - 1))]
    if extra := point.get("#instances"):
        matching = [[x for x in extra if get_shape(x) == get_shape(zero)] for zero in zeros]
        instances += map(list, islice(product(*matching), 300))
    return all(body(point | dict(zip(variables, values, strict=True))) for values in instances)


def _list_instances(zero: Value) -> list[Value]:
    large = fmpq(10**12)
    if type(zero) is not Array:
        values = [fmpq(1, 2), *map(fmpq, (0, 1, -1, 3, -4)), fmpq(1, 1000), fmpq(-1, 3)]
        return [*values, large, -large]
    size, rng = len(zero.entries), Random(1)
    axes = [[x * (i == j) for j in range(size)] for i in range(size) for x in (large, -large)]
    small = [[fmpq(rng.randint(-8, 8), 2) for _entry in range(size)] for _draw in range(3)]
    return [zero, *map(zero.with_entries, axes + small)]


def _is_integer(evaluate: Evaluator, point: Point) -> bool:
    try:
        return convert_to_integer(require_scalar(evaluate(point))) is not None
    except DomainError:
        return False


def _is_polynomial_in(body: Node, variables: tuple[str, ...]) -> bool:
    for node in walk_tree(body):
        operand = node.denominator if isinstance(node, Divide) else node
        is_general_power = isinstance(node, Power) and not is_natural_literal(node.exponent)
        is_suspect = is_general_power or isinstance(node, Divide | Call)
        if is_suspect and not set(variables).isdisjoint(operand.free_symbols):
            return False
    return True


def _compile_exists(node: Exists, compile_node: Compiler) -> Evaluator:
    body, variables = node.body, node.variables
    if isinstance(body, Or):
        return compile_node(body.map_children(lambda operand: Exists(operand, variables)))
    holds = compile_node(body)
    systems = [list(map(compile_node, system)) for system in find_equation_systems(body)]
    # A set such as {(1/t, ...)} can lack a single point, which no sample would hit.
    is_decidable = len(systems) == 1 and _is_polynomial_in(body, variables)
    has_inequality = any(relation.sign != "=" for relation in find_nodes(Relation, body))

    def evaluate(point: Point) -> bool:
        if not is_decidable:
            raise IndeterminateValueError
        coordinates = list_coordinates(point, variables)
        if (linear := solve_linear_system(systems[0], point, coordinates)) is not None:
            solution, rank = linear
            if solution is None or holds(solution):
                return solution is not None
            if rank < len(coordinates) and has_inequality:
                raise IndeterminateValueError
            return False
        if len(coordinates) > 1:
            raise IndeterminateValueError
        try:
            roots = [
                root
                for equation in systems[0]
                for root in find_rational_critical_points(equation, point, coordinates[0])
            ]
        except NotRationalError:
            raise IndeterminateValueError from None
        return any(holds(replace_coordinate(point, coordinates[0], root)) for root in roots)

    return evaluate
