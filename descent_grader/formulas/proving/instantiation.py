"""Instantiate the assumptions that hold everywhere at the points that a claim mentions."""

from collections.abc import Iterator
from itertools import islice, permutations, product

from descent_grader.formulas.nodes import Comprehension, ForAll, Index, Node, get_index_symbols
from descent_grader.formulas.proving.arrays import SymbolicArray, Value
from descent_grader.formulas.proving.logic import (
    Formula,
    compare_with_zero,
    conjoin,
    imply,
    is_finite,
)
from descent_grader.formulas.proving.operations import require_scalar
from descent_grader.formulas.proving.rational import HALF, ZERO, Rational
from descent_grader.formulas.proving.translation import Translator
from descent_grader.formulas.tree import find_nodes

MAX_INSTANCES = 12
"""Of one assumption."""


def instantiate_fact(translator: Translator, fact: Node) -> Iterator[Formula]:
    if isinstance(fact, ForAll):
        yield from _instantiate_at_arguments(translator, fact)
    elif names := [x for x in get_index_symbols(fact) if x not in translator.domain.sizes]:
        yield from _instantiate_at_subscripts(translator, fact, names)
    else:
        yield translator.translate_predicate(fact, {})


def instantiate_function_classes(translator: Translator) -> Iterator[Formula]:
    """Yield the tangent bounds of each convex or smooth function, between its arguments."""
    for name, function_class in translator.domain.function_classes.items():
        points = _list_arguments(translator, name)
        for x, y in islice(permutations(points, 2), MAX_INSTANCES):
            f_x, f_y = (translator.apply_opaque_function(name, point) for point in (x, y))
            g_x, g_y = (translator.apply_opaque_function(f"∇{name}", point) for point in (x, y))
            move = translator.subtract(y, x)
            excess = require_scalar(translator.subtract(f_y, f_x)) - _multiply(
                translator, g_x, move
            )
            square = _multiply(translator, move, move)
            slacks = [excess] if function_class.is_convex else []
            with translator.collect_conditions() as conditions:
                if function_class.strong_convexity:
                    mu = translator.translate_scalar(function_class.strong_convexity, {})
                    slacks.append(excess - mu * HALF * square)
                if function_class.smoothness:
                    L = translator.translate_scalar(function_class.smoothness, {})
                    change = translator.subtract(g_y, g_x)
                    slacks += [L * HALF * square - excess, L * HALF * square + excess]
                    slacks.append(L * L * square - _multiply(translator, change, change))
            bounds = conjoin(compare_with_zero(slack, ">=") for slack in slacks)
            yield imply(conjoin([*conditions, _is_finite(x), _is_finite(y)]), bounds)


def _instantiate_at_arguments(translator: Translator, fact: ForAll) -> Iterator[Formula]:
    points = _list_arguments(translator)
    candidates = [
        [x for x in points if isinstance(x, SymbolicArray) == isinstance(zero, Comprehension)]
        for zero in fact.zeros
    ]
    for values in islice(product(*candidates), MAX_INSTANCES):
        instance = translator.translate_predicate(
            fact.body, dict(zip(fact.variables, values, strict=True))
        )
        yield imply(conjoin(map(_is_finite, values)), instance)


def _instantiate_at_subscripts(
    translator: Translator, fact: Node, names: list[str]
) -> Iterator[Formula]:
    """Yield `fact` at each subscript that makes one of its entries an entry already seen."""
    seen = dict.fromkeys(subscript for subscript, _ in translator.subscript_bounds)
    seen |= dict.fromkeys(x for _, each in translator.arrays.entries.values() for x in each)
    offsets = dict.fromkeys(
        translator.translate_scalar(subscript, dict.fromkeys(names, ZERO))
        for entry in find_nodes(Index, fact)
        for subscript in entry.subscripts
        if not set(names).isdisjoint(subscript.free_symbols)
    )
    candidates = dict.fromkeys(subscript - offset for subscript in seen for offset in offsets)
    for values in islice(product(candidates, repeat=len(names)), MAX_INSTANCES):
        start = len(translator.subscript_bounds)
        instance = translator.translate_predicate(fact, dict(zip(names, values, strict=True)))
        exists = conjoin(bounds for _, bounds in translator.subscript_bounds[start:])
        del translator.subscript_bounds[start:]
        yield imply(exists, instance)


def _list_arguments(translator: Translator, name: str = "") -> list[Value]:
    calls = translator.function_calls
    return list(dict.fromkeys(x for called, x in calls if name in ("", called.removeprefix("∇"))))


def _is_finite(point: Value) -> Formula:
    return is_finite(
        *([point] if isinstance(point, Rational) else (x for _, x in point.ordered_terms))
    )


def _multiply(translator: Translator, a: Value, b: Value) -> Rational:
    """Return the product of two numbers, or the inner product of two vectors."""
    if isinstance(a, SymbolicArray) and isinstance(b, SymbolicArray):
        if a == b:
            return translator.arrays.compute_squared_norm(a)
        return translator.arrays.compute_inner_product(a, b)
    return require_scalar(a) * require_scalar(b)
