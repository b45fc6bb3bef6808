"""Distinguish a derivation with an early slip from the derivation of another problem.

Both are false near the start and valid afterwards. Only the first uses the question's own data.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation.interpretations import verify_text
from descent_grader.formulas.derivation.layout import convert_derivation
from descent_grader.formulas.derivation.parser import Formula
from descent_grader.formulas.derivation.result_forms import compute_key
from descent_grader.formulas.derivation.specification import DerivationSpec
from descent_grader.formulas.derivation.steps import ClaimChecker, Step, StepStatus
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.latex import format_latex
from descent_grader.formulas.numeric.scalars import use_working_precision
from descent_grader.formulas.tree import walk_tree

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_COMMON_NUMBERS = {"0", "1", "2"}
"""They occur in the working of any problem."""
_MIN_IDENTIFYING_NUMBER_COUNT = 3
"""A result with fewer is often within one number of another problem's result."""


def uses_question_data(derivation: object, spec: DerivationSpec) -> bool:
    """Return False if `derivation`, which must be readable, is about other data than `spec`."""
    verifier = verify_text(convert_derivation(derivation), spec)
    slips = [step for step in verifier.get_steps(StepStatus.FALSE) if _is_concrete(step.claimed)]
    if not slips:
        return True
    assert verifier.goal
    first_slip, last = slips[0], verifier.steps[-1].claimed
    is_goal_distinctive = (
        len(_find_numbers(verifier.goal) - _COMMON_NUMBERS) >= _MIN_IDENTIFYING_NUMBER_COUNT
    )
    with use_working_precision():
        return (
            any(_applies_data(verifier, step) for step in verifier.steps)
            or _has_only_question_numbers(first_slip.claimed, spec)
            or _has_one_wrong_number(verifier, first_slip.given, first_slip.claimed)
            or (is_goal_distinctive and _has_one_wrong_number(verifier, verifier.goal, last))
        )


def _has_definitions(formula: Formula) -> bool:
    return any(
        isinstance(node, nodes.Let | nodes.Definition | nodes.Derivative)
        for node in walk_tree(formula.node)
    )


def _find_numbers(formula: Formula) -> set[str]:
    return set(_NUMBER.findall(format_latex(formula.syntax)))


def _is_concrete(formula: Formula) -> bool:
    """Return True if `formula` has numbers that could identify a problem."""
    return bool(_find_numbers(formula) - _COMMON_NUMBERS)


def _count_question_numbers(spec: DerivationSpec) -> list[Counter[str]]:
    """Count the numbers in each formula of the question and its reference derivation."""
    texts = [*spec.assume, spec.start, *spec.milestones, spec.goal]
    return [Counter(_NUMBER.findall(text)) for text in texts]


def _applies_data(verifier: Verifier, step: Step) -> bool:
    """Return True if `step` correctly substitutes the question's data, or transforms its start."""
    assert verifier.start
    claimed = step.claimed
    if (
        step.status is not StepStatus.TRUE
        or not _is_concrete(claimed)
        or _has_definitions(claimed)
        or compute_key(claimed.node) == compute_key(verifier.start.node)
    ):
        return False
    if not isinstance(claimed.node, nodes.Predicate):
        if step.sign == "=" and _has_definitions(step.given):
            return True
        first_slip = verifier.get_steps(StepStatus.FALSE)[0]
        return step.is_anchored and verifier.steps.index(step) < verifier.steps.index(first_slip)
    return verifier.spec.is_logical and verifier.checker.is_related(verifier.start, "<=>", claimed)


def _has_only_question_numbers(formula: Formula, spec: DerivationSpec) -> bool:
    """Return True if `formula` is wrong only in its signs, its brackets or an omitted term."""
    counts = Counter(_NUMBER.findall(format_latex(formula.syntax)))
    return any(counts <= each for each in _count_question_numbers(spec))


def _has_one_wrong_number(verifier: Verifier, expected: Formula, formula: Formula) -> bool:
    """Return True if correcting one number makes `formula` equivalent to `expected`."""
    is_predicate = isinstance(formula.node, nodes.Predicate)
    if verifier.spec.is_logical:
        assert verifier.start
        expected = verifier.start
    if is_predicate != verifier.spec.is_logical:
        return False
    checker = ClaimChecker(verifier.context)
    for text in _generate_corrections(formula, verifier.spec):
        if checker.is_exhausted:
            break
        with suppress(ParseError, ValueError):
            corrected = verifier.bind_text(text)
            if corrected and checker.is_related(
                expected, "<=>" if is_predicate else "=", corrected
            ):
                return True
    return False


def _generate_corrections(formula: Formula, spec: DerivationSpec) -> Iterator[str]:
    """Yield `formula` with one number replaced by one of the question's."""
    question_numbers = _COMMON_NUMBERS.union(*_count_question_numbers(spec))
    unknown_numbers = _find_numbers(formula) - question_numbers
    if len(unknown_numbers) > 1:
        return
    text = format_latex(formula.syntax)
    for match in _NUMBER.finditer(text):
        if not unknown_numbers or match[0] in unknown_numbers:
            for number in sorted(question_numbers - {match[0]}):
                yield text[: match.start()] + number + text[match.end() :]
