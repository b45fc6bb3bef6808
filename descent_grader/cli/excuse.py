"""`descent excuse`: omit an assignment from a student's total and final grade."""

from collections.abc import Sequence

from descent_grader.config.course import Course
from descent_grader.errors import UserError
from descent_grader.gradebook.excusals import read_excused_ids, set_excused
lazy from descent_grader.config.nbgrader_settings import load_nbgrader_settings
lazy from descent_grader.submissions.student_ids import query_id_resolver


def manage_excusals(lesson: str, students: Sequence[str] | None = None, undo: bool = False) -> None:
    course = Course.open()
    name = course.resolve_assignment_name(lesson)
    if students:
        with load_nbgrader_settings(course.root).open_gradebook() as gradebook:
            student_ids = [*map(query_id_resolver(gradebook).resolve_enrolled_id, students)]
        set_excused(course.root, name, student_ids, is_excused=not undo)
    elif undo:
        raise UserError("--undo requires --student ID.")
    excused_ids = sorted(read_excused_ids(course.root, name))
    print(f"Excused from {name}: {', '.join(excused_ids) or 'nobody'}.")
