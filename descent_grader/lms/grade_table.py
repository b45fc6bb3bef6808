"""Query the students and grade columns of an export."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

lazy from nbgrader import api

from descent_grader.datetime_parsing import get_utc_now
from descent_grader.gradebook.deadline_extensions import read_extensions
from descent_grader.gradebook.excusals import read_excused_ids
from descent_grader.gradebook.grade_status import get_grade_statuses, round_points
from descent_grader.gradebook.term_grades import GradeColumn
from descent_grader.lms.roster.enrollment import query_students, read_accounts, read_withdrawn_ids
from descent_grader.lms.roster.student import LmsAccount, Student
lazy from descent_grader.config.nbgrader_settings import NbgraderSettings


@dataclass(frozen=True)
class GradeTable:
    students: Sequence[Student]
    """Sorted by id; includes withdrawn students."""
    columns: Sequence[GradeColumn]
    withdrawn_ids: Set[str]
    accounts: Mapping[str, LmsAccount]


def query_grade_table(
    settings: NbgraderSettings, gradebook: api.Gradebook, lessons: Collection[str]
) -> GradeTable:
    """Return the grades of `lessons`, or of every assignment if it is empty."""
    root, now = Path(settings.coursedir.root), get_utc_now()
    assignments = gradebook.db.query(api.Assignment).order_by(api.Assignment.name).all()
    students = {student.id: student for student in query_students(gradebook)}
    columns = []
    for assignment in assignments:
        if lessons and assignment.name not in lessons:
            continue
        lesson, due_date = assignment.name, assignment.duedate
        statuses = get_grade_statuses(settings, gradebook, assignment)
        students |= {id: Student(id) for id in statuses if id not in students}
        extensions = read_extensions(root, lesson)
        not_due_ids = {
            id
            for id in students
            if due_date and id not in statuses and max(due_date, extensions.get(id, due_date)) > now
        }
        max_points, excused_ids = round_points(assignment.max_score), read_excused_ids(root, lesson)
        columns.append(
            GradeColumn(lesson, max_points, statuses, excused_ids, not_due_ids, due_date)
        )
    sorted_students = [students[id] for id in sorted(students)]
    return GradeTable(sorted_students, columns, read_withdrawn_ids(root), read_accounts(root))
