"""Compare an answer with a reference."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from course_lib.language import N_, _
from descent_grader.formulas import messages, value_formatting
from descent_grader.formulas.claims import judge_claim
from descent_grader.formulas.equivalence.budget import MAX_OPERATIONS
from descent_grader.formulas.equivalence.judgement import Claim
from descent_grader.formulas.errors import (
    EVALUATION_ERRORS,
    DomainError,
    IndeterminateValueError,
    MissingElementError,
    ParseError,
    ShapeError,
)
from descent_grader.formulas.form_constraints import Form, find_form_violation, get_operations
from descent_grader.formulas.latex import format_latex
from descent_grader.formulas.nodes import TRUE, ClosedForm, Node, Symbol
from descent_grader.formulas.numeric.evaluator import compile_expression
from descent_grader.formulas.numeric.matrices import Identity, get_shape, require_scalar
from descent_grader.formulas.numeric.points import Point
from descent_grader.formulas.numeric.scalars import convert_to_python, use_working_precision
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.parser import get_names, parse_formula
from descent_grader.formulas.parsing.preprocessing import convert_to_text, join_lines
from descent_grader.formulas.parsing.syntax import Syntax, get_items, get_signs, get_symbol_name
from descent_grader.formulas.semantics.answer_extraction import (
    AmbiguousAnswerError,
    AnswerTypeError,
    extract_predicate,
    extract_values,
    reject_prose,
    strip_decorations,
)
from descent_grader.formulas.semantics.assumptions import build_context
from descent_grader.formulas.semantics.predicates import is_condition, is_set
from descent_grader.formulas.semantics.question import Question, build_question
from descent_grader.formulas.tree import find_nodes, walk_tree
from descent_grader.verdict import Verdict

type QuestionKey = tuple[str, tuple[str, ...], str | None]
"""The arguments of `build_question`."""


@dataclass(frozen=True)
class ParsedAnswer:
    question: Question
    nodes: tuple[Node, ...]
    """One predicate, or the expressions that the answer equates with the value."""
    side_condition: Node = TRUE

    def depends_on(self, name: str) -> bool:
        """Return True if the question's reference has the free symbol `name`."""
        return name in self.question.reference.free_symbols

    def evaluate_at(self, values: Mapping[str, object]) -> float | None:
        """Return the answer's value, or None if it is not a scalar at `values`."""
        context = self.question.context

        def bind_text(text: str) -> Node:
            return context.bind(parse_formula(text, context.declared_names))

        with use_working_precision():
            point = {
                symbol.name: compile_expression(bind_text(convert_to_text(value)))({})
                for name, value in values.items()
                if isinstance(symbol := bind_text(name), Symbol)
            }
            try:
                value = compile_expression(self.nodes[-1])(point)
                return float(convert_to_python(require_scalar(value)))
            except (*EVALUATION_ERRORS, KeyError, OverflowError):
                return None

    def is_equivalent_to(self, text: str) -> bool:
        """Return True if the answer equals `text`, another answer to the same question."""
        question, line = self.question, join_lines(text)
        raw = parse_formula(line, question.context.declared_names)
        expected, actual = _bind_answer(raw, line, question).nodes[-1], self.nodes[-1]
        claim = _make_claim(question, expected, actual)
        return expected == actual or judge_claim(question.context, claim).holds

    def find_form_violation(self, forms: Form | Iterable[Form] | None) -> str | None:
        result = self.nodes[-1]
        if "diff" in get_operations(result) - get_operations(self.question.reference):
            return _("Work out each derivative and each named function.")
        if find_nodes(ClosedForm, result) and not find_nodes(ClosedForm, self.question.reference):
            return _("Work out each limit, series and integral.")
        return find_form_violation(forms, result)


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    answer: ParsedAnswer | None = None
    is_ambiguous: bool = False
    """Whether the verdict is "undecided" because another parse is right: 1/(2m) for `1/2m`."""


def _make_claim(question: Question, expected: Node, actual: Node) -> Claim:
    return Claim(expected, "<=>" if question.is_predicate else "=", actual, question.unknowns)


