"""Evaluate an expression that has no symbols."""

from typing import Any

from course_lib.language import N_, _
from descent_grader.formulas import messages, value_formatting
from descent_grader.formulas.equivalence.budget import estimate_cost
from descent_grader.formulas.errors import EVALUATION_ERRORS, IndeterminateValueError, ParseError
from descent_grader.formulas.nodes import ZERO
from descent_grader.formulas.numeric.evaluator import compile_expression
from descent_grader.formulas.numeric.scalars import use_working_precision
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.preprocessing import convert_to_text, join_lines
from descent_grader.formulas.semantics.answer_extraction import (
    AmbiguousAnswerError,
    AnswerTypeError,
    extract_values,
)
from descent_grader.formulas.semantics.assumptions import build_context
from descent_grader.formulas.semantics.question import Question
from descent_grader.verdict import format_code_span

_MAX_COST = 100_000


def value(text: object) -> Any:
    """Return the value of `text`: a Fraction, a float if it is irrational, or lists of them."""
    context, line = build_context((), ()), ""
    try:
        line = join_lines(convert_to_text(text))
        raw = parse_formula(line, context.declared_names)
        sides = extract_values(raw, Question(context, raw, ZERO))
        if len(sides) > 1:
            raise AnswerTypeError
        node = context.bind(sides[0])
        if node.free_symbols:
            message = N_("A number is needed, but this has {text}.")
            raise ParseError(message, text=format_code_span(node.free_symbols[0]))
        if estimate_cost(node) > _MAX_COST:
            raise IndeterminateValueError
        with use_working_precision():
            return _require_finite(value_formatting.export_value(compile_expression(node)({})))
    except ParseError as error:
        raise ValueError(messages.report_parse_error(error, line).message) from None
    except AnswerTypeError, AmbiguousAnswerError:
        raise ValueError(_("The question asks for a value, not a condition or a set.")) from None
    except (*EVALUATION_ERRORS, OverflowError):
        message = _("{text} has no value that can be worked out.")
        raise ValueError(message.format(text=format_code_span(line))) from None


def _require_finite(result: Any) -> Any:
    if isinstance(result, list):
        return list(map(_require_finite, result))
    if not abs(result) < 1e308:
        raise IndeterminateValueError
    return result
