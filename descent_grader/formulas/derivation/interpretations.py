"""Verify an answer, and try other interpretations of it if the first does not earn full marks.

Prose can give a formula a role that no connective shows. The benefit of that doubt goes to the
student only where the mathematics confirms it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.equation_solving import StatementVerifier
from descent_grader.formulas.derivation.parser import (
    Clause,
    parse_document,
)
from descent_grader.formulas.derivation.scoring import compute_score
from descent_grader.formulas.derivation.specification import DerivationSpec
from descent_grader.formulas.derivation.steps import ClaimChecker, Step, StepStatus
from descent_grader.formulas.derivation.value_chains import ValueVerifier
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.numeric.scalars import use_working_precision
from descent_grader.formulas.parsing.syntax import get_symbol_name

MAX_CLAUSES = 200
_MAX_REINTERPRETATIONS = 3
_OPERATOR = r"[-−–+=<>≤≥]|\\[lg]eq?"


@dataclass(frozen=True)
class Interpretation:
    text: str
    spec: DerivationSpec
    remarks: frozenset[int] = frozenset()
    """The indices of the segments to read as remarks."""

    def with_remark(self, clause: Clause) -> Interpretation:
        return replace(self, remarks=self.remarks | {clause.segment_index})


def verify_text(text: str, spec: DerivationSpec) -> Verifier:
    """Return the verifier of the interpretation of `text` that the mathematics supports best."""
    current = Interpretation(text, spec)
    with use_working_precision():
        verifier = _verify_interpretation(current, ClaimChecker.operations_left)
        for _round in range(_MAX_REINTERPRETATIONS if spec.goal else 0):
            if _is_right(verifier):
                break
            for candidate in _list_interpretations(current, verifier):
                other = _verify_interpretation(candidate, verifier.checker.operations_left)
                if _is_better(other, verifier, candidate.remarks != current.remarks):
                    current, verifier = candidate, other
                    break
            else:
                break
        if spec.goal and (step := _find_doubtful_step(verifier)):
            budget = verifier.checker.operations_left
            if _is_right(_verify_interpretation(current.with_remark(step.clause), budget)):
                step.status = StepStatus.UNDECIDED
    return verifier


def _list_problem_lines(verifier: Verifier) -> list[int]:
    clauses = [step.clause for step in verifier.steps if step.is_problem]
    return sorted(each.line_number for each in (*clauses, *verifier.document.unreadable_clauses))


def _is_right(verifier: Verifier) -> bool:
    return not _list_problem_lines(verifier) and compute_score(verifier).credit == 1


def _is_better(new: Verifier, old: Verifier, has_new_remark: bool) -> bool:
    """Dropping a formula must not hide the only slip of an answer that is still incomplete."""
    if new.checker.is_exhausted:
        return False
    new_lines, old_lines = _list_problem_lines(new), _list_problem_lines(old)
    is_improved = len(new_lines) < len(old_lines) or (
        len(new_lines) == len(old_lines) and new_lines[:1] > old_lines[:1]
    )
    is_safe = bool(new_lines or new.result) or not has_new_remark
    return _is_right(new) or (is_improved and is_safe)


def _verify_interpretation(interpretation: Interpretation, operations_left: int) -> Verifier:
    spec = interpretation.spec
    document = parse_document(interpretation.text, spec, interpretation.remarks)
    verifier = (StatementVerifier if spec.is_logical else ValueVerifier)(document, spec)
    verifier.checker.operations_left = operations_left
    if len(verifier.clauses) > MAX_CLAUSES:
        verifier.checker.operations_left = 0
        del verifier.clauses[MAX_CLAUSES:]
    verifier.verify()
    # Next to an unreadable formula, a false one may be a fragment of something else.
    unreadable_lines = {clause.line_number for clause in verifier.document.unreadable_clauses}
    for step in verifier.get_steps(StepStatus.FALSE):
        if step.line_number in unreadable_lines or verifier.find_undefined_symbols(step):
            step.status = StepStatus.UNDECIDED
    return verifier


def _list_interpretations(current: Interpretation, verifier: Verifier) -> Iterator[Interpretation]:
    """Yield the interpretations that could resolve the first problem that `verifier` found."""
    problems = [step for step in verifier.steps if step.is_problem]
    specs = (_release_defined_name(clause, verifier) for clause in verifier.clauses[:12])
    if problems and (spec := next(filter(None, specs), None)):
        yield replace(current, spec=spec)
    if current.spec.is_proof and (text := _substitute_sides(current.text, current.spec)):
        yield replace(current, text=text, remarks=frozenset())
    clauses = [step.clause for step in problems[:1] if _is_hypothetical(step, verifier)]
    clauses += [each for each in verifier.document.unreadable_clauses[:1] if _is_embedded(each)]
    for clause in clauses:
        yield current.with_remark(clause)


def _find_doubtful_step(verifier: Verifier) -> Step | None:
    """Return the only false step, if it stands in a sentence that may not assert it."""
    slips = verifier.get_steps(StepStatus.FALSE)
    is_doubtful = (
        len(slips) == 1 and _is_embedded(slips[0].clause) and _is_dead_end(slips[0], verifier)
    )
    return slips[0] if is_doubtful else None


def _release_defined_name(clause: Clause, verifier: Verifier) -> DerivationSpec | None:
    """Return the question without its meaning for a name that `clause` defines differently."""
    name = get_symbol_name(clause.sides[0].syntax) if clause.signs[:1] == ("=",) else None
    spec = verifier.spec
    is_defining = name in spec.context.sizes or connectives.DEFINITION.search(clause.row_prose)
    if (
        name
        and is_defining
        and not verifier.checker.is_related(clause.sides[0], "=", clause.sides[1])
    ):
        return spec.release_name(name)
    return None


def _substitute_sides(text: str, spec: DerivationSpec) -> str | None:
    """Return `text` with the sides of the goal in place of words such as "RHS" in formulas."""
    substituted = text
    for words, side in ((connectives.LEFT_SIDE, spec.start), (connectives.RIGHT_SIDE, spec.goal)):
        noun = rf"(?:\\(?:text|mathrm)\{{ ?{words.pattern} ?\}}|(?:the )?{words.pattern})"
        pattern = rf"{noun}(?=[\s$]*(?:{_OPERATOR}))|((?:{_OPERATOR})[\s$]*){noun}"
        substituted = re.sub(
            pattern,
            lambda match, side=side: f"{match[1] or ''} ({side}) ",  # type: ignore[misc]
            substituted,
            count=12,
            flags=words.flags,
        )
    return substituted if substituted != text else None


def _is_embedded(clause: Clause) -> bool:
    """Return True if `clause` stands inside a sentence whose words do not assert it."""
    return (
        any(map(str.isalpha, clause.row_prose))
        and not (clause.arrow or clause.is_remark)
        and not connectives.ASSERTION.search(clause.row_prose)
    )


def _list_later_steps(step: Step, verifier: Verifier) -> list[Step]:
    later = verifier.steps[verifier.steps.index(step) + 1 :]
    return [each for each in later if each.clause is not step.clause]


def _has_unknown(step: Step, verifier: Verifier) -> bool:
    sides = step.claimed, *step.clause.sides
    return any(verifier.spec.unknown in side.node.free_symbols for side in sides)


def _is_dead_end(step: Step, verifier: Verifier) -> bool:
    """Return True if the answer builds nothing on the false `step`, and does not end with it."""
    later = _list_later_steps(step, verifier)
    following = next((x for x in later if x.clause.sentence != step.clause.sentence), None)
    is_carried = following and following.status in (StepStatus.FOLLOW_THROUGH, StepStatus.FALSE)
    is_last_word = _has_unknown(step, verifier) and not any(
        each.status is StepStatus.TRUE and _has_unknown(each, verifier) for each in later
    )
    return not (step.is_anchored or is_carried or is_last_word)


def _is_special_case(step: Step, verifier: Verifier) -> bool:
    """Return True if the sentence of `step` gives a parameter a value, as "with c = 1/2" does."""
    return any(
        each.sentence == step.clause.sentence
        and each.segment_index <= step.clause.segment_index
        and each.signs == ("=",)
        and verifier.spec.unknown not in each.sides[0].node.free_symbols
        and (isinstance(each.sides[0].node, nodes.Symbol) or not each.sides[1].node.free_symbols)
        and not verifier.checker.is_related(each.sides[0], "=", each.sides[1])
        for each in verifier.clauses
    )


def _is_hypothetical(step: Step, verifier: Verifier) -> bool:
    """Return True if the words around the false `step` show that the answer only considers it."""
    clause, document = step.clause, verifier.document
    if clause.is_remark or clause.segment.row_index not in document.rows_with_prose:
        return False
    is_after_result = verifier.result and verifier.result.line_number < step.line_number
    is_comment = clause.row_prose and not connectives.INFERENCE.match(clause.row_prose)
    if is_after_result and is_comment and not step.is_anchored and _is_special_case(step, verifier):
        return True
    is_denied = (
        _has_unknown(step, verifier) or not verifier.spec.unknown
    ) and connectives.REFUTATION.search(document.get_adjacent_prose(clause))
    is_overruled = _has_unknown(step, verifier) and any(
        each.line_number == step.line_number and each.status is StepStatus.TRUE
        for each in _list_later_steps(step, verifier)
        if each.sign == "=>"
    )
    return _is_dead_end(step, verifier) and bool(
        is_overruled
        or connectives.OUTCOME.match(clause.prose_after)
        or connectives.SUBJUNCTIVE.search(clause.row_prose)
        or (_is_embedded(clause) and verifier.find_undefined_symbols(step))
        or (is_denied and _is_embedded(clause))
    )
