"""Reuse the values of costly subexpressions between points, and between claims.

A search moves one symbol at a time, and the claims of a question share their sample points and most
of their sums. Values are immutable, so inputs are compared by identity, which is much cheaper than
hashing a fraction. A result never depends on what the cache holds.
"""

from collections.abc import Sequence

from flint import arb, ctx, fmpq

from descent_grader.formulas.numeric.matrices import Array, Value
from descent_grader.formulas.numeric.points import Evaluator, Point

_MAX_CACHED_VALUES = 20_000
_MAX_CACHED_ENTRIES = 16
_NUMBER_TYPES = frozenset({fmpq, arb})
_cached_values: dict[tuple[object, ...], tuple[Value, list[Value]]] = {}
"""Each value, with its inputs: they must stay alive, so that their `id`s are not reused."""


def memoize_evaluator(evaluate: Evaluator, names: Sequence[str]) -> Evaluator:
    """Cache the numeric results of `evaluate`, which reads only the symbols `names`."""

    def evaluate_cached(point: Point) -> Value:
        inputs = [point.get(name) for name in names]
        # The nesting of sums and of derivatives determines whether a limit is exceeded.
        key = evaluate, ctx.prec, point.get("#terms", 1), point.get("#level"), *map(id, inputs)
        if (cached := _cached_values.get(key)) is not None:
            return cached[0]
        value = evaluate(point)
        if type(value) in _NUMBER_TYPES or _is_small_numeric_array(value):
            if len(_cached_values) >= _MAX_CACHED_VALUES:
                _cached_values.clear()
            _cached_values[key] = value, inputs
        return value

    return evaluate_cached


def _is_small_numeric_array(value: Value) -> bool:
    return (
        type(value) is Array
        and len(value.entries) <= _MAX_CACHED_ENTRIES
        and _NUMBER_TYPES.issuperset(map(type, value.entries))
    )
