"""What a marker reads: the question, its solution, and a student's answer as inert HTML."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from markupsafe import Markup

from course_lib.language import use_language
from descent_grader.questions.family import Instance
from descent_grader.reports.assignment_results import Cell, get_descent_metadata
from descent_grader.reports.feedback_page import format_statement
from descent_grader.reports.markdown_rendering import render_markdown, render_with_attachments
from descent_grader.result_store import GradingResult
from descent_grader.server.marking.lesson import MarkingLesson, Question

IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
}


@dataclass(frozen=True)
class Attachment:
    name: str
    """The path in the submission. It may name the student, so it is hidden where possible."""
    kind: Literal["image", "pdf", "other"]
    path: Path


def list_attachments(lesson: MarkingLesson, result: GradingResult | None) -> list[Attachment]:
    attachments = []
    for name, copy_name in result.attachments.items() if result else ():
        assert result
        path = lesson.get_directory(result.student) / copy_name
        if copy_name and path.suffix in (".pdf", *IMAGE_TYPES):
            attachments.append(Attachment(name, "pdf" if path.suffix == ".pdf" else "image", path))
        else:
            attachments.append(Attachment(name, "other", path))
    return attachments


def render_statement(lesson: MarkingLesson, question: Question, student_id: str) -> Markup:
    """A plain nbgrader cell has no statement, so the nearest prose before it is used."""
    if question.exercise:
        statement = format_statement(question.exercise.for_student(student_id))
        return render_markdown(statement, html=True)
    prose = ""
    for cell in _get_source_cells(lesson):
        if cell["cell_type"] == "markdown" and not _get_nbgrader_metadata(cell).get("solution"):
            prose = "".join(cell["source"])
        if _get_nbgrader_metadata(cell).get("grade_id") == question.cell:
            return render_markdown(prose, html=True)
    return Markup()


def render_solution(lesson: MarkingLesson, question: Question, student_id: str) -> Markup:
    instance = question.exercise and question.exercise.for_student(student_id)
    if isinstance(instance, Instance):
        return render_markdown(instance.solution, html=True)
    solved_path = lesson.course.get_solved_notebook_path(lesson.name)
    for cells in (_get_source_cells(lesson), _read_cells(solved_path)):
        cell = _find_answer_cell(cells, question)
        if cell and "".join(cell["source"]) != get_descent_metadata(cell).get("stub"):
            return _render_cell(cell, html=True)
    return Markup()


def render_written_answer(lesson: MarkingLesson, question: Question, student: str) -> Markup:
    """Read the autograded notebook, which has the pictures and more text than the stored result."""
    cell = _find_answer_cell(_read_autograded_cells(lesson, student, question), question)
    return _render_cell(cell) if cell else Markup()


def render_other_cells(lesson: MarkingLesson, student: str) -> Iterator[Markup]:
    """Yield the cells that the student wrote, except the set-up cell, which holds their id."""
    for cell in _read_autograded_cells(lesson, student):
        is_own = get_descent_metadata(cell).get("role") in ("student", "answer")
        is_own = is_own or bool(_get_nbgrader_metadata(cell).get("solution"))
        if is_own and "course_lib.start(" not in "".join(cell["source"]):
            yield _render_cell(cell)


def _render_cell(cell: Cell, html: bool = False) -> Markup:
    source = "".join(cell["source"])
    if cell["cell_type"] == "code":
        return Markup("<pre><code>{}</code></pre>").format(source)
    return render_with_attachments(cell, source, html)


def _find_answer_cell(cells: list[Cell], question: Question) -> Cell | None:
    name = question.cell.rpartition("/")[2]
    for cell in cells:
        metadata = _get_nbgrader_metadata(cell)
        if metadata.get("solution") and metadata.get("grade_id") in (name, f"{name}-answer"):
            return cell
    return None


def _read_autograded_cells(
    lesson: MarkingLesson, student: str, question: Question | None = None
) -> list[Cell]:
    notebook = (question and question.cell.rpartition("/")[0]) or lesson.name
    return _read_cells(lesson.get_directory(student) / f"{notebook}.ipynb")


def _read_cells(path: Path) -> list[Cell]:
    """Return the cells of the notebook at `path`, or none if it does not exist."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return []
    return list(json.loads(content)["cells"])


def _get_source_cells(lesson: MarkingLesson) -> list[Cell]:
    """Only the notebook in the course's language has the solutions."""
    with use_language(lesson.course.language):
        return lesson.source.get_cells()


def _get_nbgrader_metadata(cell: Cell) -> Cell:
    return dict(cell["metadata"].get("nbgrader", {}))
