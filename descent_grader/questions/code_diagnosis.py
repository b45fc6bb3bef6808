"""Name the likely cause of a wrong function that matches no declared mistake."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from course_lib.language import N_, _
from descent_grader.observation.serialization import to_float_array
from descent_grader.verdict import format_code_span

POWER_OPERATOR_HINT = N_("In Python a power is written `**`, not `^`.")
# Substrings of an exception message, and the hint for each.
LIKELY_CAUSES = (
    ("bitwise_xor", POWER_OPERATOR_HINT),
    ("for ^:", POWER_OPERATOR_HINT),
)
# NumPy's messages for operands that do not fit: entry by entry, and in `@`, `dot` or `solve`.
BROADCAST_ERROR = re.compile(r"broadcast.*?shapes? (\([\d,]*\)).*?(\([\d,]*\))")
PRODUCT_ERROR = re.compile(r"mismatch in its core dimension|not aligned|must be square")
# A symbol for a size, and the parameters whose length it can be.
SIZE_SYMBOLS = {"m": ("y", "x", "r", "A", "X"), "p": ("theta", "theta0")}
# By the number of dimensions of the argument whose last axis has a fixed size.
FIXED_SIZE_MESSAGES = {
    1: N_(
        "Your function is right only when {name} has {count} entries. It must work for any number."
    ),
    2: N_(
        "Your function is right only when {name} has {count} columns. It must work for any number."
    ),
}
SETUP_NAMES = ("np", "Fraction", "course_lib", "plots")
MAX_APPROXIMATION_ERROR = 1e-3


def describe_exception(
    text: str, source_line: str, arguments: Mapping[str, Any], variant_names: Sequence[str]
) -> str:
    """Return advice on the exception message `text`, or an empty string."""
    if BROADCAST_ERROR.search(text) or PRODUCT_ERROR.search(text):
        return f"{_describe_shape_error(text, source_line)} {_list_shapes(arguments)}".strip()
    if not (match := re.search(r"NameError: name '(\w+)' is not defined", text)):
        return _(next((cause for substring, cause in LIKELY_CAUSES if substring in text), ""))
    name = match[1]
    if name in variant_names:
        return _("The numbers of your version are not variables: type them in.")
    if name in SETUP_NAMES:
        return _("Run the first code cell of the notebook, which imports it.")
    for parameter in SIZE_SYMBOLS.get(name, ()):
        if parameter in arguments:
            definition = format_code_span(f"{name} = len({parameter})")
            return _("Define it inside your function: {code}.").format(code=definition)
    return _("Your function knows only its arguments and what cells that have run defined.")


def _describe_shape_error(text: str, source_line: str) -> str:
    if match := BROADCAST_ERROR.search(text):
        left, right = map(ast.literal_eval, match.groups())
        if len(left) == len(right) == 2 and len(set(left)) == len(set(right)) == 1:
            if re.search(r"\b(eye|identity|I)\b", source_line):
                return _("Your two square matrices differ in size. Which size must $I$ have?")
        elif (
            "operands" in text
            and 2 in (len(left), len(right))
            and not set(left).isdisjoint(right)
            and "*" in source_line.replace("**", "")
        ):
            return _("`*` works entry by entry; the matrix product is `@`.")
        return _("Arrays that are combined entry by entry need matching shapes.")
    if "solve" in text or "square" in text:
        return _("A linear system needs a square matrix, and a right-hand side of the same size.")
    return _("In a matrix product, the left factor needs a column for each row of the right one.")


def _list_shapes(arguments: Mapping[str, Any]) -> str:
    shapes = [
        format_code_span(f"{name}.shape = {value.shape}")
        for name, value in arguments.items()
        if isinstance(value, np.ndarray)
    ]
    return _("Here {shapes}.").format(shapes=_(", ").join(shapes)) if shapes else ""


def describe_non_finite(value: Any, expected: Any) -> str:
    """Return the usual causes if `value` has NaN or infinity, and `expected` has none."""
    actual, expected_array = to_float_array(value), to_float_array(expected)
    if actual is None or expected_array is None:
        return ""
    if np.isfinite(actual).all() or not np.isfinite(expected_array).all():
        return ""
    return _(
        "Your result has `nan` or `inf`. NumPy gives these, and no error, for a division by 0, "
        "an overflow, the logarithm of 0, or the root or logarithm of a negative number."
    )


def describe_approximation(pairs: Sequence[tuple[Any, Any]]) -> str:
    """Return the cause if, in each (actual, expected) pair, only the later digits differ."""
    errors, is_float32 = [], True
    for value, expected_value in pairs:
        actual, expected = to_float_array(value), to_float_array(expected_value)
        if actual is None or expected is None or actual.shape != expected.shape:
            return ""
        errors.append(np.abs(actual - expected).max() / np.abs(expected).max())
        is_float32 = is_float32 and np.array_equal(actual, actual.astype(np.float32))
    if not 0 < (error := np.max(errors)) < MAX_APPROXIMATION_ERROR:
        return ""
    if is_float32:
        return _("Your result is a `float32`, which keeps about 7 digits. Compute in `float64`.")
    message = _(
        "Your result is right to about {count} digits, and 9 are needed. Finite differences, "
        "rounding and `float32` all lose digits: use the exact formula."
    )
    return message.format(count=int(-np.log10(error)))


def describe_fixed_size(calls: Sequence[tuple[Mapping[str, Any], bool]]) -> str:
    """Return the cause if the (arguments, passed) calls pass for exactly one size of an array."""
    # One passing call would single out a size by chance.
    if sum(passed for _arguments, passed in calls) < 2:
        return ""
    for dimension_count, template in FIXED_SIZE_MESSAGES.items():
        for name in calls[0][0]:
            if all(np.ndim(arguments[name]) == dimension_count for arguments, _passed in calls):
                sizes = [(np.shape(arguments[name])[-1], passed) for arguments, passed in calls]
                passing = {size for size, passed in sizes if passed}
                if len(passing) == 1 and all(passed == (size in passing) for size, passed in sizes):
                    return _(template).format(name=format_code_span(name), count=passing.pop())
    return ""
