"""Render the marking page: the lists of lessons and questions, and one task."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC
from typing import Any

from sqlalchemy import func, select

from course_lib.language import _
from descent_grader.gradebook.grade_status import get_grade_statuses
from descent_grader.gradebook.review import get_item_score, list_review_items
from descent_grader.reports.feedback_page import build_part_feedback
from descent_grader.reports.markdown_rendering import render_markdown
from descent_grader.reports.source_listing import ListingRow, build_listing
from descent_grader.reports.templating import extend_environment, render_template
from descent_grader.sanitization import sanitize_markdown
from descent_grader.server.marking import answer_content, scores
from descent_grader.server.marking.labels import ACTION_LABELS, KIND_LABELS, LABELS
from descent_grader.server.marking.lesson import GradeRow, MarkingLesson, Question
from descent_grader.server.marking.rubric import RubricRow, load_rubric
from descent_grader.server.marking.tables import MARKS
from descent_grader.server.marking.tasks import Task
from descent_grader.server.marking.workflow import SUBMISSIONS, Selection, get_rubric_version

MAX_REUSABLE_COMMENTS = 100
MAX_SHORTCUTS = 9

_ENVIRONMENT = extend_environment("descent_grader.server.marking")


def render_page(template_name: str, **values: Any) -> str:
    return render_template(
        template_name,
        LABELS,
        environment=_ENVIRONMENT,
        get_kind_label=lambda kind: _(KIND_LABELS[kind]),
        **values,
    )


def build_overview(lesson: MarkingLesson) -> dict[str, Any]:
    """Return the values of `overview.html`: each queue, with its open students counted by kind."""
    questions = lesson.load_questions()
    assignment = lesson.gradebook.find_assignment(lesson.name)
    statuses = get_grade_statuses(lesson.settings, lesson.gradebook, assignment)
    kind_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for student, status in statuses.items():
        items = list_review_items(status, lesson.read_result(student))
        for cell, kind in {item.cell: item.kind for item in reversed(items)}.items():
            kind_counts[cell or SUBMISSIONS][kind] += 1
    ungraded_count = kind_counts[SUBMISSIONS].pop("ungraded", 0)
    titles = {SUBMISSIONS: _(LABELS["submissions"])} | {q.cell: q.title for q in questions.values()}
    return {
        "title": lesson.source.get_title(),
        "queues": [(cell, title, kind_counts[cell]) for cell, title in titles.items()],
        "student_count": len(statuses) - ungraded_count,
        "ungraded_count": ungraded_count,
        "open_count": sum(counts.total() for counts in kind_counts.values()),
    }


def build_task_response(lesson: MarkingLesson, selection: Selection) -> dict[str, Any]:
    """Return the HTML of `selection`, and the state that the page's script needs."""
    question, task = selection.question, selection.task
    sizes = [(len(t.rows) if question else 1, t.review_items) for t in selection.tasks]
    values: dict[str, Any] = {
        "title": question.title if question else _(LABELS["submissions"]),
        "question": question,
        "task": task,
        "total_count": sum(size for size, _items in sizes),
        "open_count": sum(size for size, items in sizes if items),
    }
    state: dict[str, Any] = {"notice": selection.notice, "task": None}
    if task:
        state |= {"task": task.id, "key": task.key, "cursor": task.cursor, "version": task.version}
        state["is_open"] = bool(task.review_items)
        history = scores.query_history(lesson, question.cell if question else "", task.students[0])
        values["history"] = [_format_history_entry(lesson, entry) for entry in history]
        attachments = values["attachments"] = answer_content.list_attachments(lesson, task.result)
        values["review_items"] = [
            replace(item, reason=_hide_file_names(item.reason, attachments)) if question else item
            for item in task.review_items
        ]
    if task and question:
        rubric = load_rubric(lesson, question)
        marks = _get_marks(lesson, task, selection.tasks, history, rubric, question)
        state |= {
            "marks": {name: asdict(mark) for name, mark in marks.items()},
            "max_points": question.max_points,
            "automatic": task.rows[0].score.automatic,
            "rubric_version": get_rubric_version(rubric),
        }
        score = task.rows[0].score
        values |= _build_answer_values(lesson, question, task) | {
            "rubric": rubric,
            "marks": marks,
            "comments": _list_reusable_comments(lesson, question, selection.tasks),
            "is_set_outside": score.manual not in (None, history[0].score if history else None),
        }
    elif task:
        student = lesson.gradebook.find_student(task.students[0])
        values["student"] = " ".join(
            filter(None, [student.id, student.first_name, student.last_name])
        )
        values["questions"] = selection.questions
    template_name = "answer.html" if question else "submission.html"
    return state | {"html": render_page(template_name if task else "finished.html", **values)}


