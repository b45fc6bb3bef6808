"""Make Formgrader's lists show the scores of feedback and exports, without a query for each row.

nbgrader's totals ignore the late penalty, and include a manual score of a dropped exercise.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from nbgrader.api import (
    Assignment,
    Comment,
    Gradebook,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
)
from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader import base
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.gradebook.late_penalties import apply_late_penalties
from descent_grader.gradebook.queries import (
    SubmissionScores,
    format_cell_key,
    query_submission_scores,
)
from descent_grader.reports.markdown_rendering import render_markdown

type Record = dict[str, Any]
type Deductions = dict[str, float]
"""By the key of a total or subtotal in a `Record`, the points to subtract."""

_STOCK_COMMENT_TO_DICT = Comment.to_dict


def install_formgrader_patches() -> None:
    """Formgrader has no setting for its API class or for the fields of a comment. Idempotent."""
    base.NbGraderAPI = DeductingAPI
    Comment.to_dict = _serialize_comment


def _serialize_comment(comment: Comment) -> Record:
    html = str(render_markdown(comment.manual_comment or ""))
    return {**_STOCK_COMMENT_TO_DICT(comment), "manual_comment_html": html}


class DeductingAPI(NbGraderAPI):  # type: ignore[misc]
    """Formgrader creates one instance per request, so the cached deductions are current."""

    @property
    def gradebook(self) -> Gradebook:
        return self._settings.open_gradebook()

    def get_assignment(self, assignment_id: str, released: Any = None) -> Record | None:
        record: Record | None = super().get_assignment(assignment_id, released)
        return record and self._deduct_average(record, assignment_id)

    def get_notebooks(self, assignment_id: str) -> list[Record]:
        records: list[Record] = super().get_notebooks(assignment_id)
        if len(records) == 1:
            self._deduct_average(records[0], assignment_id)
        return records

    def get_submission(
        self, assignment_id: str, student_id: str, ungraded: Any = None, students: Any = None
    ) -> Record | None:
        if students is None:  # nbgrader would total the class's scores, to read one name
            with self.gradebook as gradebook:
                query = select(Student.id, Student.first_name, Student.last_name)
                rows = gradebook.db.execute(query.filter_by(id=student_id)).mappings()
                students = {row["id"]: row for row in rows}
        record: Record | None = super().get_submission(
            assignment_id, student_id, ungraded, students
        )
        return record and self._deduct_score(record, assignment_id, student_id)

    def get_submissions(self, assignment_id: str) -> list[Record]:
        # The records that come from `get_submission` are ungraded, and their score stays 0.
        records = super().get_submissions(assignment_id)
        return [self._deduct_score(record, assignment_id, record["student"]) for record in records]

    def get_notebook_submissions(self, assignment_id: str, notebook_id: str) -> list[Record]:
        records = super().get_notebook_submissions(assignment_id, notebook_id)
        return self._deduct_notebook_scores(records, assignment_id)

    def get_student_notebook_submissions(self, student_id: str, assignment_id: str) -> list[Record]:
        records = super().get_student_notebook_submissions(student_id, assignment_id)
        return self._deduct_notebook_scores(records, assignment_id)

    def get_student(self, student_id: str, submitted: Any = None) -> Record | None:
        record: Record | None = super().get_student(student_id, submitted)
        return record and self._deduct_student_total(record)

    def get_students(self) -> list[Record]:
        return [*map(self._deduct_student_total, super().get_students())]

    def _filter_existing_notebooks(
        self, assignment_id: str, notebooks: Sequence[SubmittedNotebook]
    ) -> list[SubmittedNotebook]:
        """`notebooks` are all submissions of one notebook. Callers then read `failed_tests`."""
        if not notebooks or not (session := Session.object_session(notebooks[0])):
            return []
        query = select(SubmittedNotebook, SubmittedAssignment.student_id).join(SubmittedAssignment)
        query = query.where(SubmittedNotebook.notebook_id == notebooks[0].notebook_id)
        get_directory, name = self._settings.get_directory, f"{notebooks[0].name}.ipynb"
        existing = [
            notebook
            for notebook, student_id in session.execute(
                query.options(undefer(SubmittedNotebook.failed_tests))
            )
            if (get_directory("autograded", student_id, assignment_id) / name).exists()
        ]
        return sorted(existing, key=lambda notebook: notebook.id)

    def _deduct_score(self, record: Record, assignment_id: str, student_id: str) -> Record:
        for key, points in self._get_deductions(assignment_id).get(student_id, {}).items():
            if key in record:  # a student's record has no subtotals
                record[key] = max(0.0, record[key] - points)
        return record

    def _deduct_notebook_scores(self, records: list[Record], assignment_id: str) -> list[Record]:
        """A deduction applies to an assignment, so it is shown only on its sole notebook."""
        if self._notebook_counts.get(assignment_id) == 1:
            for record in records:
                self._deduct_score(record, assignment_id, record["student"])
        return records

    def _deduct_student_total(self, record: Record) -> Record:
        for assignment_id in self._notebook_counts:
            self._deduct_score(record, assignment_id, record["id"])
        return record

    def _deduct_average(self, record: Record, assignment_id: str) -> Record:
        deductions_by_student = self._get_deductions(assignment_id)
        for deductions in deductions_by_student.values():
            for key, points in deductions.items():
                record[f"average_{key}"] -= points / len(deductions_by_student)
        return record

    def _get_deductions(self, assignment_id: str) -> dict[str, Deductions]:
        """Return the deductions of each graded submission, by student id."""
        if assignment_id not in self._notebook_counts:
            return {}
        if assignment_id not in self._deductions:
            with self.gradebook as gradebook:
                subtotal_keys = _map_subtotal_keys(gradebook.find_assignment(assignment_id))
                apply_late_penalties(self._settings, gradebook, assignment_id)
                submissions = query_submission_scores(gradebook, assignment_id)
            self._deductions[assignment_id] = {
                student_id: _compute_deductions(submission, subtotal_keys)
                for student_id, submission in submissions.items()
            }
        return self._deductions[assignment_id]

    @cached_property
    def _settings(self) -> NbgraderSettings:
        return NbgraderSettings(self.config, self.coursedir)

    @cached_property
    def _deductions(self) -> dict[str, dict[str, Deductions]]:
        return {}

    @cached_property
    def _notebook_counts(self) -> dict[str, int]:
        """By name, for each assignment that has a graded submission."""
        with self.gradebook as gradebook:
            graded = gradebook.db.scalars(select(Assignment).where(Assignment.submissions.any()))
            return {assignment.name: len(assignment.notebooks) for assignment in graded.all()}


def _map_subtotal_keys(assignment: Assignment) -> dict[str, str]:
    """Return the subtotal that includes each cell, by its key in `SubmissionScores.scores`."""
    keys = {}
    for notebook in assignment.notebooks:
        for cell in (*notebook.grade_cells, *notebook.task_cells):
            kind = "code" if cell.cell_type == "code" else "written"
            kind = "task" if cell in notebook.task_cells else kind
            keys[format_cell_key(assignment.name, notebook.name, cell.name)] = f"{kind}_score"
    return keys


def _compute_deductions(submission: SubmissionScores, subtotal_keys: dict[str, str]) -> Deductions:
    """Each subtotal loses its voided points, and a part of the late penalty in proportion to it."""
    deductions: defaultdict[str, float] = defaultdict(float)
    penalty_rate = submission.penalty and submission.penalty / submission.earned_points
    for cell, score in submission.scores.items():
        if points := score.voided_points + penalty_rate * (score.points or 0.0):
            deductions["score"] += points
            deductions[subtotal_keys[cell]] += points
    return deductions
