"""Write automatic scores to nbgrader's gradebook, in batched transactions.

A manual mark is replaced only by an earlier one, when the answer that had it returns.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from nbgrader.api import (
    Comment,
    Grade,
    Gradebook,
    Notebook,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
    new_uuid,
)
from sqlalchemy import insert, select, update

from descent_grader.gradebook.manual_marks import compute_review_state
from descent_grader.result_store import GradingResult
from descent_grader.submissions.assignment import AssignmentSpec

NO_RESPONSE = "No response."


@dataclass(frozen=True)
class GradebookUpdate:
    result: GradingResult
    previous_result: GradingResult | None
    timestamp: datetime | None


class GradebookWriter:
    """Reads and writes the gradebook rows of one notebook of one assignment."""

    def __init__(
        self, gradebook: Gradebook, notebook: Notebook, assignment: AssignmentSpec
    ) -> None:
        self._db, self._assignment = gradebook.db, assignment
        self._assignment_id, self._notebook_id = notebook.assignment_id, notebook.id
        self._grade_cell_ids = {
            cell.name: cell.id for cell in (*notebook.grade_cells, *notebook.task_cells)
        }
        self._comment_cell_ids = {
            cell.name: cell.id for cell in (*notebook.solution_cells, *notebook.task_cells)
        }

    def read_auto_scores(self) -> dict[str, dict[str, float | None]]:
        """Return the automatic scores by student id, then by item id."""
        items = {
            self._grade_cell_ids[item.grade_id]: item.id for item in self._assignment.items.values()
        }
        query = self._select_for_notebook(
            SubmittedAssignment.student_id, Grade.cell_id, Grade.auto_score
        )
        scores: dict[str, dict[str, float | None]] = defaultdict(dict)
        for student, cell, score in self._db.execute(query.join(Grade)):
            if cell in items:
                scores[student][items[cell]] = score
        self._db.rollback()
        return scores

    def write_updates(self, updates: Sequence[GradebookUpdate]) -> list[GradingResult]:
        """Return the results with `earlier_marking` and `settled_marks` set. The caller commits."""
        notebook_ids = self._upsert_submissions(updates)
        columns = Grade.auto_score, Grade.manual_score, Grade.extra_credit, Grade.needs_manual_grade
        grades = self._lock_rows(Grade, columns, self._grade_cell_ids, notebook_ids)
        comments = self._lock_rows(
            Comment, (Comment.manual_comment,), self._comment_cell_ids, notebook_ids
        )
        new_grades, new_comments, restored_comments, flag_rows, results = [], [], [], [], []
        for pending_update in updates:
            notebook_id, result = notebook_ids[pending_update.result.student], pending_update.result
            is_blank_by_key = dict.fromkeys(self._comment_cell_ids, False)
            marks, settled_marks = dict(result.marks), {}
            for item in self._assignment.items.values():
                row = grades.get((notebook_id, self._grade_cell_ids[item.grade_id]))
                comment = comments.get(
                    (notebook_id, self._comment_cell_ids.get(item.answer_key, ""))
                )
                score = result.marks.get(item.id)
                state = compute_review_state(
                    result,
                    pending_update.previous_result,
                    item.id,
                    row,
                    comment and comment.manual_comment,
                )
                values = {
                    "auto_score": score and score.points,
                    "needs_manual_grade": state.needs_manual_grade,
                }
                if state.settled_marks:
                    settled_marks[item.id] = state.settled_marks
                if mark := state.restored_mark:
                    values.update(
                        manual_score=mark["manual_score"], extra_credit=mark["extra_credit"]
                    )
                    if comment:
                        restored_comments.append(
                            {"id": comment.id, "manual_comment": mark["comment"]}
                        )
                new_grades.append((notebook_id, self._grade_cell_ids[item.grade_id], values))
                if item.answer_key in is_blank_by_key and score:
                    is_blank_by_key[item.answer_key] = (
                        score.verdict.status == "unanswered" and not score.answer
                    )
                if score and state.earlier_marking:
                    marks[item.id] = replace(score, earlier_marking=state.earlier_marking)
            results.append(replace(result, marks=marks, settled_marks=settled_marks))
            new_comments += [
                (
                    notebook_id,
                    self._comment_cell_ids[key],
                    {"auto_comment": NO_RESPONSE if is_blank else None},
                )
                for key, is_blank in is_blank_by_key.items()
            ]
            if (is_flagged := _compute_flag(pending_update)) is not None:
                flag_rows.append({"id": notebook_id, "flagged": is_flagged})
        self._upsert_rows(Grade, grades, new_grades)
        self._upsert_rows(Comment, comments, new_comments)
        self._execute_batch(update(Comment), restored_comments)
        self._execute_batch(update(SubmittedNotebook), flag_rows)
        return results

    def _select_for_notebook(self, *columns: Any) -> Any:
        joined = select(*columns).select_from(SubmittedAssignment).join(SubmittedNotebook)
        return joined.where(SubmittedNotebook.notebook_id == self._notebook_id)

    def _upsert_submissions(self, updates: Sequence[GradebookUpdate]) -> dict[str, str]:
        """Insert any missing rows, and return the submitted notebook ids by student id."""
        timestamps = {
            pending_update.result.student: pending_update.timestamp for pending_update in updates
        }
        enrolled = set(self._db.scalars(select(Student.id).where(Student.id.in_(timestamps))))
        self._execute_batch(
            insert(Student), [{"id": student} for student in timestamps if student not in enrolled]
        )
        student_filter = SubmittedAssignment.student_id.in_(timestamps)
        query = select(SubmittedAssignment.student_id, SubmittedAssignment.id).where(
            student_filter, SubmittedAssignment.assignment_id == self._assignment_id
        )
        submissions = dict(self._db.execute(query).all())
        timestamp_rows = [
            {"id": row_id, "timestamp": timestamps[student]}
            for student, row_id in submissions.items()
        ]
        self._execute_batch(update(SubmittedAssignment), timestamp_rows)
        new_rows = [
            {
                "id": new_uuid(),
                "assignment_id": self._assignment_id,
                "student_id": student,
                "timestamp": timestamp,
            }
            for student, timestamp in timestamps.items()
            if student not in submissions
        ]
        self._execute_batch(insert(SubmittedAssignment), new_rows)
        submissions |= {row["student_id"]: row["id"] for row in new_rows}

        query = self._select_for_notebook(SubmittedAssignment.student_id, SubmittedNotebook.id)
        notebooks = dict(self._db.execute(query.where(student_filter)).all())
        missing = {student: new_uuid() for student in timestamps if student not in notebooks}
        rows = [
            {"id": row_id, "assignment_id": submissions[student], "notebook_id": self._notebook_id}
            for student, row_id in missing.items()
        ]
        self._execute_batch(insert(SubmittedNotebook), rows)
        return notebooks | missing

    def _lock_rows(
        self, table: Any, columns: Any, cell_ids: Mapping[str, str], notebook_ids: Mapping[str, str]
    ) -> dict[tuple[str, str], Any]:
        query = select(table.id, table.notebook_id, table.cell_id, *columns).where(
            table.cell_id.in_(cell_ids.values()), table.notebook_id.in_(notebook_ids.values())
        )
        # On PostgreSQL, FOR UPDATE blocks a concurrent Formgrader save until the commit.
        rows = self._db.execute(query.with_for_update())
        return {(row.notebook_id, row.cell_id): row for row in rows}

    def _upsert_rows(
        self,
        table: Any,
        existing_rows: Mapping[Any, Any],
        new_rows: Sequence[tuple[str, str, dict[str, Any]]],
    ) -> None:
        changed = [
            {"id": existing_rows[notebook_id, cell_id].id, **values}
            for notebook_id, cell_id, values in new_rows
            if (notebook_id, cell_id) in existing_rows
        ]
        added = [
            {"notebook_id": notebook_id, "cell_id": cell_id, **values}
            for notebook_id, cell_id, values in new_rows
            if (notebook_id, cell_id) not in existing_rows
        ]
        self._execute_batch(update(table), changed)
        self._execute_batch(insert(table.__table__), added)

    def _execute_batch(self, statement: Any, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._db.execute(statement, rows)


def _compute_flag(pending_update: GradebookUpdate) -> bool | None:
    """Return the new value of `SubmittedNotebook.flagged`; None to keep what a person chose."""
    result, previous_result = pending_update.result, pending_update.previous_result
    previous_reasons = set(previous_result.needs_person if previous_result else ())
    if not result.needs_person:
        return False if previous_reasons else None
    is_resubmitted = previous_result and previous_result.file_hash != result.file_hash
    return True if is_resubmitted or set(result.needs_person) - previous_reasons else None