def _hide_file_names(text: str, attachments: Sequence[answer_content.Attachment]) -> str:
    """Replace each name by the file's label on the page: a name may identify the student."""
    for number, attachment in sorted(
        enumerate(attachments, 1), key=lambda each: -len(each[1].name)
    ):
        text = text.replace(attachment.name, _(LABELS["file"]).format(number=number))
    return text


def _build_answer_values(lesson: MarkingLesson, question: Question, task: Task) -> dict[str, Any]:
    item_score, exercise = get_item_score(task.result, question.cell), question.exercise
    variant_id = task.result.graded_as if task.result else task.students[0]
    exercise = exercise and exercise.for_student(variant_id)
    values: dict[str, Any] = {
        "statement": answer_content.render_statement(lesson, question, variant_id),
        "solution": answer_content.render_solution(lesson, question, variant_id),
        "parameters": exercise.format_variant(exercise.select_variant(variant_id))
        if exercise and exercise.variants
        else "",
        "earlier_marking": item_score and item_score.earlier_marking,
        "is_written": not item_score or item_score.written,
        "written_answer": "",
        "rows": [],
        "part_feedback": [],
    }
    if not item_score or (item_score.written and item_score.answer):
        values["written_answer"] = answer_content.render_written_answer(
            lesson, question, task.students[0]
        ) or render_markdown(sanitize_markdown(item_score.answer if item_score else ""))
    elif exercise and not item_score.written:
        values["rows"] = build_listing(exercise, item_score)
        parts = build_part_feedback(exercise, item_score.verdict, closed_book=False)
        values["part_feedback"] = [
            replace(part, reason=sanitize_markdown(part.reason)) for part in parts
        ]
    else:
        lines = item_score.answer.splitlines()
        values["rows"] = [ListingRow(line, number) for number, line in enumerate(lines, 1)]
    return values


def _get_marks(
    lesson: MarkingLesson,
    task: Task,
    tasks: Sequence[Task],
    history: Sequence[Any],
    rubric: Sequence[RubricRow],
    question: Question,
) -> dict[str, scores.Mark]:
    """Return "current", which fills the form, and "earlier" or "same", which a key applies."""

    def restore_mark(row: GradeRow, entries: Sequence[Any]) -> scores.Mark:
        mark = scores.restore_mark(row, entries[0] if entries else None)
        if not mark.rubric_rows:
            return mark
        points = scores.sum_rubric_rows(rubric, mark.rubric_rows) + mark.adjustment
        return replace(mark, score=scores.clamp_score(points, question))

    row = task.rows[0]
    if not task.review_items:
        return {"current": scores.restore_mark(row, history[0] if history else None)}
    # An open answer starts without points, so that a repeated Enter cannot mark it unread.
    if task.review_items[0].kind == "changed":
        return {"current": scores.Mark(None), "earlier": restore_mark(row, history)}
    marks = {"current": scores.Mark(None, comment=row.comment)}
    for other in tasks:
        if other.key == task.key and not other.review_items:
            entries = scores.query_history(lesson, question.cell, other.students[0])
            return marks | {"same": restore_mark(other.rows[0], entries)}
    return marks


def _list_reusable_comments(
    lesson: MarkingLesson, question: Question, tasks: Sequence[Task]
) -> list[str]:
    """Return the paragraphs in use, commonest first; those with shortcuts in order of first use."""
    counts = Counter(text for task in tasks for text in _split_paragraphs(task.rows[0].comment))
    query = select(MARKS.c.comment).filter_by(lesson=lesson.name, cell=question.cell)
    comments = lesson.db.scalars(query.group_by(MARKS.c.comment).order_by(func.min(MARKS.c.id)))
    paragraphs = [text for comment in comments for text in _split_paragraphs(comment)]
    in_use = [text for text in dict.fromkeys([*paragraphs, *counts]) if text in counts]
    ranked = sorted(in_use, key=lambda text: -counts[text])[:MAX_REUSABLE_COMMENTS]
    return [text for text in in_use if text in ranked[:MAX_SHORTCUTS]] + ranked[MAX_SHORTCUTS:]


def _split_paragraphs(comment: str) -> list[str]:
    return [text.strip() for text in comment.split("\n\n") if text.strip()]


def _format_history_entry(lesson: MarkingLesson, entry: Any) -> dict[str, Any]:
    time = entry.time.replace(tzinfo=UTC).astimezone(lesson.course.zone)
    action = _(ACTION_LABELS[entry.action])
    return dict(entry._mapping) | {"time": f"{time:%Y-%m-%d %H:%M}", "action": action}
