"""The requests of the marking page. Each runs in one transaction, and returns what to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, Field

from course_lib.language import _
from descent_grader.errors import UserError
from descent_grader.server.marking import scores
from descent_grader.server.marking.errors import ConflictError
from descent_grader.server.marking.leases import Client, acquire_lease, release_lease
from descent_grader.server.marking.lesson import MarkingLesson, Question, compute_digest
from descent_grader.server.marking.rubric import RubricRow, load_rubric, store_rubric
from descent_grader.server.marking.tasks import Task, list_answer_tasks, list_submission_tasks

SUBMISSIONS = "*"
"""In place of a question's cell, selects the queue of whole submissions."""

type Identifier = Annotated[str, Field(max_length=300)]


class RubricInput(BaseModel):
    id: Identifier = ""
    points: Identifier
    text: str = Field(max_length=2000)


class Request(BaseModel):
    client: Identifier
    question: Identifier
    task: Identifier = ""
    version: Identifier = ""
    cursor: Identifier = ""
    """Without `task`, the next task after this position is opened."""
    include_done: bool = False
    rubric_rows: list[Identifier] = Field([], max_length=50)
    score: Identifier = ""
    """As typed; it overrides the sum of `rubric_rows`."""
    accept_automatic: bool = False
    comment: str = Field("", max_length=10_000)
    cell_scores: dict[Identifier, Identifier] = {}
    """For a submission, the typed scores by cell."""
    rubric: list[RubricInput] = Field([], max_length=50)
    rubric_version: Identifier = ""


@dataclass(frozen=True)
class Selection:
    questions: Mapping[str, Question]
    question: Question | None
    """None for the queue of submissions."""
    tasks: Sequence[Task]
    task: Task | None = None
    """None if no task is left, or other markers hold all that are."""
    notice: str = ""


def open_task(lesson: MarkingLesson, client: Client, request: Request) -> Selection:
    with lesson.open_transaction():
        return _lease_task(lesson, client, _load_selection(lesson, request), request)


def save_task(lesson: MarkingLesson, client: Client, request: Request) -> Selection:
    """Store the decision on `request.task`, and lease the next task."""
    with lesson.open_score_transaction():
        selection = _load_selection(lesson, request, lock=True)
        if not (task := selection.task) or task.version != request.version:
            raise ConflictError(
                _("Somebody marked this, or it was graded again, after you opened it.")
            )
        if question := selection.question:
            mark = _create_mark(question, load_rubric(lesson, question), task, request)
            marks = [(row, mark) for row in task.rows]
            scores.write_marks(lesson, client.marker, marks)
            rows = lesson.query_grades(question, task.students)
        else:
            _save_submission(lesson, client, selection.questions, task, request)
            rows = task.rows
        # Only this task changed, and loading all of them again would double the response time.
        saved_task = replace(task, rows=rows, review_items=())
        tasks = [saved_task if each is task else each for each in selection.tasks]
        selection = replace(selection, tasks=tasks, task=None)
        following = request.model_copy(update={"task": "", "cursor": task.cursor})
        selection = _lease_task(lesson, client, selection, following)
    return replace(selection, notice=_("Saved."))


def save_rubric(lesson: MarkingLesson, client: Client, request: Request) -> Selection:
    with lesson.open_score_transaction():
        if not (question := lesson.load_questions().get(request.question)):
            raise UserError("A submission has no rubric; `question` must name a cell.")
        if get_rubric_version(load_rubric(lesson, question)) != request.rubric_version:
            raise ConflictError(_("Somebody changed the rubric after you opened it."))
        rows = [
            RubricRow(row.id, scores.parse_points(row.points), scores.normalize_comment(row.text))
            for row in request.rubric
        ]
        if not all(row.text for row in rows):
            raise UserError(_("Each rubric row needs a description."))
        store_rubric(lesson, question, rows)
        rubric = load_rubric(lesson, question)
        count = scores.rescore_question(lesson, client.marker, question, rubric)
        selection = _lease_task(lesson, client, _load_selection(lesson, request), request)
    notice = _("The rubric is saved. Scores that changed: {count}.").format(count=count)
    return replace(selection, notice=notice)


