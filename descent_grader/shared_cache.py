"""Share slow, deterministic results between the grading processes of one machine."""

import hashlib
import os
import pickle
from collections.abc import Callable, Hashable, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import lru_cache, wraps
from pathlib import Path
from time import process_time
from typing import Any
lazy import fcntl

from descent_grader.filesystem import write_atomically

MIN_SECONDS_TO_SHARE = 0.004
"""A value that takes less CPU time to compute does not repay its file."""


class SharedCache:
    """Pickles in `directory`, which student code must not reach."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._lock_descriptor = os.open(directory / "lock", os.O_RDWR | os.O_CREAT)

    def get_or_compute[T](self, digest: str, compute_value: Callable[[], T]) -> T:
        """Wait for a process that is computing the same value: all start on the same ones."""
        path, lock_offset = self._directory / digest, int(digest[:15], 16)
        fcntl.lockf(self._lock_descriptor, fcntl.LOCK_EX, 1, lock_offset)
        try:
            if path.is_file():
                value: T = pickle.loads(path.read_bytes())
                return value
            start_time = process_time()
            value = compute_value()
            if process_time() - start_time >= MIN_SECONDS_TO_SHARE:
                # A full disk, or a value that cannot be pickled, only costs time.
                with suppress(OSError, TypeError, pickle.PicklingError, RecursionError):
                    write_atomically(path, pickle.dumps(value))
            return value
        finally:
            fcntl.lockf(self._lock_descriptor, fcntl.LOCK_UN, 1, lock_offset)


_cache: SharedCache | None = None


def set_shared_cache(cache: SharedCache) -> None:
    """Use `cache` in this process. Its other users must be forks of the same parent."""
    global _cache
    _cache = cache


def compute_once[T](key: object, compute_value: Callable[[], T]) -> T:
    """Return `compute_value()`, or what it returned for an equal `key` in another process."""
    try:
        digest = _cache and compute_digest(key)
    except TypeError, RecursionError:
        digest = None  # the value must not depend on whether it can be shared
    return _cache.get_or_compute(digest, compute_value) if _cache and digest else compute_value()


def share_results[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Apply `compute_once` to a pure function whose arguments `compute_digest` accepts."""

    @wraps(function)
    def call_function(*arguments: P.args, **keywords: P.kwargs) -> T:
        key = function.__module__, function.__qualname__, arguments, keywords
        return compute_once(key, lambda: function(*arguments, **keywords))

    return call_function


def compute_digest(value: object) -> str:
    """Hash the content of nested dataclasses, collections and literals. Others raise TypeError."""
    return hashlib.sha256(_format_content(value).encode()).hexdigest()


def _format_content(value: Any) -> str:
    if value is None or isinstance(value, str | int | float):
        return ascii(value)
    if isinstance(value, tuple | list):
        return f"[{','.join(map(_format_content, value))}]"
    if isinstance(value, Set):
        return f"{{{','.join(sorted(map(_format_content, value)))}}}"
    if isinstance(value, Mapping):
        return f"dict{_format_content(list(value.items()))}"
    if not is_dataclass(type(value)):
        raise TypeError(f"a value of type {type(value).__name__} has no digest")
    return (_hash_immutable_dataclass if isinstance(value, Hashable) else _hash_dataclass)(value)


def _hash_dataclass(value: Any) -> str:
    content = [getattr(value, field.name) for field in fields(value)]
    return compute_digest((type(value).__module__, type(value).__qualname__, content))


# Cached, so that a tree with shared subtrees takes linear time.
_hash_immutable_dataclass = lru_cache(maxsize=16384)(_hash_dataclass)
