"""Read a lesson's scores from the gradebook in a constant number of queries.

nbgrader's totals are correlated subqueries, which it loads with one query for each object.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any

lazy from nbgrader import api
lazy from sqlalchemy import select

from descent_grader.verdict import Status


@dataclass(frozen=True)
class CellScore:
    """One graded cell of one submission."""

    max_points: float
    automatic: float | None = None
    manual: float | None = None
    extra_credit: float = 0.0
    pending: bool = True
    """Whether the cell needs manual grading or review."""
    voided_points: float = 0.0
    """The manual score of a cell now worth 0 points. It stays stored in case that is reverted."""

    @property
    def stored_points(self) -> float:
        """The points that nbgrader's totals include."""
        return self._awarded_points + self.voided_points

    @property
    def _awarded_points(self) -> float:
        score = self.automatic if self.manual is None else self.manual
        return 0.0 if score is None else score + self.extra_credit

    @property
    def points(self) -> float | None:
        return None if self.pending else self._awarded_points

    def get_status(self, verdict_status: Status | None) -> Status:
        """Return the effective status: a manual score overrides `verdict_status`."""
        if self.points is None:
            return "undecided"
        is_verdict_current = self.manual in (None, self.automatic) or not self.max_points
        if verdict_status is not None and verdict_status != "undecided" and is_verdict_current:
            return verdict_status
        earned = self.points - self.extra_credit
        return "right" if earned >= self.max_points else "partial" if earned > 0 else "wrong"


@dataclass(frozen=True)
class SubmissionScores:
    """The scores, comments and lateness of one submission."""

    scores: Mapping[str, CellScore] = field(default_factory=dict)
    """Keyed by `format_cell_key`."""
    comments: Mapping[str, str] = field(default_factory=dict)
    timestamp: datetime | None = None
    stored_penalty: float = 0.0
    due_date: datetime | None = None
    """Includes the student's extension."""
    flagged: bool = False
    """nbgrader's flag on any notebook of the submission. Only a person clears it."""

    @property
    def lateness(self) -> timedelta:
        zero = timedelta()
        return (
            max(zero, self.timestamp - self.due_date) if self.timestamp and self.due_date else zero
        )

    @property
    def penalty(self) -> float:
        """`stored_penalty`, scaled to exclude the part that applies to voided or pending scores."""
        stored = (
            sum(score.stored_points for score in self.scores.values()) if self.stored_penalty else 0
        )
        return self.stored_penalty * (self.earned_points / stored) if stored else 0.0

    @property
    def earned_points(self) -> float:
        """Before the late penalty."""
        return sum(score.points or 0.0 for score in self.scores.values())

    @property
    def total(self) -> float:
        return max(0.0, self.earned_points - self.penalty)

    @property
    def max_points(self) -> float:
        return sum(score.max_points for score in self.scores.values())

    @property
    def pending_points(self) -> float:
        """The maximum points of the cells that need manual grading."""
        return sum(score.max_points for score in self.scores.values() if score.pending)

    def get_score(self, exercise_id: str) -> CellScore | None:
        """A free response is scored on its answer cell; any other exercise on its test cell."""
        return self.scores.get(exercise_id) or self.scores.get(f"{exercise_id}-answer")


def create_cell_score(
    max_points: float,
    automatic: float | None,
    manual: float | None,
    extra_credit: float,
    pending: bool,
) -> CellScore:
    """Formgrader rejects `manual > max_points`, so such a score predates a change of points."""
    if manual is None or manual <= max_points:
        return CellScore(max_points, automatic, manual, extra_credit, pending)
    if not max_points and automatic is not None:
        return CellScore(
            max_points,
            automatic,
            None,
            extra_credit,
            pending and bool(extra_credit),
            voided_points=manual,
        )
    return CellScore(max_points, automatic, manual, extra_credit, pending=True)


def format_cell_key(lesson: str, notebook: str, grade_id: str) -> str:
    """Return the key of a cell in `SubmissionScores.scores`."""
    return grade_id if notebook == lesson else f"{notebook}/{grade_id}"


def query_submission_scores(gradebook: api.Gradebook, lesson: str) -> dict[str, SubmissionScores]:
    """Return scores by student id."""
    assignment = gradebook.find_assignment(lesson)
    notebook_table, submission_table = api.SubmittedNotebook, api.SubmittedAssignment

    def execute_for_assignment(query: Any) -> Any:
        query = query.join(submission_table).where(submission_table.assignment_id == assignment.id)
        return gradebook.db.execute(query)

    def select_by_cell(table: Any, *columns: Any) -> Any:
        query = select(submission_table.student_id, table.cell_id, *columns)
        return query.select_from(table).join(notebook_table)

    cell_names: dict[str, str] = {}
    max_points: dict[str, float] = {}
    for notebook in assignment.notebooks:
        graded = [*notebook.grade_cells, *notebook.task_cells]
        cell_names |= {
            cell.id: format_cell_key(lesson, notebook.name, cell.name)
            for cell in [*graded, *notebook.solution_cells]
        }
        max_points |= {cell.id: cell.max_score for cell in graded}

    scores: defaultdict[str, dict[str, CellScore]] = defaultdict(dict)
    grade, create_score = api.Grade, cache(create_cell_score)  # few distinct scores occur
    columns = grade.auto_score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade
    for student_id, cell, automatic, manual, extra_credit, pending in execute_for_assignment(
        select_by_cell(grade, *columns)
    ):
        scores[student_id][cell_names[cell]] = create_score(
            max_points[cell], automatic, manual, extra_credit or 0.0, pending
        )

    comments: defaultdict[str, dict[str, str]] = defaultdict(dict)
    comment = api.Comment.manual_comment
    for student_id, cell, text in execute_for_assignment(
        select_by_cell(api.Comment, comment).where(comment != "")
    ):
        comments[student_id][cell_names[cell]] = text

    submissions: dict[str, SubmissionScores] = {}
    time_columns = submission_table.timestamp, submission_table.extension
    notebook_columns = notebook_table.late_submission_penalty, notebook_table.flagged
    query = select(submission_table.student_id, *time_columns, *notebook_columns)
    for student_id, timestamp, extension, penalty, flagged in execute_for_assignment(
        query.select_from(notebook_table)
    ):
        if student_id in scores:
            due_date = assignment.duedate and assignment.duedate + (extension or timedelta())
            previous = submissions.get(student_id, SubmissionScores())
            submissions[student_id] = SubmissionScores(
                scores[student_id],
                comments[student_id],
                timestamp,
                previous.stored_penalty + (penalty or 0.0),
                due_date,
                previous.flagged or flagged,
            )
    return submissions
