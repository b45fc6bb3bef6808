"""The units of work: a group of equal answers to one question, or one held submission."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nbgrader import api

from descent_grader.gradebook.grade_status import GradeStatus
from descent_grader.gradebook.queries import CellScore, SubmissionScores
from descent_grader.gradebook.review import (
    ReviewItem,
    create_cell_review_item,
    get_item_score,
    list_review_items,
)
from descent_grader.result_store import GradingResult
from descent_grader.server.marking.lesson import GradeRow, MarkingLesson, Question, compute_digest


@dataclass(frozen=True)
class Task:
    key: str
    """Equal for equal answers. Leases are taken on it, and its order is unrelated to the roster."""
    rows: list[GradeRow]
    """One for each student of an answer; one for each question of a submission."""
    review_items: Sequence[ReviewItem]
    """Empty once the task is done."""
    result: GradingResult | None
    """Of the student of `rows[0]`."""

    @property
    def id(self) -> str:
        return self.rows[0].id

    @property
    def cursor(self) -> str:
        return self.key + self.id

    @property
    def students(self) -> list[str]:
        return list(dict.fromkeys(row.student for row in self.rows))

    @property
    def version(self) -> str:
        """Changes with anything that a marker saw. A save must quote it."""
        return compute_digest(self.key, self.rows, [item.kind for item in self.review_items])


def list_answer_tasks(lesson: MarkingLesson, question: Question, lock: bool = False) -> list[Task]:
    """Group the answers that are equal, and also have the same score and comment."""
    groups: dict[tuple[str, CellScore, str], Task] = {}
    for row in lesson.query_grades(question, lock=lock):
        result = lesson.read_result(row.student)
        if result and result.failure:
            continue
        cached = lesson.answer_keys.get(row.id)
        if not cached or cached[0] is not result:
            identity = _get_answer_identity(question, row, result)
            cached = result, compute_digest(question.grade_cell_id, identity)
            lesson.answer_keys[row.id] = cached
        if (group_key := (cached[1], row.score, row.comment)) not in groups:
            items = (
                [create_cell_review_item(row.cell, row.score, result)] if row.score.pending else []
            )
            groups[group_key] = Task(cached[1], [], items, result)
        groups[group_key].rows.append(row)
    return sorted(groups.values(), key=lambda task: task.cursor)


def _get_answer_identity(question: Question, row: GradeRow, result: GradingResult | None) -> object:
    """Two answers have one identity only if a marker would see the same for both."""
    score = get_item_score(result, question.cell)
    if result is None or score is None:
        return row.id
    # The answer may be, or depend on, something that `answer_hash` does not cover.
    is_self_contained = (
        not (result.attachments or score.needs_person) if score.written else score.behaviour
    )
    if not score.answer or not is_self_contained:
        return row.id, score.answer_hash, result.file_hash
    variant = question.exercise and question.exercise.select_variant(result.graded_as)
    return score.answer_hash, score.behaviour, score.needs_person, variant


def list_submission_tasks(
    lesson: MarkingLesson, questions: Mapping[str, Question], include_id: str, lock: bool = False
) -> list[Task]:
    """Return the flagged and the failed submissions, and the one with the grade `include_id`."""
    query = lesson.select_notebooks(api.SubmittedAssignment.student_id)
    flagged = set(lesson.db.scalars(query.where(api.SubmittedNotebook.flagged)))
    students = {
        *flagged,
        *lesson.db.scalars(query.join(api.Grade).where(api.Grade.id == include_id)),
        *(
            student
            for student in lesson.db.scalars(query).all()
            if (result := lesson.read_result(student)) and result.failure
        ),
    }
    rows_by_student: defaultdict[str, dict[str, GradeRow]] = defaultdict(dict)
    for cell, question in questions.items():
        for row in lesson.query_grades(question, students, lock):
            rows_by_student[row.student][cell] = row
    tasks = []
    for student, rows in rows_by_student.items():
        scores = {cell: row.score for cell, row in rows.items()}
        status = GradeStatus(submission=SubmissionScores(scores, flagged=student in flagged))
        result = lesson.read_result(student)
        items = [item for item in list_review_items(status, result) if not item.cell]
        key = compute_digest(lesson.name, student, result and result.fingerprint)
        tasks.append(Task(key, list(rows.values()), items, result))
    return sorted(tasks, key=lambda task: task.cursor)
