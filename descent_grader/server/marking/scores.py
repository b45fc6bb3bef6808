"""Write markers' scores to the gradebook, and record each in the history."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

from nbgrader import api
from sqlalchemy import func, insert, select, update

from course_lib.language import _
from descent_grader.datetime_parsing import get_utc_now
from descent_grader.errors import UserError
from descent_grader.gradebook.late_penalties import LatePenaltyUpdater
from descent_grader.server.marking.lesson import GradeRow, MarkingLesson, Question
from descent_grader.server.marking.rubric import RubricRow
from descent_grader.server.marking.tables import MARKS

_POINTS = re.compile(r"[-+]?(\d{1,6}(\.\d{0,9})?|\.\d{1,9}|\d{1,6}/[1-9]\d{0,5})", re.ASCII)
_LATEX_FORMULA = re.compile(r"(?<!\\)\\(?:\((?P<inline>.+?)\\\)|\[(?P<display>.+?)\\\])", re.DOTALL)


@dataclass(frozen=True)
class Mark:
    score: float | None
    """None accepts the automatic score."""
    rubric_rows: Sequence[str] = ()
    adjustment: float = 0.0
    """What the marker added to the sum of `rubric_rows`."""
    comment: str = ""


def parse_points(text: str) -> float:
    """Parse `1.5`, `1,5`, `3/2`, or their full-width forms from a Chinese input method."""
    normalized = unicodedata.normalize("NFKC", text).strip().translate(str.maketrans(",。−", "..-"))
    if not _POINTS.fullmatch(normalized):
        raise UserError(_("“{text}” is not a number of points.").format(text=text[:40]))
    return round(float(Fraction(normalized)), 6)


def parse_score(text: str, question: Question) -> float:
    if not 0 <= (score := parse_points(text)) <= question.max_points:
        message = _("{question}: the score must be from 0 to {maximum:g}, not {score:g}.")
        raise UserError(
            message.format(question=question.title, maximum=question.max_points, score=score)
        )
    return score


def normalize_comment(text: str) -> str:
    r"""Rewrite `\(x\)` and `\[x\]` with dollar signs, which the feedback page typesets."""
    return _LATEX_FORMULA.sub(
        lambda match: f"${match['inline']}$" if match["inline"] else f"$${match['display']}$$",
        text.replace("\0", "").strip(),
    )


def sum_rubric_rows(rubric: Sequence[RubricRow], row_ids: Collection[str]) -> float:
    return sum(row.points for row in rubric if row.id in row_ids)


def clamp_score(points: float, question: Question) -> float:
    """Rounding to 4 places makes three thirds of a point a whole point."""
    return min(max(round(points, 4), 0.0), question.max_points)


def write_marks(
    lesson: MarkingLesson,
    marker: str,
    marks: Sequence[tuple[GradeRow, Mark]],
    action: Literal["mark", "rescore"] = "mark",
) -> None:
    """Apply each mark as Formgrader would, and update the late penalties."""
    if not marks:
        return
    grades = [
        {"id": row.id, "manual_score": mark.score, "needs_manual_grade": False}
        for row, mark in marks
    ]
    comments = [
        {"id": row.comment_id, "manual_comment": mark.comment or None}
        for row, mark in marks
        if row.comment_id and mark.comment != row.comment
    ]
    lesson.db.execute(update(api.Grade), grades)
    if comments:
        lesson.db.execute(update(api.Comment), comments)
    history = [
        _create_history_entry(lesson, marker, row.cell, row.student, mark, action)
        | ({"action": "accept", "score": row.score.automatic} if mark.score is None else {})
        for row, mark in marks
    ]
    lesson.db.execute(insert(MARKS), history)
    updater = LatePenaltyUpdater(lesson.settings, lesson.gradebook, lesson.name)
    updater.update_penalties({row.student for row, _mark in marks})


def release_submission(lesson: MarkingLesson, marker: str, student: str, note: str) -> None:
    """Clear nbgrader's flag. `note` goes into the history only: students never see it."""
    query = lesson.select_notebooks(api.SubmittedNotebook.id)
    ids = lesson.db.scalars(query.where(api.SubmittedAssignment.student_id == student)).all()
    lesson.db.execute(update(api.SubmittedNotebook), [{"id": id, "flagged": False} for id in ids])
    entry = _create_history_entry(lesson, marker, "", student, Mark(None, comment=note), "release")
    lesson.db.execute(insert(MARKS), [entry])


def rescore_question(
    lesson: MarkingLesson, marker: str, question: Question, rubric: Sequence[RubricRow]
) -> int:
    """Recompute the scores that came from `rubric`; return the number that changed.

    A score that was since changed in Formgrader, or is back for review, is left alone.
    """
    scope = {"lesson": lesson.name, "cell": question.cell}
    latest_ids = select(func.max(MARKS.c.id)).filter_by(**scope).group_by(MARKS.c.student)
    latest = {
        entry.student: entry
        for entry in lesson.db.execute(select(MARKS).where(MARKS.c.id.in_(latest_ids)))
    }
    changes = []
    for row in lesson.query_grades(question, lock=True):
        mark = restore_mark(row, latest.get(row.student))
        if mark.rubric_rows and not row.score.pending:
            points = sum_rubric_rows(rubric, mark.rubric_rows) + mark.adjustment
            if (score := clamp_score(points, question)) != mark.score:
                changes.append((row, replace(mark, score=score)))
    write_marks(lesson, marker, changes, "rescore")
    return len(changes)


def query_history(lesson: MarkingLesson, cell: str, student: str) -> list[Any]:
    """Return the entries of `MARKS` for one answer, newest first."""
    query = select(MARKS).filter_by(lesson=lesson.name, cell=cell, student=student)
    return list(lesson.db.execute(query.order_by(MARKS.c.id.desc())))


def restore_mark(row: GradeRow, latest_entry: Any) -> Mark:
    """Return the mark of `row`, with the rubric rows of `latest_entry` if that gave its score."""
    score = row.score.manual
    if latest_entry is None or latest_entry.action == "accept" or latest_entry.score != score:
        return Mark(score, adjustment=score or 0.0, comment=row.comment)
    return Mark(score, latest_entry.rubric_rows, latest_entry.adjustment, row.comment)


def _create_history_entry(
    lesson: MarkingLesson, marker: str, cell: str, student: str, mark: Mark, action: str
) -> dict[str, object]:
    return vars(mark) | {
        "lesson": lesson.name,
        "cell": cell,
        "student": student,
        "marker": marker,
        "time": get_utc_now(),
        "action": action,
    }
