"""`descent deadline`: deadlines and extensions, in the course's time zone."""

from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.api import Assignment, Gradebook, MissingEntry, SubmittedAssignment
from sqlalchemy.orm import Query, Session

from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.datetime_parsing import format_datetime, get_utc_now, parse_datetime
from descent_grader.errors import UserError
from descent_grader.formatting import format_list
from descent_grader.gradebook.deadline_extensions import (
    read_extension_settings,
    read_granted_extensions,
    write_extensions,
)
from descent_grader.gradebook.late_penalties import apply_late_penalties
from descent_grader.submissions.lms_assignment import read_lms_assignment
from descent_grader.submissions.student_ids import query_id_resolver


def manage_deadlines(
    lesson: str | None = None, when: str | None = None, student: str | None = None
) -> None:
    course = Course.open()
    lessons = [course.resolve_lesson_name(lesson)] if lesson else course.list_lessons()
    settings = load_nbgrader_settings(course.root)
    is_removal = when is not None and when.strip().lower() == "none"
    date = None if when is None or is_removal else parse_datetime(when, course.zone)
    with settings.open_gradebook() as gradebook:
        if student is not None:
            student = query_id_resolver(gradebook).resolve_enrolled_id(student)
        late_ids: list[str] = []
        if when is not None:
            assignment = _find_assignment(gradebook, lessons[0])
            extensions = read_extension_settings(course.root, assignment.name)
            previous_date = extensions.get(student) if student else assignment.duedate
            _set_deadline(course.root, assignment, student, date)
            late_ids = apply_late_penalties(settings, gradebook, lessons[0])
            if previous_date and previous_date != date:
                print(f"It was {format_datetime(previous_date, course.zone)}.")
        print(f"Times are in {course.timezone}.")
        for assignment in gradebook.db.query(Assignment).order_by(Assignment.name):
            if assignment.name in lessons:
                _print_deadlines(course, assignment, student)
    if date and date < get_utc_now():
        print("That time has already passed.")
    if late_ids:
        print(f"Late now: {format_list(late_ids)}.")


def _find_assignment(gradebook: Gradebook, lesson: str) -> Assignment:
    try:
        return gradebook.find_assignment(lesson)
    except MissingEntry:
        raise UserError(f"{lesson} is not in the gradebook yet. Run `descent init .`.") from None


def _query_extended_submissions(assignment: Assignment) -> list[SubmittedAssignment]:
    query: Query[Any] = Query(SubmittedAssignment, Session.object_session(assignment))
    query = query.filter_by(assignment_id=assignment.id)
    return query.filter(SubmittedAssignment.extension.is_not(None)).all()


def _get_nbgrader_extensions(root: Path, assignment: Assignment) -> dict[str, datetime | None]:
    """Return the deadlines of the extensions granted through nbgrader, by student id."""
    due_date, known = assignment.duedate, read_extension_settings(root, assignment.name)
    return {
        submission.student_id: due_date + submission.extension
        for submission in _query_extended_submissions(assignment)
        if due_date and submission.extension and submission.student_id not in known
    }


def _set_deadline(
    root: Path, assignment: Assignment, student: str | None, date: datetime | None
) -> None:
    dates = _get_nbgrader_extensions(root, assignment)
    dates |= read_granted_extensions(root, assignment.name)
    if student is None:
        assignment.duedate = date
    elif date is None:
        dates.pop(student, None)
        if read_lms_assignment(root, assignment.name).extensions.get(student):
            dates[student] = None  # overrides Moodle's
    elif assignment.duedate is None:
        raise UserError(f"{assignment.name} has no deadline to extend. Set one first.")
    elif date <= assignment.duedate:
        raise UserError(
            "An extension must end after the class's deadline; "
            f"`descent deadline {assignment.name}` shows it."
        )
    else:
        dates[student] = date
    write_extensions(root, assignment.name, dates)
    for submission in _query_extended_submissions(assignment):
        if submission.student_id not in dates:
            submission.extension = None


def _print_deadlines(course: Course, assignment: Assignment, student: str | None) -> None:
    due_date = assignment.duedate
    deadline = format_datetime(due_date, course.zone) if due_date else "no deadline"
    print(f"{assignment.name}: {deadline}")
    dates = _get_nbgrader_extensions(course.root, assignment)
    for id, date in sorted((dates | read_extension_settings(course.root, assignment.name)).items()):
        if due_date and date and date > due_date and student in (None, id):
            print(f"  {id}: extended to {format_datetime(date, course.zone)}")
