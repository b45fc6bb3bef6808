"""Messages about the steps of a derivation, and its read-back."""

import re
from collections.abc import Container
from itertools import groupby

from course_lib.language import _
from descent_grader.formulas import messages, nodes, value_formatting
from descent_grader.formulas.derivation.error_classification import classify_error
from descent_grader.formulas.derivation.parser import Clause, Document, Formula
from descent_grader.formulas.derivation.prose import Kind, Segment
from descent_grader.formulas.derivation.steps import ClaimChecker, Step, StepStatus
from descent_grader.formulas.errors import EVALUATION_ERRORS, ShapeError
from descent_grader.formulas.latex import SIGNS, format_latex, format_name
from descent_grader.formulas.numeric.evaluator import compile_expression, compile_predicate
from descent_grader.formulas.numeric.matrices import get_shape
from descent_grader.formulas.numeric.points import Point
from descent_grader.verdict import Verdict


def report_false_step(step: Step, checker: ClaimChecker, worded: Container[str] = ()) -> Verdict:
    """Return the verdict on `step`. The caller has its own text for the mistakes in `worded`."""
    given, claimed, point = step.given, step.claimed, step.judgement.counterexample or {}
    values = value_formatting.select_shown_values(point, [given.node, claimed.node])
    if given.node == nodes.TRUE or given.line_number == step.line_number:
        heading = _("A step within line {line} is false.")
    elif given.line_number == 0:
        heading = _("Line {line} does not follow from the start of the question.")
    else:
        heading = _("Line {line} does not follow from line {before}.")
    mistake, advice = classify_error(
        given.node, step.sign, claimed.node, point, checker.judge_nodes
    )
    sentences = [
        heading.format(line=step.line_number, before=given.line_number),
        messages.describe_stray_symbol(claimed.node, given.node, checker.context.scope.names),
        messages.prefix_values(values, _describe_counterexample(step, point)),
        "" if mistake in worded or not advice else _(advice),
        messages.describe_loose_denominator(claimed.node, (*claimed.alternatives, claimed)[0].node),
    ]
    return Verdict(
        "wrong",
        " ".join(filter(None, sentences)),
        mistake=mistake,
        line=step.line_number,
        counterexample=value_formatting.export_counterexample(values),
    )


def _describe_counterexample(step: Step, point: Point) -> str:
    given, claimed = step.given.node, step.claimed.node
    try:
        if isinstance(claimed, nodes.Predicate):
            if not compile_predicate(given)(point):
                return _("the earlier statement is false and this one is true.")
            for side in claimed.children if isinstance(claimed, nodes.Relation) else ():
                compile_expression(side)(point)  # A relation is also false without a value.
            if given == nodes.TRUE:
                return _("this statement is false.")
            return _("the earlier statement is true and this one is false.")
        left, right = compile_expression(given)(point), compile_expression(claimed)(point)
    except ShapeError as error:
        return messages.describe_shape_error(error)
    except EVALUATION_ERRORS:
        return _("this line has no value.")
    if step.sign == "=" and bool(get_shape(left)) != bool(get_shape(right)):
        return _("one side is a number and the other is not. A vector's square is `||v||^2`.")
    claim = f" {SIGNS[step.sign]} ".join(value_formatting.format_value_pair(left, right))
    return _("the step says ${claim}$.").format(claim=claim)


def describe_false_remark(step: Step) -> str:
    claimed = format_latex(step.claimed.syntax)
    if not isinstance(step.claimed.node, nodes.Predicate):
        claimed = f"{format_latex(step.given.syntax)} {SIGNS[step.sign]} {claimed}"
    message = _("The remark ${formula}$ in line {line} does not hold. It costs no marks.")
    return message.format(formula=claimed, line=step.line_number)


def describe_undecided_step(step: Step, undefined_symbols: list[str]) -> str:
    if undefined_symbols:
        return _(
            "Line {line} uses ${name}$, which the question does not have. Define it with an "
            "equation. If you hand it in as it is, a person will mark it."
        ).format(line=step.line_number, name=format_name(undefined_symbols[0]))
    if step.judgement.outcome == "false":
        return _(
            "A formula in line {line} is false if it is meant as a claim. If you hand it in as it "
            "is, a person will mark it."
        ).format(line=step.line_number)
    return _("Line {line}. {problem}").format(
        line=step.line_number, problem=messages.describe_undecided()
    )


def describe_certainty(steps: list[Step]) -> str:
    """Return a sentence that says which of the true `steps` were only sampled."""
    lines = sorted(
        {s.line_number for s in steps if s.status is StepStatus.TRUE and not s.judgement.is_proved}
    )
    if not lines:
        return _("Every step was proved.")
    message = _("Tested on sample values, not proved: line {lines}.")
    return message.format(lines=_(", ").join(map(str, lines)))


def format_document(document: Document, readings: dict[Formula, Formula]) -> str:
    """Return the answer as LaTeX, a row for each row, with its remarks in gray."""
    rows = []
    for _row_index, row in groupby(enumerate(document.segments), lambda pair: pair[1].row_index):
        cells = [
            _format_segment(segment, document.clauses.get(index), readings)
            for index, segment in row
        ]
        rows.append("& " + r"\ ".join(filter(None, cells)))
    return r"\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}"


def _format_segment(
    segment: Segment, clause: Clause | None, readings: dict[Formula, Formula]
) -> str:
    if segment.kind is Kind.ARROW:
        return SIGNS[segment.text]
    if not clause or clause.error:
        # Only characters with no meaning in LaTeX, Markdown or HTML are shown.
        text = " ".join(re.sub(r"[^\w .,;:?!()'/+=。、-]|_", " ", segment.text).split())
        color = "red" if clause and not clause.is_remark else "gray"
        return rf"{{\color{{{color}}}\text{{{text}}}}}" if text else ""
    if clause.statement and (clause.statement in readings or not clause.sides):
        latex = format_latex(readings.get(clause.statement, clause.statement).syntax)
    else:
        links = zip((clause.leading_sign, *clause.signs), clause.sides, strict=True)
        latex = " ".join(
            f"{SIGNS.get(sign, '')} {format_latex(readings.get(side, side).syntax)}".strip()
            for sign, side in links
        )
    return rf"{{\color{{gray}}{latex}}}" if clause.is_remark else latex