def renew_lease(lesson: MarkingLesson, client: Client, task_key: str) -> None:
    """Extend the lease of `client` on `task_key`; if that is empty, only release the lease."""
    with lesson.open_transaction():
        markers_by_task = release_lease(lesson, client)
        if task_key in markers_by_task:
            raise _create_lease_error(markers_by_task[task_key])
        if task_key:
            acquire_lease(lesson, client, task_key)


def get_rubric_version(rubric: Sequence[RubricRow]) -> str:
    return compute_digest(rubric)


def _load_selection(lesson: MarkingLesson, request: Request, lock: bool = False) -> Selection:
    questions = lesson.load_questions()
    if question := questions.get(request.question):
        tasks = list_answer_tasks(lesson, question, lock)
    elif request.question == SUBMISSIONS:
        tasks = list_submission_tasks(lesson, questions, request.task, lock)
    else:
        raise UserError(f"{lesson.name} has no question {request.question!r}.")
    matches = (task for task in tasks if any(row.id == request.task for row in task.rows))
    return Selection(questions, question, tasks, next(matches, None))


def _lease_task(
    lesson: MarkingLesson, client: Client, selection: Selection, request: Request
) -> Selection:
    markers_by_task, task = release_lease(lesson, client), selection.task
    if task and task.key in markers_by_task:
        raise _create_lease_error(markers_by_task[task.key])
    if not task:
        free = [task for task in selection.tasks if task.key not in markers_by_task]
        following = [task for task in free if task.cursor > request.cursor]
        # The queue wraps around, so that skipped tasks come back.
        candidates = following if request.include_done else following + free
        task = next((t for t in candidates if t.review_items or request.include_done), None)
    if task:
        acquire_lease(lesson, client, task.key)
    return replace(selection, task=task)


def _create_lease_error(marker: str) -> UserError:
    return UserError(_("{marker} has this open.").format(marker=marker))


def _create_mark(
    question: Question, rubric: Sequence[RubricRow], task: Task, request: Request
) -> scores.Mark:
    comment = scores.normalize_comment(request.comment)
    if not {row.id for row in rubric}.issuperset(request.rubric_rows):
        raise ConflictError(_("Somebody changed the rubric after you opened it."))
    points = scores.sum_rubric_rows(rubric, request.rubric_rows)
    if request.score.strip():
        score = scores.parse_score(request.score, question)
        return scores.Mark(score, request.rubric_rows, score - points, comment)
    if request.rubric_rows:
        return scores.Mark(scores.clamp_score(points, question), request.rubric_rows, 0.0, comment)
    if request.accept_automatic and task.rows[0].score.automatic is not None:
        return scores.Mark(None, comment=comment)
    raise UserError(_("Choose a rubric row or type a score. Press 0 for no points."))


def _save_submission(
    lesson: MarkingLesson,
    client: Client,
    questions: Mapping[str, Question],
    task: Task,
    request: Request,
) -> None:
    marks, has_failed = [], any(item.kind == "failed" for item in task.review_items)
    for row in task.rows:
        question = questions[row.cell]
        if typed := request.cell_scores.get(row.cell, "").strip():
            score = scores.parse_score(typed, question)
        elif has_failed and row.score.pending and not question.max_points:
            score = 0.0
        elif has_failed and row.score.pending:
            raise UserError(_("Type a score for each question. Press 0 for no points."))
        else:
            continue
        marks.append((row, scores.Mark(score, (), score, row.comment)))
    if not marks and not request.accept_automatic:
        raise UserError(_("Press A to keep the scores, or type new ones."))
    scores.write_marks(lesson, client.marker, marks)
    note = scores.normalize_comment(request.comment)
    scores.release_submission(lesson, client.marker, task.students[0], note)
