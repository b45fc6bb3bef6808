"""Parse the text of a derivation into clauses: formulas, with the role that prose gives them."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from course_lib.language import N_
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.definitions import (
    expand_labels,
    find_definitions,
)
from descent_grader.formulas.derivation.layout import split_rows
from descent_grader.formulas.derivation.notation import (
    list_other_readings,
    rewrite_index_ranges,
    rewrite_inner_products,
    rewrite_notation,
    rewrite_verbal_arguments,
    select_notation,
)
from descent_grader.formulas.derivation.prose import Kind, Segment, split_segments
from descent_grader.formulas.derivation.sequences import Sequences, expand_sequences, find_sequences
from descent_grader.formulas.derivation.specification import DerivationSpec, split_leading_sign
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.nodes import TRUE, Node
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.syntax import Syntax
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.semantics.predicates import is_condition, is_set
from descent_grader.verdict import format_code_span

VALUE_SIGNS = frozenset({"=", "<=", "<", ">=", ">"})
_RELATION = re.compile(r"[=<>≤≥≠⩽⩾∈]|\\(?:[lgn]eq?|[lg]t|in)(?:slant)?(?![A-Za-z])")
_TRAILING_RELATION = re.compile(rf"\s?(?!>$)(?:{_RELATION.pattern}){{1,2}}$")
_INDEX_RANGE = re.compile(r"(?:\d\s*(?:<=?|≤|\\leq?)\s*)?[ijk]\s*(?:=|∈|\\?in\b|<|≤|\\le)")
_NONZERO_REMARK = re.compile(r"(?:≠|!=|\\neq?) ?0$")
_OPERATION = re.compile(r"[×÷/*·|][^=<>≤≥]{0,16}")
_SENTENCE_END = re.compile(r"[;。?]|(?<!\.[A-Za-z])\.(?:\s|$)")


@dataclass(frozen=True)
class Formula:
    """A value or a statement of the answer. Line 0 is the question itself."""

    syntax: Syntax
    node: Node
    line_number: int
    alternatives: tuple[Formula, ...] = field(default=(), compare=False)
    """Its other readings, such as 1/(2m) for 1/2m."""


@dataclass(eq=False)
class Clause:
    """One run of mathematics: an expression, a chain of relations, or another statement."""

    segment: Segment
    segment_index: int
    sentence: tuple[int, int]
    prose_before: str
    """The prose since the previous clause, on any row."""
    row_prose: str
    """The part of `prose_before` on this row."""
    arrow: str
    starts_row: bool
    is_supposition: bool
    is_illustration: bool
    leading_sign: str = ""
    """Links the first side to an earlier formula."""
    sides: tuple[Formula, ...] = ()
    signs: tuple[str, ...] = ()
    statement: Formula | None = None
    """Set unless the clause is a bare expression, or starts with a sign."""
    error: ParseError | None = None
    prose_after: str = ""
    """The prose that directly follows on its row."""

    @property
    def line_number(self) -> int:
        return self.segment.line_number

    @property
    def is_remark(self) -> bool:
        """Whether it is commentary, which changes no score if it is false or unreadable."""
        is_fragment = connectives.POSSESSIVE.search(self.row_prose) and not self.leading_sign
        return self.segment.is_aside or self.is_illustration or bool(is_fragment)

    @property
    def is_expression(self) -> bool:
        return len(self.sides) == 1 and not self.leading_sign


@dataclass
class Document:
    segments: list[Segment]
    clauses: dict[int, Clause]
    """By the index of the segment."""
    context: AssumptionContext
    definitions: tuple[str, ...]

    @cached_property
    def rows_with_prose(self) -> set[int]:
        return {
            segment.row_index
            for segment in self.segments
            if segment.kind is Kind.PROSE
            and not segment.is_aside
            and any(map(str.isalpha, segment.text))
        }

    @cached_property
    def prose(self) -> str:
        return " ".join(segment.text for segment in self.segments if segment.kind is Kind.PROSE)

    def get_adjacent_prose(self, clause: Clause) -> str:
        """Return the prose of the row of `clause`, and of the next row if that has no formula."""
        row_index = clause.segment.row_index
        has_formula = any(each.segment.row_index == row_index + 1 for each in self.clauses.values())
        rows = (row_index,) if has_formula else (row_index, row_index + 1)
        return " ".join(
            each.text
            for each in self.segments
            if each.kind is Kind.PROSE and each.row_index in rows
        )

    @cached_property
    def unreadable_clauses(self) -> list[Clause]:
        """The clauses that assert something and cannot be parsed."""
        return [
            clause
            for clause in self.clauses.values()
            if clause.error
            and not (
                clause.is_remark or clause.is_supposition or _INDEX_RANGE.match(clause.segment.text)
            )
            and any(map(str.isalnum, clause.segment.text))
            and not _OPERATION.fullmatch(clause.segment.text)
            and (
                _RELATION.search(clause.segment.text)
                or (clause.starts_row and clause.segment.row_index not in self.rows_with_prose)
            )
        ]


def split_text(text: str, context: AssumptionContext) -> list[Segment]:
    names = frozenset(context.declared_names.names | context.declared_names.functions)
    for rewrite in (rewrite_inner_products, rewrite_index_ranges, rewrite_verbal_arguments):
        text = rewrite(text, context)
    rows = split_rows(text)
    return _merge_verbal_relations(split_segments(rows, names))


def parse_document(text: str, spec: DerivationSpec, remarks: Collection[int] = ()) -> Document:
    """Raise `ParseError` only if `text` exceeds a limit: a clause records its own error.

    `remarks` are the indices of segments to read as remarks, whatever the words before them.
    """
    segments = split_text(text, spec.context)
    clauses = build_clauses(segments)
    for index in remarks:
        clauses[index].is_illustration = True
    texts = [_strip_dangling_relation(clause.segment.text) for clause in clauses.values()]
    notation = select_notation(texts, spec.notation)
    texts = [rewrite_notation(text, spec.context, spec.start, notation) for text in texts]
    texts = expand_labels(texts, spec.context)
    sequences = find_sequences(texts, spec.context)
    substitutions = _list_substitutions(list(clauses.values()), texts, spec)
    definitions = find_definitions(list(filter(None, texts)), substitutions, spec, sequences)
    context = spec.build_context(definitions)
    for clause, clause_text in zip(clauses.values(), texts, strict=True):
        try:
            _parse_clause(clause, clause_text, context, spec.unknown, sequences)
        except ParseError as error:
            error.position = (
                error.position
                if clause_text == clause.segment.text and not clause.leading_sign
                else None
            )
            clause.error = error
    return Document(segments, clauses, context, definitions)


def _list_substitutions(clauses: list[Clause], texts: list[str], spec: DerivationSpec) -> list[str]:
    """Return the equations that words present as definitions, such as "write k for kappa"."""
    equations = []
    for index, (clause, text) in enumerate(zip(clauses, texts, strict=True)):
        is_defining = connectives.DEFINITION.search(clause.row_prose)
        link, other = clause.prose_after.strip(" ,"), "".join(texts[index + 1 : index + 2])
        words = f"{clause.row_prose} {link}"
        if _RELATION.search(text):
            is_qualified = link in ("with", "for some") or connectives.DEFINITION.search(link)
            equations += [text] if is_defining or is_qualified else []
        elif is_defining and spec.is_proof and connectives.LEFT_SIDE.search(words):
            equations.append(f"{text} = {spec.start}")
        elif other and not _RELATION.search(other):
            is_naming = connectives.NAMING.fullmatch(link) and (
                is_defining or link not in ("for", "by", "as", "为")
            )
            if is_naming or connectives.NAMING_CLAUSE.search(link):
                equations.append(f"{text} = {other}")
    return equations


def parse_syntax(text: str) -> Document:
    """Parse `text` without a question. No name is resolved, so each node is a placeholder."""
    context = DerivationSpec(()).context
    segments = split_text(text, context)
    clauses = build_clauses(segments)
    for clause in clauses.values():
        try:
            syntax = parse_formula(
                split_leading_sign(_strip_dangling_relation(clause.segment.text))[1],
                context.declared_names,
            )
            clause.sides = (Formula(syntax, TRUE, clause.line_number),)
        except ParseError as error:
            clause.error = error
    return Document(segments, clauses, context, ())


def _strip_dangling_relation(text: str) -> str:
    """Remove the sign of `J = the new height`, whose right-hand side is prose."""
    return _TRAILING_RELATION.sub("", text)


def bind_formula(
    readings: Sequence[Syntax], bind: Callable[[Syntax], Node], line_number: int
) -> Formula:
    """Return the first of `readings` as a formula, with the others as its alternatives."""
    first, *others = dict.fromkeys(readings)
    alternatives = []
    for reading in others:
        with suppress(ParseError):
            alternatives.append(Formula(reading, bind(reading), line_number))
    return Formula(first, bind(first), line_number, tuple(alternatives))


def _merge_verbal_relations(segments: list[Segment]) -> list[Segment]:
    """Read "u is at most v" as one formula."""
    merged: list[Segment] = []
    for segment in segments:
        kinds = [each.kind for each in (*merged[-2:], segment)]
        if kinds == [Kind.FORMULA, Kind.PROSE, Kind.FORMULA] and merged[-2][2:] == segment[2:]:
            relations = connectives.VERBAL_RELATIONS.items()
            sign = next((sign for sign, words in relations if words.fullmatch(merged[-1].text)), "")
            # After "of" or 的, the left formula is only a part of the subject.
            is_subject = len(merged) < 3 or not connectives.POSSESSIVE.search(merged[-3].text)
            if sign and is_subject and not _RELATION.search(merged[-2].text):
                merged[-2:] = [segment._replace(text=f"{merged[-2].text} {sign} {segment.text}")]
                continue
        if kinds[-2:] == [Kind.PROSE, Kind.FORMULA] and _starts_with_value(segment.text):
            # In "so this is at most v", the subject is in words.
            matches = [
                (match.start(), sign)
                for sign, words in connectives.VERBAL_RELATIONS.items()
                if (match := words.search(merged[-1].text)) and match.end() == len(match.string)
                if sign in VALUE_SIGNS
            ]
            if matches and (min(matches)[0] or merged[-1].text.startswith("bounds")):
                segment = segment._replace(text=f"{min(matches)[1]} {segment.text}")
        merged.append(segment)
    return merged


def _starts_with_value(text: str) -> bool:
    """Return True for an expression, which may go on to be simplified."""
    return not split_leading_sign(text)[0] and not _RELATION.search(text.replace("=", ""))


def build_clauses(segments: list[Segment]) -> dict[int, Clause]:
    """Return an unparsed clause for each formula, by the index of its segment."""
    clauses = {}
    # An aside interrupts the sentence around it, so each has its own pending prose and arrow.
    prose, row_prose, arrow = {False: "", True: ""}, {False: "", True: ""}, {False: "", True: ""}
    row_index, sentence_count, starts_row, is_illustration = -1, 0, True, False
    has_contradiction = any(connectives.CONTRADICTION.search(each.text) for each in segments)
    for index, segment in enumerate(segments):
        level = segment.is_aside
        if segment.row_index != row_index:
            is_illustration &= starts_row  # A heading such as "Check:" covers the next row.
            row_index, starts_row, row_prose = segment.row_index, True, {False: "", True: ""}
        if segment.kind is Kind.ARROW:
            # After words on its row, as in "the first => ...", it links to no formula.
            is_described = any(map(str.isalpha, row_prose[level])) and starts_row
            arrow[level] = "" if is_described else segment.text
        elif segment.kind is Kind.PROSE:
            prose[level] += f" {segment.text}"
            row_prose[level] += f" {segment.text}"
            if level and starts_row and segment.text == ")":
                row_prose[False] += " label"  # In "(1) = ...", the brackets are the subject.
            if not level:
                sentence_count += bool(_SENTENCE_END.search(segment.text))
                is_illustration |= bool(connectives.ILLUSTRATION.search(segment.text))
            if any(map(str.isalpha, segment.text)):
                arrow[level] = ""
        else:
            following = segments[min(index + 1, len(segments) - 1)]
            after = "" if following is segment else following.text
            is_supposition = bool(
                connectives.SUPPOSITION.search(prose[level][-40:])
                or connectives.ASSUMPTION.search(row_prose[level][-60:])
                or (has_contradiction and connectives.CONDITION.search(row_prose[level][-60:]))
                or connectives.TRAILING_SUPPOSITION.match(after)
                or (
                    starts_row
                    and after.startswith(":")
                    and not arrow[level]
                    and not row_prose[level].strip(" .")
                )
            )
            if connectives.EQUIVALENCE.search(prose[level][-40:]):
                is_direct = len(connectives.EQUIVALENCE.sub("", prose[level]).strip(" ,")) < 2
                arrow[level], is_supposition = "<=>" if is_direct else "", False
            clauses[index] = Clause(
                segment,
                index,
                (row_index, sentence_count),
                prose[level].strip(),
                row_prose[level].strip(),
                arrow[level],
                starts_row and not level,
                is_supposition,
                is_illustration,
                split_leading_sign(segment.text)[0],
            )
            if following.kind is Kind.PROSE and following.row_index == row_index:
                clauses[index].prose_after = after
            prose[level] = row_prose[level] = arrow[level] = ""
            starts_row &= level
    return clauses


def _parse_clause(
    clause: Clause, text: str, context: AssumptionContext, unknown: str | None, sequences: Sequences
) -> None:
    if clause.leading_sign in ("in", "notin", "!="):
        message = N_("A number, a name or an opening bracket was expected here, not {text}.")
        raise ParseError(message, text=format_code_span(clause.leading_sign))
    if clause.leading_sign:
        text = _NONZERO_REMARK.sub("", split_leading_sign(text)[1])
    names = context.declared_names
    readings = [parse_formula(text, names)]
    for other_text, loosely in (
        (text, True),
        *((each, False) for each in list_other_readings(text)),
    ):
        with suppress(ParseError):
            readings.append(parse_formula(other_text, names, loosely))
    readings = [expand_sequences(reading, sequences) for reading in readings]
    if unknown and is_set(readings[0]) and not is_condition(readings[0]):
        # A set on its own is the solution set.
        readings = [ast.Chain((ast.Name(unknown), each), ("in",)) for each in readings]
        clause.leading_sign = ""
    first = readings[0]
    if not is_condition(first):
        clause.sides = (bind_formula(readings, context.bind, clause.line_number),)
        return
    if not clause.leading_sign:
        clause.statement = bind_formula(readings, context.bind_predicate, clause.line_number)
    if isinstance(first, ast.Chain) and VALUE_SIGNS.issuperset(first.signs):
        chains = [each.children for each in readings if ast.get_signs(each) == first.signs]
        try:
            clause.sides = tuple(
                bind_formula(side, context.bind, clause.line_number)
                for side in zip(*chains, strict=True)
            )
            clause.signs = first.signs
        except ParseError:  # `x = ±2` is a statement, but its right side is not a value.
            if not clause.statement:
                raise
    elif clause.leading_sign:
        clause.sides = (bind_formula(readings, context.bind, clause.line_number),)
