"""Infer the question that a derivation answers, when `follow` is given none."""

import re
from contextlib import suppress
from dataclasses import replace

from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.parser import (
    Clause,
    build_clauses,
    split_text,
)
from descent_grader.formulas.derivation.prose import Kind
from descent_grader.formulas.derivation.specification import DerivationSpec, split_leading_sign
from descent_grader.formulas.semantics.predicates import is_condition

_ARRAY_NOTATION = re.compile(r"_\{?\(?[ij]|[ᵢⱼᵀ]|[.^]\{?(T\b|\\top|\\mathsf)")

_DEFINING_WORD = re.compile(
    r"(?:\b(?:let|put|set|write|define|where)|[令记设]|其中)\s*$", re.IGNORECASE
)

_LABEL = re.compile(r"[^\s=<>≤≥({|+/-]+\s*:?=(?!>)")


def infer_spec(text: str, assume: tuple[str, ...]) -> DerivationSpec:
    """Return the question that `text` implies: its first statement is the hypothesis."""
    spec = DerivationSpec(assume)
    segments = split_text(text, spec.context)
    clauses = []
    for clause in build_clauses(segments).values():
        formula = clause.segment.text
        if _DEFINING_WORD.search(clause.row_prose) and _LABEL.match(formula):
            with suppress(ValueError):
                spec = _check_spec(DerivationSpec((*spec.assume, formula)))
        elif not clause.is_remark and (clause.starts_row or re.search("[=<>≤≥]", formula)):
            clauses.append(clause)
    texts = [split_leading_sign(clause.segment.text)[1] for clause in clauses]
    with suppress(ValueError, IndexError):
        # Without a later statement, the parts of the first row are claims and not a hypothesis.
        while len(clauses) > 2 and (word := _find_joining_word(clauses[0], clauses[1])):
            texts[:2] = [f"{texts[0]} {word} {texts[1]}"]
            del clauses[1]
        has_arrow = any(segment.kind is Kind.ARROW and not segment.is_aside for segment in segments)
        has_second_statement = (
            len(clauses) > 1
            and not clauses[1].leading_sign
            and is_condition(spec.parse_text(texts[1]))
        )
        is_logical = is_condition(spec.parse_text(texts[0])) and (has_arrow or has_second_statement)
        if not is_logical and (label := _LABEL.match(texts[0])):
            texts[0] = texts[0][label.end() :]
        # With no question to go by, any line may show that a name is an array.
        array_texts = tuple(filter(_ARRAY_NOTATION.search, texts[1:]))
        for others in (array_texts, ()):
            with suppress(ValueError):
                if is_logical:
                    return _check_spec(replace(spec, start=texts[0], milestones=others))
                return _check_spec(replace(spec, milestones=(texts[0], *others)))
    return spec


def _find_joining_word(first: Clause, second: Clause) -> str:
    """Return "and" or "or" if the two are parts of one statement on one row, and otherwise ""."""
    words = second.prose_before
    if second.sentence != first.sentence or second.arrow or second.leading_sign:
        return ""
    if connectives.DISJUNCTION.fullmatch(words):
        return "or"
    return "and" if words == "," or connectives.CONJUNCTION.fullmatch(words) else ""


def _check_spec(spec: DerivationSpec) -> DerivationSpec:
    """Return `spec`, or raise `ValueError` if its texts cannot be read."""
    if spec.context and spec.start:
        spec.context.bind_predicate(spec.parse_text(spec.start))
    return spec
