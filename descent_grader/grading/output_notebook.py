"""Build the autograded notebook, which Formgrader displays and nbgrader turns into feedback.

Only cell sources and raster attachments are copied from the submission.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from course_lib.language import _, use_language
from descent_grader.grading.scoring import NotebookExecution
from descent_grader.questions.exercise import STATUS_HEADINGS
from descent_grader.result_store import GradingResult, ItemScore
from descent_grader.runtime.display import (
    STATUS_STYLES,
    ExerciseScore,
    format_alert,
    format_student_variant,
    format_verdict,
)
from descent_grader.sandbox import Outcome, StepResult
from descent_grader.sanitization import sanitize_markdown
from descent_grader.submissions.answer_extraction import ExtractedAnswers
from descent_grader.submissions.assignment import AssignmentSpec, GradedItem, ReleasedCell
from descent_grader.submissions.notebook_reader import decode_image
from descent_grader.submissions.notebook_repair import (
    SubmissionCell,
    copy_released_cell,
    find_insertion_index,
)
from descent_grader.verdict import format_code_span

MAX_DISPLAYED_CHARS = 200_000
_REVIEW_NOTES_ID = "descent-review-notes"
_INVALID_ID_CHARACTER = re.compile(r"[^\w-]", re.ASCII)
_HIDDEN_TESTS = re.compile(r"^.*BEGIN HIDDEN TESTS(?s:.*?)END HIDDEN TESTS.*\n?", re.MULTILINE)
_MARK_SCHEME = re.compile(r"^.*BEGIN MARK SCHEME.*\n((?s:.*?))^.*END MARK SCHEME.*", re.MULTILINE)

type Node = dict[str, Any]


def render_autograded_notebook(
    assignment: AssignmentSpec,
    result: GradingResult,
    answers: ExtractedAnswers | None,
    execution: NotebookExecution | None,
) -> str:
    """Return the notebook as JSON; if `answers` is None, the blank one, for manual grading."""
    cells = (
        _arrange_cells(assignment, answers)
        if answers
        else [
            copy_released_cell(released_cell)
            for released_cell in assignment.released_cells.values()
        ]
    )
    with use_language(assignment.language):
        nodes = list(map(_serialize_node, _render_review_notes(result)))
    with use_language(result.language):
        for cell in cells:
            if cell.released_cell and _is_static(cell, cell.released_cell):
                nodes += _serialize_static_cell(assignment, cell.released_cell)
            else:
                outputs = _render_outputs(
                    result, execution, cell, assignment.items.get(cell.item_id)
                )
                nodes += map(_serialize_node, _render_cell(assignment, cell, outputs))
    used_ids, serialized_cells = set[str](), []
    for index, (cell_id, text) in enumerate(nodes):
        unique_id = cell_id if cell_id and cell_id not in used_ids else f"added-{index}"
        used_ids.add(unique_id)
        serialized_cells.append(f'{text[:-1]}, "id": "{unique_id}"}}')
    metadata = {
        **assignment.metadata,
        "descent": {"lesson": assignment.name, "lang": result.language},
    }
    cells_json = ",\n".join(serialized_cells)
    return (
        f'{{"nbformat": 4, "nbformat_minor": 5, "metadata": {json.dumps(metadata)},\n'
        f'"cells": [\n{cells_json}\n]}}\n'
    )


def replace_review_notes(assignment: AssignmentSpec, result: GradingResult, content: bytes) -> str:
    """Return the autograded notebook `content` with the review notes of `result`."""
    notebook = json.loads(content)
    other_cells = [cell for cell in notebook["cells"] if cell["id"] != _REVIEW_NOTES_ID]
    with use_language(assignment.language):
        return json.dumps(notebook | {"cells": [*_render_review_notes(result), *other_cells]})


def _serialize_node(node: Node) -> tuple[str, str]:
    """Return the sanitized id of `node`, and the JSON of its other fields."""
    cell_id = _INVALID_ID_CHARACTER.sub("-", node.pop("id", ""))[:64]
    return cell_id, json.dumps(node)


def _is_static(cell: SubmissionCell, released_cell: ReleasedCell) -> bool:
    """Return True if `cell` is rendered equally for all students."""
    is_copy = cell.is_unmodified and cell.source == released_cell.source
    return is_copy and (cell.role == "demo" or not cell.is_code)


@lru_cache(maxsize=1024)
def _serialize_static_cell(
    assignment: AssignmentSpec, released_cell: ReleasedCell
) -> tuple[tuple[str, str], ...]:
    cell, outputs = copy_released_cell(released_cell), released_cell.node.get("outputs", ())
    return tuple(map(_serialize_node, _render_cell(assignment, cell, outputs)))


def _arrange_cells(assignment: AssignmentSpec, answers: ExtractedAnswers) -> list[SubmissionCell]:
    """Return the cells with exactly one of each answer cell, as Formgrader's comments require."""
    cells = list(answers.cells)
    items = {
        item.answer_key: item for item in assignment.items.values() if item.kind != "assertion"
    }
    primary_cells: set[SubmissionCell] = set()
    for released_cell in assignment.released_cells.values():
        if released_cell.role != "answer":
            continue
        item = items.get(released_cell.key)
        copies = [
            cell
            for cell in cells
            if cell.released_cell is released_cell and cell.is_code == released_cell.is_code
        ]
        answer_cells = (
            [cell for cell in answers.answer_cells[item.id] if cell in cells] if item else []
        )
        if item and item.kind == "written" and answer_cells:
            images = {name: image for cell in answer_cells for name, image in cell.images.items()}
            primary_cell = SubmissionCell(
                released_cell.is_code, answers.get_answer_text(item), released_cell, images=images
            )
            cells[cells.index(answer_cells[0])] = primary_cell
            cells = [
                cell
                for cell in cells
                if cell not in answer_cells and not (cell in copies and cell.is_unmodified)
            ]
        elif (
            candidates := [cell for cell in copies if not cell.is_unmodified]
            or _filter_unlabelled_code(answer_cells)
            or copies
        ):
            primary_cell = candidates[-1]
        else:
            test_indices = (
                i
                for i, cell in enumerate(cells)
                if cell.role == "test" and cell.item_id == released_cell.item_id
            )
            index = next(test_indices, None)
            index = (
                find_insertion_index(assignment, released_cell, cells) if index is None else index
            )
            cells.insert(index, primary_cell := copy_released_cell(released_cell))
        primary_cell.released_cell = released_cell
        primary_cells.add(primary_cell)
    for cell in cells:
        if cell.role == "answer" and cell not in primary_cells:
            cell.released_cell, cell.is_unmodified = None, False
    return cells


