"""`descent feedback`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from traitlets.config import LoggingConfigurable
lazy from nbgrader.converters import GenerateFeedback, NbGraderException

from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import NbgraderSettings, load_nbgrader_settings
from descent_grader.errors import UserError
from descent_grader.formatting import format_count, format_list
from descent_grader.lms.feedback_archive import get_member_name, write_feedback_archive
from descent_grader.reports.assignment_results import AssignmentResults
from descent_grader.reports.feedback_files import (
    format_invalid_secret_warning,
    format_ungraded_error,
    has_invalid_secret,
    is_lesson,
    prepare_feedback_directory,
)
from descent_grader.reports.feedback_page import FeedbackRenderer
from descent_grader.sanitization import replace_unprintable
from descent_grader.submissions.import_metadata import read_import_metadata

UPLOAD_INSTRUCTIONS = {
    "canvas": 'In Canvas, choose "Re-Upload Submissions". It gives each page the name of the '
    "submitted file, so tell students to save it as feedback.html.",
    "moodle": 'In Moodle, choose "Upload multiple feedback files in a zip".',
}


def write_feedback(
    lesson: str, students: Sequence[str] | None = None, layout: str | None = None
) -> None:
    course, settings = Course.open(), load_nbgrader_settings(Path.cwd())
    name = course.resolve_assignment_name(lesson)
    if is_lesson(course, name):
        _write_lesson_feedback(AssignmentResults.load(course, settings, name), students, layout)
    elif layout:
        raise UserError(f"--layout requires a lesson, and {name} is an ordinary assignment.")
    else:
        _write_nbgrader_feedback(settings, name, students)


def _write_lesson_feedback(
    assignment: AssignmentResults, students: Sequence[str] | None, layout: str | None
) -> None:
    name, settings = assignment.name, assignment.settings
    if unknown_ids := sorted(set(students or ()) - assignment.submission_scores.keys()):
        raise UserError(f"No graded submission of {name} is by {', '.join(unknown_ids)}.")
    selected_ids = sorted(set(students or assignment.statuses.keys() - settings.excluded_ids))
    renderer, written_ids, ungraded_ids = FeedbackRenderer(assignment), [], []
    for student_id in selected_ids:
        if result := assignment.read_current_result(student_id):
            prepare_feedback_directory(renderer, result)
            written_ids.append(student_id)
            if settings.coursedir.groupshared:
                _set_group_permissions(settings.get_directory("feedback", student_id, name))
        else:
            ungraded_ids.append(student_id)
    path_pattern = _get_page_path(assignment, "STUDENT")
    print(f"Wrote feedback for {len(written_ids)} of {len(selected_ids)} students: {path_pattern}")
    if held_count := sum(bool(assignment.statuses[id].holds) for id in written_ids):
        print(f"Answers that are not marked yet or under review say so, for {held_count} of them.")
    if ids := [id for id in written_ids if has_invalid_secret(settings, id, name)]:
        print(format_invalid_secret_warning(name, ids))
    if layout and written_ids:
        _write_archive(assignment, written_ids, layout)
    if ungraded_ids:
        raise UserError(format_ungraded_error(name, ungraded_ids))
    if not layout:
        print(f"On a JupyterHub, hand it back with `nbgrader release_feedback {name}`.")


def _get_page_path(assignment: AssignmentResults, student_id: str) -> Path:
    directory = assignment.settings.get_directory("feedback", student_id, assignment.name)
    return directory / f"{assignment.name}.html"


def _write_archive(assignment: AssignmentResults, student_ids: Sequence[str], layout: str) -> None:
    page_paths, missing_ids = {}, []
    for student_id in student_ids:
        submitted = assignment.settings.get_directory("submitted", student_id, assignment.name)
        if member_name := get_member_name(layout, read_import_metadata(submitted), student_id):
            page_paths[member_name] = _get_page_path(assignment, student_id)
        else:
            missing_ids.append(student_id)
    missing_message = (
        f"No {layout.title()} file name is known for "
        f"{replace_unprintable(format_list(missing_ids))}. "
        f"Run `descent import {assignment.name}` on {layout.title()}'s archive, or send the pages."
    )
    if not page_paths:
        raise UserError(missing_message)
    path = assignment.course.root / "reports" / f"{assignment.name}-feedback-{layout}.zip"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_feedback_archive(path, page_paths)
    print(f"Wrote {path}: {format_count(len(page_paths), 'page')}. {UPLOAD_INSTRUCTIONS[layout]}")
    if missing_ids:
        print(missing_message)


def _set_group_permissions(directory: Path) -> None:
    """Apply nbgrader's `groupshared` modes, so that other instructors can rewrite `directory`."""
    for path in (*directory.iterdir(), directory, directory.parent):
        if path.stat().st_uid == directory.stat().st_uid:
            path.chmod(0o2770 if path.is_dir() else 0o660)


def _write_nbgrader_feedback(
    settings: NbgraderSettings, name: str, students: Sequence[str] | None
) -> None:
    parent = LoggingConfigurable(config=settings.config, log=logging.getLogger(__name__))
    settings.coursedir.assignment_id = name
    for student_id in students or ["*"]:
        settings.coursedir.student_id = student_id
        try:
            GenerateFeedback(coursedir=settings.coursedir, parent=parent, force=True).start()
        except NbGraderException as error:
            raise UserError(f"nbgrader could not write feedback on {name}. {error}") from None
    print(f"Wrote nbgrader's feedback on {name}, which is an ordinary assignment.")
