"""The entry points: judge a derivation, with or without a question, or only read it back."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from course_lib.language import N_, _
from descent_grader.formulas import messages, nodes
from descent_grader.formulas.comparison import convert_assumptions
from descent_grader.formulas.derivation import feedback
from descent_grader.formulas.derivation.implied_question import infer_spec
from descent_grader.formulas.derivation.interpretations import (
    MAX_CLAUSES,
    verify_text,
)
from descent_grader.formulas.derivation.layout import convert_derivation, number_lines
from descent_grader.formulas.derivation.parser import (
    Document,
    parse_syntax,
)
from descent_grader.formulas.derivation.result_forms import compute_key
from descent_grader.formulas.derivation.scoring import Score, compute_score
from descent_grader.formulas.derivation.specification import DerivationSpec, split_leading_sign
from descent_grader.formulas.derivation.steps import Step, StepStatus
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.latex import format_latex
from descent_grader.formulas.numeric.scalars import use_working_precision
from descent_grader.formulas.parsing.lexer import DeclaredNames
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.preprocessing import exceeds_total_length, split_numbered_lines
from descent_grader.verdict import Verdict


def judge_derivation(
    derivation: object,
    spec: DerivationSpec,
    mistakes: Mapping[str, str] = {},
    worded: Container[str] = (),
) -> Verdict:
    """Return the verdict on an answer to `spec`.

    `mistakes` are wrong derivations by code. The caller has its own text for those in `worded`.
    """
    text = _read_text(derivation)
    if isinstance(text, Verdict):
        return text
    with use_working_precision():
        verifier = verify_text(text, spec)
        verdict = _decide_verdict(verifier, compute_score(verifier), worded)
        if slips := verifier.get_steps(StepStatus.FALSE):
            verdict = replace(
                verdict, mistake=_match_mistake(verifier, slips[0], mistakes) or verdict.mistake
            )
    return verdict


def follow(derivation: object, assume: Iterable[str] = ()) -> Verdict:
    """Verify each step of `derivation`. `Verdict.line` is the first false line, if there is one."""
    assume = convert_assumptions(assume)
    text = _read_text(derivation)
    if isinstance(text, Verdict):
        return text
    with use_working_precision():
        verifier = verify_text(text, infer_spec(text, assume))
        steps = [
            step
            for step in verifier.steps
            if step.claimed.syntax != step.given.syntax or not verifier.start
        ]
        if not steps and not verifier.document.unreadable_clauses:
            error = ParseError(N_("A derivation needs a first line, and at least one step."))
            return messages.report_parse_error(error)
        score = Score(0 if verifier.get_steps(StepStatus.FALSE) else 1)
        verdict = _decide_verdict(verifier, score, ())
    return messages.restore_spelling(verdict, [text, *assume])


def read_back(answer: object) -> Verdict:
    """Return how a formula or a derivation is read: "undecided" or "unreadable"."""
    text = _read_text(answer)
    if isinstance(text, Verdict):
        return text
    document = parse_syntax(text)
    lines = split_numbered_lines(text)
    if len(lines) == 1 and not split_leading_sign(lines[0][1])[0]:
        try:
            return Verdict(
                "undecided", read_as=format_latex(parse_formula(lines[0][1], DeclaredNames()))
            )
        except ParseError as error:
            if not document.rows_with_prose:
                return messages.report_parse_error(error, lines[0][1])
    read_as = feedback.format_document(document, {})
    return _report_unreadable(document) or Verdict("undecided", read_as=read_as)


def _read_text(derivation: object) -> str | Verdict:
    """Return the text of `derivation`, or the verdict if it is empty or exceeds a limit."""
    try:
        text = convert_derivation(derivation)
        rows = number_lines(text)
    except ParseError as error:
        return messages.report_parse_error(error)
    if not text.strip(" \t\r\n.…"):
        return Verdict("unanswered")
    return (
        Verdict("undecided", messages.describe_undecided())
        if exceeds_total_length(list(rows))
        else text
    )


def _report_unreadable(document: Document) -> Verdict | None:
    for clause in document.unreadable_clauses:
        assert clause.error
        return messages.report_parse_error(clause.error, clause.segment.text, clause.line_number)
    if not any(clause.sides or clause.statement for clause in document.clauses.values()):
        return Verdict("unreadable", _("No formula was found. Write each step in symbols."))
    return None


def _decide_verdict(verifier: Verifier, score: Score, worded: Container[str]) -> Verdict:
    slips, doubts = map(verifier.get_steps, (StepStatus.FALSE, StepStatus.UNDECIDED))
    verdict = (
        feedback.report_false_step(slips[0], verifier.checker, worded)
        if slips
        else Verdict("wrong")
    )
    sentences = [verdict.message, score.message]
    if unreadable := _report_unreadable(verifier.document):
        # The credit of the other lines stays in `credit_fraction`, as a proposal for the marker.
        verdict = replace(verdict, status=unreadable.status, line=verdict.line or unreadable.line)
        sentences = [unreadable.message, sentences[0]]
    elif doubts:
        verdict = replace(verdict, status="undecided")
        names = verifier.find_undefined_symbols(doubts[0])
        sentences = [sentences[0], feedback.describe_undecided_step(doubts[0], names)]
    elif score.credit == 1 and len(verifier.document.clauses) <= MAX_CLAUSES:
        is_proved = all(step.judgement.is_proved for step in verifier.get_steps(StepStatus.TRUE))
        verdict = Verdict("right", proved=is_proved)
        sentences = [feedback.describe_certainty(verifier.steps)]
    elif verifier.checker.is_exhausted:
        verdict, sentences = (
            replace(verdict, status="undecided"),
            [sentences[0], messages.describe_undecided()],
        )
    elif score.needs_review:
        verdict = replace(verdict, status="undecided")
        sentences.append(_("If you hand it in as it is, a person will mark it."))
    elif score.credit:
        verdict = replace(verdict, status="partial")
    sentences += map(
        feedback.describe_false_remark, verifier.get_steps(StepStatus.FALSE_REMARK)[:2]
    )
    return replace(
        verdict,
        message=" ".join(filter(None, sentences)),
        credit_fraction=0 if verdict.status == "right" else score.credit,
        read_as=feedback.format_document(verifier.document, verifier.checker.readings),
    )


def _match_mistake(verifier: Verifier, slip: Step, mistakes: Mapping[str, str]) -> str | None:
    """Return the code of the one mistake whose first false formula equals that of `slip`."""
    codes = []
    for code, text in mistakes.items():
        known = _find_false_formula(text, verifier.spec)
        is_predicate = isinstance(slip.claimed.node, nodes.Predicate)
        if known and isinstance(known, nodes.Predicate) == is_predicate:
            judgement = verifier.checker.judge_nodes(
                known, "<=>" if is_predicate else "=", slip.claimed.node
            )
            is_impossible = is_predicate and not verifier.checker.is_satisfiable(known)
            if (
                compute_key(known) == compute_key(slip.claimed.node)
                if is_impossible
                else judgement.holds
            ):
                codes.append(code)
    return codes[0] if len(codes) == 1 else None


@lru_cache(maxsize=1024)
def _find_false_formula(text: str, spec: DerivationSpec) -> nodes.Node | None:
    slips = verify_text(text, spec).get_steps(StepStatus.FALSE)
    return slips[0].claimed.node if slips else None
