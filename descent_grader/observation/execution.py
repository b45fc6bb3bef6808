"""Execute a student's answer and return the results as JSON values.

A request contains no reference answer, so it can be sent to an untrusted process.
"""

import copy
import io
import linecache
import pkgutil
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from itertools import starmap, takewhile
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from descent_grader.observation.random_draws import RandomDraws, record_draws
from descent_grader.observation.reference_guard import (
    CodeLocation,
    ReferenceCalledError,
    disable_functions,
    get_code_location,
)
from descent_grader.observation.serialization import JsonValue, serialize_value
from descent_grader.observation.timeout import CpuTimeout, run_with_timeout
from descent_grader.paths import get_package_directories

type Arguments = tuple[Any, ...]
LIBRARY_PATH_PREFIXES = (
    *map(str, get_package_directories()),
    str(Path(np.__file__).parents[1]),
    sysconfig.get_path("stdlib"),
    "<frozen",
)


@dataclass(frozen=True)
class VariableRequest:
    """Read the variable `name` or, given `calls`, call it with each tuple of arguments."""

    name: str
    calls: Sequence[Arguments] | None = None


@dataclass(frozen=True)
class ExecutionRequest:
    exercise_id: str
    variables: tuple[VariableRequest, ...]
    disabled_functions: tuple[str, ...] = ()
    """Names in the form `module:qualname`."""


def observe_answers(
    request: ExecutionRequest,
    namespace: Mapping[str, Any],
    timeout: float,
    references: Sequence[object] = (),
) -> dict[str, JsonValue]:
    """Return `{"value": ...}` or `{"calls": [...]}` for each requested name in `namespace`.

    `timeout` is in CPU seconds. `references` are disabled in addition to
    `request.disabled_functions`.
    """
    references = [*references, *map(pkgutil.resolve_name, request.disabled_functions)]
    # Divide `timeout`, so that an infinite loop in one part does not starve the others.
    variable_timeout = (
        0.8 * timeout / max(1, sum(variable.calls is not None for variable in request.variables))
    )
    with disable_functions(references) as disabled_locations, suppress_output():
        return {
            variable.name: _observe_variable(
                variable, namespace[variable.name], variable_timeout, disabled_locations
            )
            for variable in request.variables
            if variable.name in namespace
        }


def record_call(function: Callable[..., Any], arguments: Arguments) -> dict[str, JsonValue]:
    """Return the result or exception of one call, and the indices of the mutated arguments."""
    argument_copies = _copy_arguments(arguments)
    try:
        if arguments and isinstance(draws := arguments[-1], RandomDraws):
            record = record_draws(
                function, argument_copies, _copy_arguments(arguments), draws.count
            )
        else:
            record = {"value": serialize_value(function(*argument_copies))}
    except (Exception, SystemExit) as error:
        record = _serialize_error(error)
    if changed := [
        i for i, argument in enumerate(arguments) if _is_mutated(argument, argument_copies[i])
    ]:
        record["changed"] = changed
    return record


