"""One lesson as the marking page reads it: its questions, grade rows and stored results."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from nbgrader import api
from sqlalchemy import and_, select, update

from course_lib.language import _
from descent_grader.config.course import Course
from descent_grader.config.locking import acquire_grading_lock
from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.errors import UserError
from descent_grader.gradebook.queries import CellScore, create_cell_score, format_cell_key
from descent_grader.questions.exercise import Exercise
from descent_grader.reports.assignment_results import AssignmentResults
from descent_grader.result_store import FILE_NAME, GradingResult, read_result
from descent_grader.server.marking.tables import METADATA


@dataclass(frozen=True)
class Question:
    cell: str
    """The key in `SubmissionScores.scores`."""
    title: str
    max_points: float
    grade_cell_id: str
    comment_cell_id: str | None
    exercise: Exercise | None


class GradeRow(NamedTuple):
    """The gradebook's state of one student's answer to one question."""

    id: str
    """Random, so the page can use it without revealing the student."""
    cell: str
    student: str
    score: CellScore
    comment_id: str | None
    comment: str


class MarkingLesson:
    """Outlives a request, to cache the stored results. Use it from one thread only."""

    def __init__(
        self, course: Course, settings: NbgraderSettings, gradebook: api.Gradebook, name: str
    ) -> None:
        self.course, self.settings, self.gradebook, self.name = course, settings, gradebook, name
        self.db = gradebook.db
        self._results: dict[str, tuple[object, GradingResult | None]] = {}
        self.answer_keys: dict[str, tuple[GradingResult | None, str]] = {}
        """A cache, by grade id, of `Task.key` and the result that it was computed from."""
        self._get_result_path = cache(lambda student: str(self.get_directory(student) / FILE_NAME))
        self._get_submitted_path = cache(
            lambda student: str(settings.get_directory("submitted", student, name))
        )
        with self.open_transaction():
            METADATA.create_all(self.db.connection())

    @cached_property
    def source(self) -> AssignmentResults:
        """The lesson's notebook and exercises, without grades."""
        return AssignmentResults(self.course, self.settings, self.name, {}, {})

    @contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Exclude every other marker's transaction, in any process; commit unless it raises."""
        try:
            # A write that changes nothing takes SQLite's write lock and PostgreSQL's row locks.
            self.db.execute(update(api.Assignment.__table__).values(duedate=api.Assignment.duedate))
            yield
            self.db.commit()
        finally:
            self.db.rollback()

    @contextmanager
    def open_score_transaction(self) -> Iterator[None]:
        """Also exclude the grader: while it runs, the stored answers lag behind the gradebook."""

        def raise_lock_error(message: str) -> NoReturn:
            raise UserError(_("Grading is running in this course. Save again when it has ended."))

        # The database lock comes first, so that only a grader can be holding the grading lock.
        with self.open_transaction(), acquire_grading_lock(self.course, raise_lock_error):
            yield

    def load_questions(self) -> dict[str, Question]:
        """Return the questions by cell: the exercises in order, then plain nbgrader cells."""

        def query_cells(model: Any, *columns: Any) -> list[tuple[Any, ...]]:
            """Return rows of (key, id, *columns). Loading nbgrader's objects takes a query each."""
            query = select(api.Notebook.name, model.name, model.id, *columns).select_from(model)
            query = query.join(api.Notebook, api.Notebook.id == model.notebook_id)
            query = query.join(api.Assignment).where(api.Assignment.name == self.name)
            return [
                (format_cell_key(self.name, notebook, name), *values)
                for notebook, name, *values in self.db.execute(query)
            ]

        task_cells = query_cells(api.TaskCell, api.TaskCell.max_score)
        comment_ids = {cell: id for cell, id, *_rest in query_cells(api.SolutionCell) + task_cells}
        numbers = {id: number for number, id in enumerate(self.source.exercises, 1)}
        questions = []
        for cell, id, max_points in (
            query_cells(api.GradeCell, api.GradeCell.max_score) + task_cells
        ):
            exercise = self.source.exercises.get(cell.removesuffix("-answer"))
            number = numbers[exercise.id] if exercise else len(numbers) + 1
            title = f"{number}. {_(exercise.title)}" if exercise else cell
            comment_id = comment_ids.get(cell) or comment_ids.get(f"{cell}-answer")
            questions.append(
                (number, cell, Question(cell, title, max_points, id, comment_id, exercise))
            )
        if not questions:
            raise UserError(f"The gradebook has no graded cell of {self.name}.")
        return {cell: question for _number, cell, question in sorted(questions)}

    def query_grades(
        self, question: Question, students: Collection[str] | None = None, lock: bool = False
    ) -> list[GradeRow]:
        """Return the rows of the students whose submission still exists.

        `lock` blocks a concurrent Formgrader save on PostgreSQL until the commit.
        """
        grade, comment, notebook, submission = (
            model.__table__
            for model in (api.Grade, api.Comment, api.SubmittedNotebook, api.SubmittedAssignment)
        )
        has_comment = and_(
            comment.c.notebook_id == notebook.c.id, comment.c.cell_id == question.comment_cell_id
        )
        query = (
            select(grade.c.id, submission.c.student_id, comment.c.id, comment.c.manual_comment)
            .add_columns(grade.c["auto_score", "manual_score", "extra_credit"])
            .add_columns(grade.c.needs_manual_grade)
            .select_from(grade.join(notebook).join(submission).outerjoin(comment, has_comment))
            .where(grade.c.cell_id == question.grade_cell_id)
            .order_by(grade.c.id)
        )
        if students is not None:
            query = query.where(submission.c.student_id.in_(students))
        create_score, maximum = cache(create_cell_score), question.max_points
        rows = self.db.execute(query.with_for_update(of=grade) if lock else query).all()
        return [
            GradeRow(
                id,
                question.cell,
                student,
                create_score(maximum, automatic, manual, extra_credit or 0.0, pending),
                comment_id,
                text or "",
            )
            for id, student, comment_id, text, automatic, manual, extra_credit, pending in rows
            if os.path.lexists(self._get_submitted_path(student))
        ]

    def select_notebooks(self, *columns: Any) -> Any:
        """Return a query of `columns` over the submitted notebooks of this lesson."""
        query = select(*columns).select_from(api.SubmittedNotebook).join(api.SubmittedAssignment)
        return query.join(api.Assignment).where(api.Assignment.name == self.name)

    def get_directory(self, student: str) -> Path:
        return self.settings.get_directory("autograded", student, self.name)

    def read_result(self, student: str) -> GradingResult | None:
        """Return the stored result, parsed again only if its file was replaced."""
        try:
            stat = os.stat(self._get_result_path(student))  # noqa: PTH116
        except FileNotFoundError:
            return None
        version = stat.st_ino, stat.st_mtime_ns, stat.st_size
        if student not in self._results or self._results[student][0] != version:
            self._results[student] = version, read_result(self.get_directory(student))
        return self._results[student][1]


def compute_digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]