def convert_assumptions(assume: Iterable[str] | str) -> tuple[str, ...]:
    return (assume,) if isinstance(assume, str) else tuple(map(convert_to_text, assume))


def compare(
    answer: object, reference: object, assume: Iterable[str] = (), unknown: str | None = None
) -> Verdict:
    """Judge whether `answer` is the same value, or the same condition, as `reference`.

    An error in `answer` gives a verdict. An error in `reference` or `assume` raises ValueError.
    """
    return compare_answer(answer, reference, assume, unknown).verdict


def compare_answer(
    answer: object, reference: object, assume: Iterable[str], unknown: str | None
) -> Comparison:
    """Do what `compare` does, and also return the parsed answer."""
    key = (convert_to_text(reference), convert_assumptions(assume), unknown)
    text = ""
    with use_working_precision():
        question = build_question(*key)
        names = question.context.declared_names
        try:
            text = join_lines(convert_to_text(answer))
            if not text:
                return Comparison(Verdict("unanswered"))
            try:
                raw = parse_formula(text, names)
                comparison = _judge_answer(raw, text, key)
            except ParseError:
                if (stripped := strip_decorations(text, question.is_predicate)) == text:
                    raise
                text = stripped
                raw = parse_formula(text, names)
                comparison = _judge_answer(raw, text, key)
            if comparison.verdict.status == "wrong":
                comparison = _retry_loosely(comparison, raw, text, key)
        except ParseError as error:
            return Comparison(messages.report_parse_error(error, text))
    verdict = messages.restore_spelling(comparison.verdict, [key[0], *key[1]])
    return replace(comparison, verdict=replace(verdict, read_as=format_latex(raw)))


def _retry_loosely(refuted: Comparison, raw: Syntax, text: str, key: QuestionKey) -> Comparison:
    """Judge the other parse of a refuted answer, in which 1/2m is 1/(2m)."""
    if re.fullmatch(r"[^][(){},]*\d,\d+", text):
        with suppress(ParseError):
            names = build_question(*key).context.declared_names
            decimal = parse_formula(text.replace(",", "."), names)
            if _judge_answer(decimal, text, key).verdict.status == "right":
                message = _("Is this a decimal comma? Write a point, as in `0.5`.")
                return Comparison(Verdict("undecided", message), refuted.answer, is_ambiguous=True)
    if not any(isinstance(node, ast.Divide | ast.Power | ast.Call) for node in walk_tree(raw)):
        return refuted
    try:
        loose = parse_formula(text, build_question(*key).context.declared_names, loosely=True)
        if loose != raw and _judge_answer(loose, text, key).verdict.status == "right":
            verdict = Verdict("undecided", messages.describe_ambiguity())
            return Comparison(verdict, refuted.answer, is_ambiguous=True)
    except ParseError:
        return refuted
    message = f"{refuted.verdict.message} {messages.describe_loose_denominator(raw, loose)}"
    return replace(refuted, verdict=replace(refuted.verdict, message=message.strip()))


