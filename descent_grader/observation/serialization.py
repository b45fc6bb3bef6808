"""Convert answers to and from JSON values, so that no student-defined object reaches the grader."""

import numbers
import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

type JsonValue = Any
"""A value that `json.dumps` accepts."""

MAX_ENTRIES = 20_000
MAX_TEXT_LENGTH = 200_000
MAX_BITS = 1000
MAX_DEPTH = 8


@dataclass(frozen=True)
class OpaqueValue:
    """A placeholder for an object that cannot be serialised."""

    type_name: str

    def __repr__(self) -> str:
        return f"<{self.type_name}>"


class Pair(list[Any]):
    """A deserialised 2-tuple: `(0, 1)` and `[0, 1]` denote different intervals."""


class _SizeLimitError(Exception):
    pass


def is_small_numeric_array(value: object) -> TypeGuard[NDArray[Any]]:
    """Return True for a plain NumPy array or scalar that `tolist` serialises."""
    if type(value) is np.ndarray or type(value) is np.float64 or type(value) is np.int64:
        return value.dtype.char in "?ilqILQfd" and value.size <= MAX_ENTRIES
    return False


def serialize_value(value: object) -> JsonValue:
    if type(value) is float:
        return value
    if is_small_numeric_array(value):
        return value.tolist()
    remaining_entries = MAX_ENTRIES

    def serialize_item(item: Any, depth: int) -> JsonValue:
        nonlocal remaining_entries
        remaining_entries -= (
            item.size if isinstance(item, np.ndarray) and item.dtype != object else 1
        )
        if remaining_entries < 0 or depth > MAX_DEPTH:
            raise _SizeLimitError
        if type(item) is float:
            return item
        if isinstance(item, np.ndarray | np.generic):
            if item.dtype.kind in "biuf" and item.dtype.itemsize <= 8:
                return np.asarray(item).tolist()
            if isinstance(item, np.ndarray):
                return serialize_item(item.tolist(), depth + 1)
        if item is None or isinstance(item, bool):
            return item
        if item is ...:
            return {"blank": True}
        if isinstance(item, str):
            remaining_entries -= len(item[:MAX_TEXT_LENGTH]) // 20
            return str.encode(item[:MAX_TEXT_LENGTH], errors="replace").decode()
        if isinstance(item, numbers.Rational):
            numerator, denominator = int(item.numerator), int(item.denominator)
            if max(abs(numerator), denominator).bit_length() > MAX_BITS:
                return numerator / denominator
            return numerator if denominator == 1 else {"fraction": [numerator, denominator]}
        if isinstance(item, numbers.Real | Decimal):
            return float(item)
        if isinstance(item, numbers.Complex) and item.imag == 0:
            return float(item.real)
        if type(item).__module__.startswith("sympy."):
            return serialize_item(sys.modules["sympy"].latex(item), depth + 1)
        if isinstance(item, Set):
            return {"set": [serialize_item(entry, depth + 1) for entry in item]}
        if isinstance(item, tuple) and len(item) == 2 and depth == 0:
            return {"pair": [serialize_item(entry, 1) for entry in item]}
        if isinstance(item, Iterable) and not isinstance(item, Mapping | bytes):
            return [serialize_item(entry, depth + 1) for entry in item]
        return {"opaque": type(item).__name__[:60]}

    try:
        return serialize_item(value, 0)
    except _SizeLimitError, OverflowError:
        return {"opaque": "too large"}


def deserialize_value(data: JsonValue) -> Any:
    """Return numbers, strings, None, `...` or `OpaqueValue`, nested in lists and frozensets."""
    match data:
        case list():
            return [item if type(item) is float else deserialize_value(item) for item in data]
        case {"fraction": [int(numerator), int(denominator)]} if denominator:
            return Fraction(numerator, denominator)
        case {"set": list(items)}:
            return frozenset(_make_hashable(deserialize_value(item)) for item in items)
        case {"pair": [first, second]}:
            return Pair(map(deserialize_value, (first, second)))
        case {"blank": True}:
            return ...
        case dict():
            return OpaqueValue(str(data.get("opaque"))[:60])
    return data


def to_float_array(value: Any) -> NDArray[np.float64] | None:
    """Return `value` as a float array, or None if it is ragged or not numeric."""
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf" or all(isinstance(x, numbers.Real) for x in array.flat):
            return array.astype(np.float64)
    except ValueError, OverflowError:
        pass
    return None


def is_blank(value: Any) -> bool:
    """Return True if `value` is, or contains, the stub's `...` placeholder."""
    if isinstance(value, str):
        return not value.strip(" \t\r\n.…")
    return value is ... or (isinstance(value, list) and any(item is ... for item in value))


def _make_hashable(value: Any) -> Any:
    return tuple(map(_make_hashable, value)) if isinstance(value, list) else value