@contextmanager
def suppress_output() -> Iterator[None]:
    """Discard output and warnings: nbgrader's executor scores 0 for any output on stderr."""
    null_writer = _NullWriter()
    with (
        redirect_stdout(null_writer),
        redirect_stderr(null_writer),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


class _NullWriter(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def _observe_variable(
    variable: VariableRequest,
    answer: Any,
    timeout: float,
    disabled_locations: frozenset[CodeLocation],
) -> dict[str, JsonValue]:
    if variable.calls is None and type(answer) in (int, float, str):
        return {"value": serialize_value(answer)}
    observation: dict[str, JsonValue] = {}

    def execute() -> None:
        if variable.calls is None or not callable(answer):
            observation["value"] = serialize_value(answer)
            return
        records = observation["calls"] = []
        with _profile_call(answer, observation, disabled_locations) as rejection_record:
            first_record = _record_located_call(answer, variable.calls[0])
        records.append(rejection_record or first_record)
        records.extend(_record_located_call(answer, arguments) for arguments in variable.calls[1:])
        for arguments, record in zip(variable.calls, records, strict=True):
            if "changed" in record:
                observation["changed_at"] = _find_first_mutation(answer, arguments)
                break

    try:
        run_with_timeout(timeout, execute)
    except CpuTimeout as error:
        observation["endless"] = _serialize_error(error)["at"]
    except Exception as error:
        observation["value"] = {"opaque": type(error).__name__}
    return observation


def _record_located_call(
    function: Callable[..., Any], arguments: Arguments
) -> dict[str, JsonValue]:
    """Like `record_call`. Without an exception, "at" is where NumPy first made NaN or infinity."""
    locations: list[JsonValue] = []

    def store_location(_kind: str, _flag: int) -> None:
        if not locations:
            stack = traceback.walk_stack(sys._getframe())
            entries = takewhile(lambda entry: entry[0].f_code is not record_call.__code__, stack)
            locations.append(next(filter(None, starmap(_get_source_location, entries)), None))

    with np.errstate(divide="call", invalid="call", over="call", call=store_location):
        record = record_call(function, arguments)
    return {"at": locations[0], **record} if locations else record


def _copy_arguments(arguments: Arguments) -> list[Any]:
    copies = list(map(_copy_argument, arguments))
    if copies and isinstance(copies[-1], RandomDraws):
        copies[-1] = np.random.default_rng(copies[-1].seed)
    return copies


def _copy_argument(argument: Any) -> Any:
    if type(argument) is np.ndarray and not argument.dtype.hasobject:
        return argument.copy("K")
    is_shared = type(argument) in (int, float, RandomDraws) or callable(argument)
    return argument if is_shared else copy.deepcopy(argument)


def _is_mutated(before: Any, after: Any) -> bool:
    if isinstance(before, np.ndarray):
        return bool(before.shape != after.shape or before.tobytes() != after.tobytes())
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(map(_is_mutated, before, after, strict=False))
    return isinstance(before, int | float) and bool(before != after)


def _find_first_mutation(function: Callable[..., Any], arguments: Arguments) -> JsonValue:
    """Return the source location that raises when the array arguments are read-only."""
    argument_copies = _copy_arguments(arguments)
    for argument in argument_copies:
        if isinstance(argument, np.ndarray):
            argument.flags.writeable = False
    try:
        function(*argument_copies)
    except (Exception, SystemExit) as error:
        return _serialize_error(error)["at"]
    return None


@contextmanager
def _profile_call(
    function: Any, observation: dict[str, JsonValue], disabled_locations: frozenset[CodeLocation]
) -> Iterator[JsonValue]:
    """Store the location at which `function` returns in `observation["returned_at"]`.

    Yield a dict that becomes an error record if code in `disabled_locations` runs, which happens
    when the student imports a second copy of a reference's module.
    """
    rejection_record: dict[str, JsonValue] = {}
    code = getattr(function, "__code__", None)

    def handle_event(frame: FrameType, event: str, _value: object) -> None:
        if event == "return" and frame.f_code is code:
            observation["returned_at"] = _get_source_location(frame, frame.f_lineno)
        elif event == "call" and get_code_location(frame.f_code) in disabled_locations:
            rejection_record.update(_serialize_error(ReferenceCalledError()))

    if (previous_profiler := sys.getprofile()) and not callable(previous_profiler):
        yield rejection_record  # cProfile is active; `sys.setprofile` cannot restore it
        return
    sys.setprofile(handle_event)
    try:
        yield rejection_record
    finally:
        sys.setprofile(previous_profiler)


def _serialize_error(error: BaseException) -> dict[str, JsonValue]:
    locations = [_get_source_location(*entry) for entry in traceback.walk_tb(error.__traceback__)]
    return {
        "error": [error_type.__name__ for error_type in type(error).__mro__[:8]],
        "text": serialize_value(traceback.format_exception_only(error)[0].strip()[:300]),
        "at": next(filter(None, reversed(locations)), None),
    }


def _get_source_location(frame: FrameType, line: int | None) -> JsonValue:
    """Return `[line number, source text]`, or None if `frame` is library code."""
    filename = frame.f_code.co_filename
    if filename.startswith(LIBRARY_PATH_PREFIXES):
        return None
    line = line or frame.f_code.co_firstlineno
    return [line, serialize_value(linecache.getline(filename, line).strip()[:200])]