def _judge_answer(raw: Syntax, text: str, key: QuestionKey) -> Comparison:
    try:
        answer = _bind_answer(raw, text, _select_question(raw, key))
    except AnswerTypeError:
        message = _("The question asks for a value, not a condition or a set.")
        return Comparison(Verdict("wrong", message))
    except AmbiguousAnswerError:
        message = _("Give the entries in the order that the question uses.")
        return Comparison(Verdict("undecided", message))
    question, judgements = answer.question, []
    for node in answer.nodes:
        claim = _make_claim(question, question.reference, node)
        judgement = judge_claim(question.context, claim, MAX_OPERATIONS // len(answer.nodes))
        if judgement.counterexample is not None:
            return Comparison(
                _report_counterexample(question, node, judgement.counterexample), answer
            )
        judgements.append(judgement)
    if answer.side_condition is not TRUE:
        judgements.append(judge_claim(question.context, Claim(TRUE, "=>", answer.side_condition)))
    if not all(judgement.holds for judgement in judgements):
        return Comparison(Verdict("undecided", messages.describe_undecided()), answer)
    return Comparison(Verdict("right", proved=all(x.is_proved for x in judgements)), answer)


def _select_question(raw: Syntax, key: QuestionKey) -> Question:
    """If the question names no `unknown`, infer it from the answer `raw`."""
    reference, assume, unknown = key
    question = build_question(*key)
    if unknown is not None:
        return question
    is_solved = set(get_signs(raw)) == {"="} and not is_set(raw.children[-1])
    if question.label and (name := get_symbol_name(question.label)) and name.isidentifier():
        is_constraint = is_condition(raw) and not (is_solved and get_symbol_name(raw.children[0]))
        if is_set(raw) or (is_constraint and name in get_names(raw)):
            return build_question(reference, assume, name)
    is_interval = len(get_items(question.raw)) == 2 and not (isinstance(raw, ast.List) or is_solved)
    if (
        is_condition(raw)
        and not is_condition(question.raw)
        and (question.is_predicate or is_interval)
    ):
        known = build_context(assume, (reference,)).scope.names | {"R", "Z", "e", "pi"}
        written = {get_symbol_name(node) or "" for node in walk_tree(raw, skip=ast.Subscript)}
        new = sorted(name for name in written - known if name.isidentifier())
        if len(new) == 1 or (new and len(new) == len(question.unknowns)):
            unknown = new[0] if len(new) == 1 else f"({', '.join(new)})"
            return build_question(reference, assume, unknown)
    return question


def _bind_answer(raw: Syntax, text: str, question: Question) -> ParsedAnswer:
    context = question.context
    if question.is_predicate:
        reject_prose(raw, text, context.declared_names)
        if question.unknown is None and not is_condition(raw):
            raise ParseError(N_("The question asks for a condition, such as `0 < x < 1`."))
        return ParsedAnswer(question, (extract_predicate(raw, question),))
    side_condition: Node = TRUE
    match raw:
        case ast.Qualified((value, ast.Chain() as chain)) | ast.List((value, ast.Chain() as chain)):
            if "=" not in chain.signs:
                raw, side_condition = value, context.bind_predicate(chain)
    sides = extract_values(raw, question)
    for side in sides:
        reject_prose(side, text, context.declared_names)
    return ParsedAnswer(question, tuple(map(context.bind, sides)), side_condition)


def _report_counterexample(question: Question, answer: Node, point: Point) -> Verdict:
    try:
        compile_expression(question.reference)(point)
    except ShapeError:
        raise ValueError("the shapes in the reference do not fit: declare its arrays") from None
    except EVALUATION_ERRORS:
        pass
    values = value_formatting.select_shown_values(point, [question.reference, answer])
    try:
        sentence = _describe_difference(question, answer, point)
    except ShapeError as error:
        sentence = messages.describe_shape_error(error)
    except DomainError, MissingElementError, IndeterminateValueError:
        sentence = _("your formula has no value.")
    note = messages.describe_stray_symbol(answer, question.reference, question.context.scope.names)
    message = f"{note} {messages.prefix_values(values, sentence)}".strip()
    return Verdict("wrong", message, counterexample=value_formatting.export_counterexample(values))


def _describe_difference(question: Question, answer: Node, point: Point) -> str:
    actual = compile_expression(answer)(point)
    if question.is_predicate:
        if actual:
            return _("your answer holds, but it should not.")
        return _("your answer does not hold, but it should.")
    expected = compile_expression(question.reference)(point)
    message = _("your formula gives {found}, but it should give {expected}.")
    if messages.have_different_shapes(actual, expected) and type(actual) is not Identity:
        actual_shape, expected_shape = (
            messages.describe_shape(get_shape(x)) for x in (actual, expected)
        )
        return message.format(found=actual_shape, expected=expected_shape)
    actual_latex, expected_latex = value_formatting.format_value_pair(actual, expected)
    if not question.reference.free_symbols:  # the expected value would reveal the answer
        return _("your formula gives ${found}$, which is not the value.").format(found=actual_latex)
    return message.format(found=f"${actual_latex}$", expected=f"${expected_latex}$")
