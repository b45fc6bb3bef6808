"""The marking page's operations on one course, independent of HTTP. Use it from one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from course_lib.language import _
from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.errors import UserError
from descent_grader.reports.assignment_results import AssignmentResults
from descent_grader.reports.markdown_rendering import render_markdown
from descent_grader.server.marking import answer_content, views, workflow
from descent_grader.server.marking.leases import Client
from descent_grader.server.marking.lesson import MarkingLesson
from descent_grader.server.marking.scores import normalize_comment

MAX_CACHED_LESSONS = 3
"""The results of one lesson take about 130 MB for 5,000 students."""
_TASK_ACTIONS = {
    "open": workflow.open_task,
    "save": workflow.save_task,
    "rubric": workflow.save_rubric,
}


class MarkingService:
    def __init__(self, root: Path) -> None:
        self.course, self._settings = Course.open(root), load_nbgrader_settings(root)
        self._gradebook = self._settings.open_gradebook()
        self._get_lesson = lru_cache(MAX_CACHED_LESSONS)(self._load_lesson)

    def close(self) -> None:
        self._gradebook.close()

    def render_lessons(self, **values: Any) -> str:
        with self._end_session():
            query = select(api.Assignment.name).join(api.SubmittedAssignment).distinct()
            graded = set(self._gradebook.db.scalars(query))
        lessons = {
            name: AssignmentResults(self.course, self._settings, name, {}, {}).get_title()
            for name in self.course.list_lessons()
            if name in graded
        }
        return views.render_page("lessons.html", lessons=lessons, **values)

    def render_overview(self, name: str, **values: Any) -> str:
        with self._open_lesson(name) as lesson:
            overview = views.build_overview(lesson)
        return views.render_page("overview.html", lesson=name, **overview, **values)

    def handle_request(self, name: str, action: str, marker: str, body: bytes) -> dict[str, Any]:
        """`body` is the JSON of a `workflow.Request`."""
        request = workflow.Request.model_validate_json(body)
        client = Client(request.client, marker)
        with self._open_lesson(name) as lesson:
            if action == "preview":
                return {"html": render_markdown(normalize_comment(request.comment))}
            if action == "lease":
                workflow.renew_lease(lesson, client, request.task)
                return {}
            if action == "cells":
                cells = answer_content.render_other_cells(
                    lesson, _find_student(lesson, request.task)
                )
                return {"html": "<hr>".join(cells)}
            return views.build_task_response(lesson, _TASK_ACTIONS[action](lesson, client, request))

    def find_attachment(self, name: str, task_id: str, index: int) -> answer_content.Attachment:
        with self._open_lesson(name) as lesson:
            result = lesson.read_result(_find_student(lesson, task_id))
            attachments = answer_content.list_attachments(lesson, result)
        if index >= len(attachments) or attachments[index].kind == "other":
            raise UserError(f"The answer has no displayable attachment with index {index}.")
        return attachments[index]

    @contextmanager
    def _open_lesson(self, name: str) -> Iterator[MarkingLesson]:
        if name not in self.course.list_lessons():
            raise UserError(_("This course has no lesson {name}.").format(name=name))
        built_at = self.course.get_source_notebook_path(name).stat().st_mtime
        with self._end_session():
            yield self._get_lesson(name, built_at)

    def _load_lesson(self, name: str, _built_at: float) -> MarkingLesson:
        """`_built_at` is part of the cache key, so that a rebuilt lesson is loaded again."""
        return MarkingLesson(self.course, self._settings, self._gradebook, name)

    @contextmanager
    def _end_session(self) -> Iterator[None]:
        """Hold no transaction between requests, so that the next one reads fresh rows."""
        try:
            yield
        except SQLAlchemyError as error:
            raise self._settings.wrap_database_error(error) from None
        finally:
            self._gradebook.db.close()


def _find_student(lesson: MarkingLesson, grade_id: str) -> str:
    query = lesson.select_notebooks(api.SubmittedAssignment.student_id).join(api.Grade)
    if (student := lesson.db.scalar(query.where(api.Grade.id == grade_id))) is None:
        raise UserError(f"{lesson.name} has no grade with id {grade_id!r}.")
    return str(student)
