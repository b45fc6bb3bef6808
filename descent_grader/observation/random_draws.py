"""Call a randomized function repeatedly with a seeded generator, and record its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from descent_grader.observation.serialization import (
    JsonValue,
    is_small_numeric_array,
    serialize_value,
)

REPLAY_COUNT = 64
MAX_RESULT_CHARACTERS = 500_000


@dataclass(frozen=True)
class RandomDraws:
    """The last argument of a test input: `count` calls that share one generator with `seed`."""

    seed: int
    count: int


def record_draws(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    replay_arguments: Sequence[Any],
    count: int,
) -> dict[str, JsonValue]:
    """Return the distinct results of `count` calls, and each call's index into them.

    `replay_arguments` hold a second generator with the same seed. The results differ between the
    two only if `function` has another source of randomness, or state that outlives a call.
    """
    results: list[JsonValue] = []
    index_by_text: dict[str, int] = {}
    formatted_arrays: dict[object, tuple[JsonValue, str]] = {}

    def format_result(value: object) -> tuple[JsonValue, str]:
        """Return `value` serialised, and its `repr`. Results recur, so arrays are cached."""
        key: object = None
        if type(value) is np.float64 or type(value) is np.int64:
            key = type(value), memoryview(value).tobytes()
        elif is_small_numeric_array(value):
            key = value.dtype, value.shape, value.tobytes()
        if key and (formatted := formatted_arrays.get(key)):
            return formatted
        result = serialize_value(value)
        formatted = formatted_arrays[key] = result, repr(result)
        return formatted

    indices: list[int] = []
    character_count = 0
    while len(indices) < count and character_count < MAX_RESULT_CHARACTERS:
        result, text = format_result(function(*arguments))
        if text not in index_by_text:
            index_by_text[text] = len(results)
            results.append(result)
            character_count += len(text)
        indices.append(index_by_text[text])
    is_reproducible = all(
        index_by_text.get(format_result(function(*replay_arguments))[1]) == index
        for index in indices[:REPLAY_COUNT]
    )
    return {
        "value": results[0],
        "results": results,
        "indices": indices,
        "reproducible": is_reproducible,
    }
