"""`descent withdraw`: end or restore enrollments. A running Hub applies the change to logins."""

from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.lms.roster.enrollment import set_withdrawn
from descent_grader.submissions.student_ids import query_id_resolver


def withdraw_students(students: list[str], undo: bool = False) -> None:
    root = Course.open().root
    with load_nbgrader_settings(root).open_gradebook() as gradebook:
        student_ids = [*map(query_id_resolver(gradebook).resolve_enrolled_id, students)]
    set_withdrawn(root, student_ids, is_withdrawn=not undo)
    outcome = (
        "enrolled again." if undo else "withdrawn. Their grades and files are kept. See --undo."
    )
    for student_id in student_ids:
        print(f"{student_id} is {outcome}")