def _filter_unlabelled_code(answer: Sequence[SubmissionCell]) -> list[SubmissionCell]:
    return [cell for cell in answer if cell.is_code and cell.role != "answer"]


def _render_cell(
    assignment: AssignmentSpec, cell: SubmissionCell, outputs: Iterable[Node]
) -> Iterator[Node]:
    released_cell, item = cell.released_cell, assignment.items.get(cell.item_id)
    node: Node = (
        _render_student_source(cell)
        if not cell.is_unmodified
        else {"source": _HIDDEN_TESTS.sub("", cell.source)}
    )
    mark_scheme = (
        _MARK_SCHEME.search(released_cell.source) if released_cell and cell.is_unmodified else None
    )
    if mark_scheme:
        node["source"] = _MARK_SCHEME.sub("", node["source"])
    node |= {"cell_type": "code" if cell.is_code else "markdown"}
    node["metadata"] = {"descent": {"role": "student"}}
    if released_cell and (cell.is_unmodified or cell.role == "answer"):
        node |= {"id": released_cell.key, "metadata": _build_metadata(released_cell, item)}
        if cell.is_unmodified and cell.role != "answer" and released_cell.node.get("attachments"):
            node["attachments"] = released_cell.node["attachments"]
    if cell.is_code:
        node["execution_count"] = None
        node.pop("attachments", None)
        node["outputs"] = list(outputs)
    yield node
    if mark_scheme:
        yield _create_marker_cell(mark_scheme[1], cell.item_id)
    elif cell.role == "answer" and item and item.exercise and item.exercise.written_part:
        with use_language(assignment.language):
            rubric = f"**{_('Rubric')}**\n\n{item.exercise.written_part.format_rubric()}"
        yield _create_marker_cell(rubric, item.id)


