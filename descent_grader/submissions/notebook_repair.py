"""Identify the released cells and the answers in an edited notebook, and repair its structure.

A cell's source takes precedence over its metadata, which editors copy, drop and change.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from textwrap import dedent

from course_lib.language import LANGUAGES, _, use_language
from descent_grader.reasons import Reason, create_reason
from descent_grader.submissions.assignment import (
    AssignmentSpec,
    GradedItem,
    ReleasedCell,
    normalize_whitespace,
)
from descent_grader.submissions.check_calls import SIMPLE_CHECK_CALL, find_check_calls
from descent_grader.submissions.name_analysis import NameUsage, analyze_names, is_compilable
from descent_grader.submissions.notebook_reader import (
    MAX_CELLS,
    InvalidSubmissionError,
    NotebookCell,
    normalize_image_names,
)

_START_CALL = re.compile(r"\ncourse_lib\.start\([^()\n]{0,300}\)\Z")
_CODE_FENCE = re.compile(r"^```.*$", re.MULTILINE)


@dataclass(eq=False)
class SubmissionCell:
    """A cell of the repaired notebook."""

    is_code: bool
    source: str
    released_cell: ReleasedCell | None = None
    """The released cell that this cell originates from."""
    is_unmodified: bool = False
    """True if `source` is the released source, False if the student wrote it."""
    images: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def role(self) -> str:
        return self.released_cell.role if self.released_cell else ""

    @property
    def item_id(self) -> str:
        return self.released_cell.item_id if self.released_cell else ""

    @property
    def is_student_code(self) -> bool:
        return self.is_code and not self.is_unmodified

    @cached_property
    def names(self) -> NameUsage:
        return analyze_names(self.source)

    def binds_answer(self, item: GradedItem) -> bool:
        return self.is_student_code and not item.answer_names.isdisjoint(self.names.bound)


def copy_released_cell(released_cell: ReleasedCell) -> SubmissionCell:
    return SubmissionCell(
        released_cell.is_code, released_cell.source, released_cell, is_unmodified=True
    )


def repair_notebook(
    assignment: AssignmentSpec, parsed_cells: Sequence[NotebookCell], repairs: list[Reason]
) -> list[SubmissionCell]:
    """Return the identified cells, with one test cell per item; describe changes in `repairs`."""
    cells = [
        _identify_cell(assignment, parsed_cell)
        for parsed_cell in parsed_cells
        if parsed_cell.source.strip() or parsed_cell.labels
    ]
    cells = [cell for cell in cells if cell.source.strip() or cell.role == "answer"]
    if assignment.items and not any(
        label in assignment.released_cells
        for parsed_cell in parsed_cells
        for label in parsed_cell.labels
    ):
        repairs.append(create_reason("metadata-lost"))
    else:
        graded_keys = {
            key for key, released_cell in assignment.released_cells.items() if released_cell.item_id
        }
        copy_counts = Counter(
            parsed_cell.labels[0]
            for parsed_cell in parsed_cells
            if parsed_cell.labels and parsed_cell.labels[0] in graded_keys
        )
        repairs += [
            create_reason("cell-duplicated", cell=key, count=count)
            for key, count in copy_counts.items()
            if count > 1
        ]
    _restore_code_cells(assignment, cells, repairs)
    cells = _join_split_cells(cells, repairs)
    bound_names = _collect_bound_names(cells)
    parts = (
        part for cell in cells for part in _split_at_checks(assignment, cell, bound_names, repairs)
    )
    cells = list(islice(parts, 2 * MAX_CELLS))
    if next(parts, None):
        raise InvalidSubmissionError(create_reason("too-many-checks"))
    for item in assignment.items.values():
        if item.kind in ("checked", "assertion", "task"):
            _position_test_cell(assignment, item, cells, repairs)
    if "setup" in assignment.released_cells and not any(cell.role == "setup" for cell in cells):
        repairs.append(create_reason("setup-missing"))
    return cells


def _collect_bound_names(cells: Sequence[SubmissionCell]) -> set[str]:
    return {name for cell in cells if cell.is_student_code for name in cell.names.bound}


def _identify_cell(assignment: AssignmentSpec, parsed_cell: NotebookCell) -> SubmissionCell:
    text = normalize_whitespace(parsed_cell.source)
    if matching_cell := assignment.cells_by_source.get(text):
        return copy_released_cell(matching_cell)
    released_cell = next(
        (
            assignment.released_cells[key]
            for key in parsed_cell.labels
            if key in assignment.released_cells
        ),
        None,
    )
    parsed_cell = normalize_image_names(parsed_cell)
    cell = SubmissionCell(
        parsed_cell.is_code, parsed_cell.source, released_cell, images=parsed_cell.images
    )
    if released_cell and released_cell.role in ("assertion", "task"):
        return copy_released_cell(released_cell)
    if (
        released_cell
        and released_cell.role == "given"
        and released_cell.node["metadata"].get("nbgrader", {}).get("locked")
    ):
        return copy_released_cell(released_cell)
    if (
        released_cell
        and released_cell.role == "answer"
        and text in ("", normalize_whitespace(released_cell.source))
    ):
        return copy_released_cell(released_cell)
    if (setup := assignment.released_cells.get("setup")) and "course_lib.start(" in text:
        # The id and the language are extracted statically, so only other edits need execution.
        released_text = normalize_whitespace(setup.source)
        is_unmodified = _START_CALL.sub("", text) == _START_CALL.sub("", released_text)
        return SubmissionCell(True, parsed_cell.source, setup, is_unmodified=is_unmodified)
    if SIMPLE_CHECK_CALL.fullmatch(text):
        return SubmissionCell(True, text)
    if released_cell is None or released_cell.role == "test":
        stubs = (
            candidate
            for candidate in assignment.released_cells.values()
            if candidate.role == "answer" and candidate.is_code
        )
        if stub := next(
            (candidate for candidate in stubs if candidate.item_id and candidate.source == text),
            None,
        ):
            return copy_released_cell(stub)
        cell.released_cell = None if parsed_cell.is_code else _find_statement(assignment, text)
    return cell


def _find_statement(assignment: AssignmentSpec, text: str) -> ReleasedCell | None:
    """Find a statement by the title in its heading, whatever its language and points."""
    heading = text.partition("\n")[0]
    if not heading.startswith("###"):
        return None
    titles: dict[str, str] = {}
    for language in LANGUAGES:
        with use_language(language):
            titles |= {
                _(item.exercise.title): item.id
                for item in assignment.items.values()
                if item.exercise
            }
    title = max((title for title in titles if title in heading), key=len, default=None)
    return assignment.released_cells.get(f"{titles[title]}-statement") if title else None


def _restore_code_cells(
    assignment: AssignmentSpec, cells: list[SubmissionCell], repairs: list[Reason]
) -> None:
    """Convert Markdown and raw answers to code, unless a code cell answers the same item."""
    bound_names = _collect_bound_names(cells)
    answered_items = {item for item in assignment.items.values() if item.answer_names & bound_names}
    for index, cell in enumerate(cells):
        if cell.is_code or cell.is_unmodified or cell.role not in ("", "answer"):
            continue
        source = _CODE_FENCE.sub("", cell.source).strip("\n")
        names = analyze_names(source)
        items = {
            assignment.items_by_answer_name[name]
            for name in names.bound & assignment.items_by_answer_name.keys()
        }
        if (
            cell.released_cell
            and cell.released_cell.is_code
            and "descent" not in cell.released_cell.node["metadata"]
        ):
            should_convert = not any(
                other.is_student_code and other.released_cell is cell.released_cell
                for other in cells
            )
        else:
            is_written_answer = cell.released_cell is not None and not cell.released_cell.is_code
            should_convert = (
                names.is_parsed and not items <= answered_items and not is_written_answer
            )
        if should_convert:
            cells[index] = replace(cell, is_code=True, source=source)
            repairs.append(create_reason("converted-to-code"))


def _join_split_cells(cells: list[SubmissionCell], repairs: list[Reason]) -> list[SubmissionCell]:
    joined_cells: list[SubmissionCell] = []
    for cell in cells:
        if joined_cells and cell.is_student_code and joined_cells[-1].is_student_code:
            first, second = joined_cells[-1].source, cell.source
            is_indented = second.lstrip("\n").startswith((" ", "\t"))
            is_incomplete = not joined_cells[-1].names.is_parsed or (
                is_indented and not is_compilable(dedent(second))
            )
            if (
                is_incomplete
                and is_compilable(joined_source := f"{first}\n{second}")
                and not is_compilable(second)
            ):
                joined_cells[-1] = replace(joined_cells[-1], source=joined_source)
                repairs.append(create_reason("cells-joined"))
                continue
        joined_cells.append(cell)
    return joined_cells


def _split_at_checks(
    assignment: AssignmentSpec, cell: SubmissionCell, bound_names: Set[str], repairs: list[Reason]
) -> Iterator[SubmissionCell]:
    """Split `cell` at each `check` call, replacing the call by the released test cell.

    A call with explicit answer arguments is ignored, unless no answer name is in `bound_names`.
    """
    if not cell.is_student_code or "check(" not in cell.source:
        yield cell
        return
    lines, next_line = cell.source.split("\n"), 0
    for call in find_check_calls(assignment, cell.source):
        if call.argument_assignments and not call.item.answer_names.isdisjoint(bound_names):
            continue
        if (preceding_source := "\n".join(lines[next_line : call.start_line])).strip():
            yield replace(cell, source=preceding_source)
        if call.argument_assignments:
            repairs.append(create_reason("answer-from-call", item=call.item.id))
            yield SubmissionCell(True, call.argument_assignments)
        yield copy_released_cell(assignment.released_cells[call.item.grade_id])
        next_line = call.end_line
    if (remaining_source := "\n".join(lines[next_line:])).strip():
        yield replace(cell, source=remaining_source, released_cell=None) if next_line else cell


def _position_test_cell(
    assignment: AssignmentSpec, item: GradedItem, cells: list[SubmissionCell], repairs: list[Reason]
) -> None:
    """Keep the last copy of the test cell of `item`; move it if it precedes the answer."""
    test_cell = assignment.released_cells[item.grade_id]
    copies = [cell for cell in cells if cell.released_cell is test_cell]
    answer_index = _find_answer_index(item, cells, after_statement=not copies)
    kept_cell = copies[-1] if copies else None
    if (
        kept_cell
        and answer_index is not None
        and cells.index(kept_cell) < answer_index
        and item.kind != "task"
    ):
        kept_cell = None
        repairs.append(create_reason("test-cell-moved", item=item.id))
    elif not kept_cell and (answer_index is not None or item.kind == "assertion"):
        repairs.append(create_reason("test-cell-missing", item=item.id))
    if not kept_cell:
        if answer_index is None or item.kind != "checked":
            answer_index = max(
                answer_index or -1, find_insertion_index(assignment, test_cell, cells) - 1
            )
        while cells[answer_index + 1 :] and _is_answer_cell(cells[answer_index + 1], item):
            answer_index += 1
        cells.insert(answer_index + 1, kept_cell := copy_released_cell(test_cell))
    if copies != [kept_cell]:
        cells[:] = [
            cell for cell in cells if cell.released_cell is not test_cell or cell is kept_cell
        ]


def _is_answer_cell(cell: SubmissionCell, item: GradedItem) -> bool:
    return (
        cell.role == "answer"
        and cell.released_cell is not None
        and cell.released_cell.key == item.answer_key
    )


def _find_answer_index(
    item: GradedItem, cells: Sequence[SubmissionCell], after_statement: bool
) -> int | None:
    """Return the index of the first cell that answers `item`, or None."""
    code_cells = [(i, cell) for i, cell in enumerate(cells) if cell.is_student_code]
    labelled_indices = [i for i, cell in code_cells if _is_answer_cell(cell, item)]
    binding_indices = [i for i, cell in code_cells if cell.binds_answer(item)]
    item_indices = (i for i, cell in enumerate(cells) if cell.item_id == item.id)
    start_index = next(item_indices, 0) if after_statement else 0
    best_indices = [i for i in labelled_indices if i in binding_indices]
    best_indices = best_indices or [i for i in binding_indices if i >= start_index]
    return next(iter(best_indices or binding_indices or labelled_indices), None)


def find_insertion_index(
    assignment: AssignmentSpec, released_cell: ReleasedCell, cells: Sequence[SubmissionCell]
) -> int:
    """Return the index for the missing `released_cell`: before the next released cell."""
    keys = list(assignment.released_cells)
    indices_by_key = {
        cell.released_cell.key: i for i, cell in enumerate(cells) if cell.released_cell
    }
    index = keys.index(released_cell.key)
    previous_index = next(
        (indices_by_key[key] for key in reversed(keys[:index]) if key in indices_by_key), -1
    )
    following_indices = (
        i for i, cell in enumerate(cells) if i > previous_index and cell.released_cell
    )
    return next(following_indices, len(cells))
