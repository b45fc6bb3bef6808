"""Feedback on a failed function: one message, about the most basic error."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_lib.language import _
from descent_grader.observation.reference_guard import ReferenceCalledError
from descent_grader.observation.serialization import (
    JsonValue,
    Pair,
    deserialize_value,
    to_float_array,
)
from descent_grader.questions.code_diagnosis import (
    describe_approximation,
    describe_exception,
    describe_fixed_size,
    describe_non_finite,
)
from descent_grader.questions.scale_diagnosis import describe_scale_factor, find_scale_factor
from descent_grader.verdict import Verdict, format_code_span, is_reference_concealed


@dataclass(frozen=True)
class ProbeResult:
    """The call records of the answer and of the reference for one public test input."""

    arguments: Mapping[str, Any]
    record: Mapping[str, JsonValue]
    expected_record: Mapping[str, JsonValue]
    passed: bool

    @property
    def value(self) -> Any:
        return deserialize_value(self.record.get("value"))

    @property
    def expected(self) -> Any:
        return deserialize_value(self.expected_record.get("value"))

    @property
    def size(self) -> int:
        return sum(getattr(argument, "size", 1) for argument in self.arguments.values())

    def format_call(self) -> str:
        assignments = (f"{name} = {_format_value(value)}" for name, value in self.arguments.items())
        return _(", ").join(format_code_span(text, 300) for text in assignments)


def report_not_callable(name: str, parameters: Sequence[str]) -> Verdict:
    header = format_code_span(f"def {name}({', '.join(parameters)}):")
    message = _("{name} should be a function. Start it with {header}")
    return Verdict("unreadable", message.format(name=format_code_span(name), header=header))


def report_timeout(location: JsonValue) -> Verdict:
    message = _("Your function was still running when its time ran out. What ends the loop?")
    return Verdict("wrong", _append_location(message, location), mistake="endless-loop")


def report_failure(
    results: Sequence[ProbeResult],
    observed: Mapping[str, JsonValue],
    mistake: str | None,
    has_unique_result: bool,
    variant_names: Sequence[str],
) -> Verdict:
    failed = sorted(
        (result for result in results if not result.passed), key=lambda result: result.size
    )
    for result in failed:
        if ReferenceCalledError.__name__ in result.record.get("error", ()):
            return Verdict(
                "wrong", _append_location("", result.record["at"]), mistake="calls-reference"
            )
    for result in failed:
        if "changed" in result.record:
            name = list(result.arguments)[result.record["changed"][0]]
            message = _("Your function changed its argument {name}.").format(
                name=format_code_span(name)
            )
            location = observed.get("changed_at")
            return Verdict(
                "wrong", _append_location(message, location), mistake=mistake or "mutates-input"
            )

    size_hint = "" if mistake else describe_fixed_size([(r.arguments, r.passed) for r in results])
    result = next((result for result in failed if "error" in result.record), failed[0])
    if "error" in result.expected_record:
        message = _("For {call}, your function should raise {error}.")
        message = message.format(
            call=result.format_call(), error=format_code_span(result.expected_record["error"][0])
        )
        return Verdict("wrong", message, mistake=mistake)
    if "error" in result.record:
        message = _("For {call}, your function raised {error}.")
        message = message.format(
            call=result.format_call(), error=format_code_span(result.record["text"], 300)
        )
        if not mistake and "_UFuncOutputCastingError" in result.record["text"]:
            mistake = "integer-dtype"
        source_line = str((result.record["at"] or [0, ""])[1])
        cause = describe_exception(
            result.record["text"], source_line, result.arguments, variant_names
        )
        cause = "" if mistake else size_hint or cause
        message = f"{_append_location(message, result.record['at'])}\n\n{cause}".strip()
        return Verdict("wrong", message, mistake=mistake)
    if mismatch := _describe_type_mismatch(result):
        message = _append_location(f"{size_hint} {mismatch}", observed.get("returned_at"))
        return Verdict("wrong", message, mistake=mistake)

    if is_reference_concealed():
        message = _("For {call}, your function returns {value}, which is not right.")
    elif has_unique_result:
        message = _("For {call}, your function returns {value}, but should return {expected}.")
    else:
        message = _("For {call}, your function returns {value}. One right result is {expected}.")
    value, expected = _format_distinct_values(result.value, result.expected)
    message = message.format(call=result.format_call(), value=value, expected=expected)
    if not mistake:
        if cause := describe_non_finite(result.value, result.expected):
            cause = _append_location(cause, result.record.get("at"))
            return Verdict("wrong", f"{message}\n\n{cause}")
        cause = (
            describe_approximation([(each.value, each.expected) for each in failed])
            or size_hint
            or _describe_common_factor(results)
        )
        message = f"{cause} {message}".strip()
    return Verdict("wrong", message, mistake=mistake)


def _describe_type_mismatch(result: ProbeResult) -> str:
    if result.value is None:
        return _("Your function returns nothing. Is a `return` missing?")
    actual, expected = to_float_array(result.value), to_float_array(result.expected)
    if expected is None or (actual is not None and expected.ndim == 0 and actual.size == 1):
        return ""
    if isinstance(result.value, Pair) and (actual is None or actual.shape != expected.shape):
        for index, item in enumerate(map(to_float_array, result.value)):
            if item is not None and item.shape == expected.shape and np.allclose(item, expected):
                message = _(
                    "Your function returns two values. Value {number} is the one asked for: "
                    "return it alone."
                )
                return message.format(number=index + 1)
    if actual is None:
        message = _("Your function returns {value}, which is not a number or an array of numbers.")
        return message.format(value=format_code_span(_format_value(result.value)))
    if actual.shape == expected.shape:
        return ""
    message = _("For {call}, your result is {shape}, but it should be {expected}.")
    return message.format(
        call=result.format_call(),
        shape=describe_shape(actual.shape),
        expected=describe_shape(expected.shape),
    )


def _describe_common_factor(results: Sequence[ProbeResult]) -> str:
    nonzero_results = [
        result
        for result in results
        if "value" in result.expected_record and np.any(to_float_array(result.expected))
    ]
    # Any one number is a multiple of any other.
    if sum(np.size(result.expected) for result in nonzero_results) < 2:
        return ""
    factors = [find_scale_factor(each.value, each.expected, 1e-7) for each in nonzero_results]
    first = factors[0]
    if first is None or not all(f is not None and np.isclose(f, first) for f in factors):
        return ""
    return describe_scale_factor(first)


def describe_shape(shape: tuple[int | None, ...]) -> str:
    if not shape:
        return _("a single number")
    return _("an array of shape {shape}").format(shape=format_code_span(shape))


def _append_location(message: str, location: JsonValue) -> str:
    if not location:
        return message
    line, text = location
    location_text = (
        _("Look at line {line} of the cell: {text}") if text else _("Look at line {line}.")
    )
    return f"{message} {location_text.format(line=int(line), text=format_code_span(text))}".strip()


def _format_distinct_values(value: Any, expected: Any) -> tuple[str, str]:
    digits = 6 if _format_value(value) != _format_value(expected) else 13
    return format_code_span(_format_value(value, digits), 400), format_code_span(
        _format_value(expected, digits), 400
    )


def _format_value(value: Any, digits: int = 6) -> str:
    if callable(value):
        summary = (inspect.getdoc(value) or "").partition("\n")[0]
        name = getattr(value, "__name__", "function").strip("<>")
        return name if isinstance(value, np.ufunc) else f"<{summary or name}>"
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        items = value if len(value) <= 8 else [*value[:3], ..., *value[-2:]]
        return "[" + ", ".join(_format_value(item, digits) for item in items) + "]"
    if isinstance(value, float):
        return repr(float(f"{value:.{digits}g}"))
    return "..." if value is ... else str(value)