def _render_student_source(cell: SubmissionCell) -> Node:
    source = cell.source[:MAX_DISPLAYED_CHARS] + "\n…" * (len(cell.source) > MAX_DISPLAYED_CHARS)
    if cell.is_code:
        return {"source": source}
    attachments = {name: {media_type: data} for name, (media_type, data) in cell.images.items()}
    return {"source": sanitize_markdown(source, attachments), "attachments": attachments}


def _build_metadata(released_cell: ReleasedCell, item: GradedItem | None) -> Node:
    metadata = {
        key: value for key, value in released_cell.node["metadata"].items() if key != "nbgrader"
    }
    if nbgrader_metadata := released_cell.node["metadata"].get("nbgrader"):
        points = {"points": item.max_points} if item and "points" in nbgrader_metadata else {}
        metadata["nbgrader"] = {**nbgrader_metadata, **points}
    return metadata


def _render_outputs(
    result: GradingResult,
    execution: NotebookExecution | None,
    cell: SubmissionCell,
    item: GradedItem | None,
) -> Iterator[Node]:
    if cell.is_unmodified and item and item.exercise and cell.role == "numbers" and execution:
        yield _create_markdown_output(format_student_variant(item.exercise, result.graded_as))
    elif (
        cell.is_unmodified
        and item
        and cell.role in ("test", "assertion")
        and item.id in result.marks
    ):
        yield from _render_verdict(item, result.marks[item.id])
    elif execution and cell in execution.plan.cell_steps:
        yield from _render_step_output(execution.steps[execution.plan.cell_steps[cell]])


def _render_verdict(item: GradedItem, score: ItemScore) -> Iterator[Node]:
    verdict = score.verdict
    if item.exercise:
        text = sanitize_markdown(format_verdict(item.exercise, verdict))
    else:
        text = f"**{_(STATUS_HEADINGS[verdict.status])}** {sanitize_markdown(verdict.message)}"
    yield _create_markdown_output(text, format_alert(text, STATUS_STYLES[verdict.status][0]))
    if score.points is not None:
        caption = ExerciseScore(verdict, score.out_of).to_points().caption
        data = {"text/plain": repr(float(score.points)), "text/markdown": caption}
        yield {
            "output_type": "execute_result",
            "execution_count": None,
            "metadata": {},
            "data": data,
        }


def _create_markdown_output(text: str, styled_text: str = "") -> Node:
    data = {"text/markdown": styled_text or text, "text/plain": text}
    return {"output_type": "display_data", "metadata": {}, "data": data}


def _render_step_output(step: StepResult) -> Iterator[Node]:
    if step.output or step.output_truncated:
        text = (
            _replace_surrogates(step.output)
            + f"\n[{_('The rest is cut.')}]" * step.output_truncated
        )
        yield {"output_type": "stream", "name": "stdout", "text": text}
    figures = step.observation
    for figure in figures if isinstance(figures, list) else ():
        if image := decode_image({"": figure}):
            yield {"output_type": "display_data", "metadata": {}, "data": dict([image])}
    if step.outcome != Outcome.OK:
        name, message = (
            _replace_surrogates(step.error_name or step.outcome),
            _replace_surrogates(step.error_message),
        )
        line = f"{name}: {message}" + (f" (line {step.line})" if step.line else "")
        yield {"output_type": "error", "ename": name, "evalue": message, "traceback": [line]}


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def _render_review_notes(result: GradingResult) -> Iterator[Node]:
    notes: Mapping[str, Sequence[object]] = {
        _("Needs a person"): result.review_reasons,
        _("Mended"): result.repairs,
    }
    lines = [
        f"- **{heading}:** {format_code_span(note, 400)}"
        for heading in notes
        for note in notes[heading][:30]
    ]
    lines = list(map(sanitize_markdown, lines))
    for name, copy_name in result.attachments.items():
        # Formgrader serves the autograded directory relative to the marking page.
        label = sanitize_markdown(format_code_span(name))
        link = f" [{copy_name}]({copy_name})" if copy_name else ""
        lines.append(f"- **{_('Also handed in')}:** {label}{link}")
    if lines:
        yield _create_marker_cell("\n".join(lines), "") | {"id": _REVIEW_NOTES_ID}


def _create_marker_cell(text: str, exercise_id: str) -> Node:
    metadata = {"descent": {"role": "rubric", "exercise": exercise_id}, "tags": ["marker-only"]}
    return {"cell_type": "markdown", "metadata": metadata, "source": format_alert(text, "info")}
