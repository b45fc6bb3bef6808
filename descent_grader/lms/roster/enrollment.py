"""The students in the gradebook, and which of them have withdrawn."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

lazy from nbgrader import api

from descent_grader.config.course_state import read_state, update_state
from descent_grader.lms.roster.student import LmsAccount, Student


def query_students(gradebook: api.Gradebook) -> list[Student]:
    """Return all students, including withdrawn ones, sorted by id."""
    rows = gradebook.db.query(*(getattr(api.Student, field.name) for field in fields(Student)))
    students = (Student(*(value or "" for value in row)) for row in rows)
    return sorted(students, key=lambda student: student.id)


def read_accounts(root: Path) -> dict[str, LmsAccount]:
    return {id: LmsAccount(**values) for id, values in read_state(root, "lms-accounts").items()}


def store_accounts(root: Path, accounts: Mapping[str, LmsAccount]) -> None:
    """Merge `accounts` into the stored ones; an empty value does not erase a stored value."""
    with update_state(root, "lms-accounts") as stored:
        for id, account in accounts.items():
            if values := {name: value for name, value in vars(account).items() if value}:
                stored.setdefault(id, {}).update(values)


def read_withdrawn_ids(root: Path) -> set[str]:
    return {*read_state(root, "withdrawals")}


def set_withdrawn(root: Path, student_ids: Iterable[str], is_withdrawn: bool) -> None:
    """The gradebook row stays: it keeps the grades, and no command inserts the student again."""
    with update_state(root, "withdrawals") as withdrawals:
        for student_id in student_ids:
            if is_withdrawn:
                withdrawals.setdefault(student_id, datetime.now(UTC).isoformat(timespec="seconds"))
            else:
                withdrawals.pop(student_id, None)
