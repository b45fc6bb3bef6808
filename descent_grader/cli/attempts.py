"""`descent attempts`, `descent undo` and `descent groups`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from descent_grader.attempts.history import (
    LATEST,
    NONE,
    Correction,
    Operation,
    Receipt,
    iter_effective_operations,
)
from descent_grader.attempts.selection import (
    Attempt,
    LessonState,
    list_group_members,
    rank_attempts,
)
from descent_grader.attempts.store import AttemptStore, open_attempt_store
from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.datetime_parsing import (
    format_datetime,
    format_timestamp,
    from_posix_time,
    parse_datetime,
    to_posix_time,
)
from descent_grader.errors import UserError
from descent_grader.formatting import format_count, format_list
from descent_grader.lms.group_file import read_group_file
from descent_grader.lms.roster.enrollment import query_students
from descent_grader.lms.student_matching import StudentMatcher
from descent_grader.sanitization import replace_unprintable
from descent_grader.submissions.storage import parse_optional_timestamp


def manage_attempts(
    lesson: str,
    students: Sequence[str] | None = None,
    choice: str | None = None,
    time: str | None = None,
) -> None:
    if not students and (choice is not None or time is not None):
        raise UserError("--choose and --time need --student ID.")
    with _open_store(lesson) as store:
        student_ids = [_resolve_student(store, name) for name in students or ()]
        if choice is not None:
            _choose_attempt(store, student_ids, choice.strip().lower())
        if time is not None:
            _correct_time(store, student_ids, time)
    for student in student_ids:
        _print_attempts(store, student)
    if not student_ids:
        _print_history(store)


def undo_operation(lesson: str, number: int | None = None) -> None:
    with _open_store(lesson) as store:
        effective = dict(iter_effective_operations(store.operations))
        if number is None:
            candidates = (n for n, item in effective.items() if item.kind not in ("adopt", "undo"))
            if (number := next(candidates, None)) is None:
                raise UserError(f"{store.lesson} has nothing to undo.")
        if number not in effective:
            cause = "is already undone" if 0 < number <= len(store.operations) else "does not exist"
            raise UserError(
                f"Operation {number} {cause}. `descent attempts {store.lesson}` lists them."
            )
        description = f"{number} ({effective[number].kind} {effective[number].description})"
        undo_number = store.append_operation(Operation("undo", description, undoes=number))
    print(f"Undid {description}. To redo it: descent undo {store.lesson} {undo_number}")


def manage_groups(lesson: str, file: Path | None = None) -> None:
    with _open_store(lesson) as store:
        if file:
            with store.settings.open_gradebook() as gradebook:
                matcher = StudentMatcher(query_students(gradebook), store.lesson)
            groups = {} if str(file) == NONE else read_group_file(file, matcher)
            if groups != store.state.declared_groups:
                store.append_operation(Operation("groups", file.name, groups=groups))
    members = list_group_members(store.state.assignment.groups)
    print(f"{store.lesson}: {format_count(len(members), 'group')}.")
    for name, student_ids in sorted(members.items()):
        print(f"  {replace_unprintable(name)}: {', '.join(student_ids)}")


@contextmanager
def _open_store(lesson: str) -> Iterator[AttemptStore]:
    """Yield the store; after its commit, list the students whose counted attempt changed."""
    course = Course.open()
    lesson, settings = course.resolve_lesson_name(lesson), load_nbgrader_settings(course.root)
    with open_attempt_store(course, settings, lesson) as store:
        previous_state = store.state
        yield store

    def get_files_and_time(state: LessonState, student: str) -> tuple[str, str] | None:
        attempt = state.get_attempts(student).counted
        return (attempt.tree, attempt.timestamp_text) if attempt else None

    changed_ids = [
        student
        for student in sorted({*previous_state.students, *store.state.students})
        if get_files_and_time(previous_state, student) != get_files_and_time(store.state, student)
    ]
    removed_ids = {id for id in changed_ids if not store.state.get_attempts(id).counted}
    if removed_ids:
        print(f"Now not handed in: {format_list(sorted(removed_ids))}.")
    if regrade_ids := [id for id in changed_ids if id not in removed_ids]:
        print(f"Changed in submitted/: {format_list(regrade_ids)}. Run `descent grade {lesson}`.")


def _resolve_student(store: AttemptStore, name: str) -> str:
    student = store.id_resolver.resolve_id(name)
    return (
        student if student in store.state.students else store.id_resolver.resolve_enrolled_id(name)
    )


def _list_receipts(store: AttemptStore, student: str) -> dict[str, list[Receipt]]:
    """Return all receipts ever recorded for `student`, by digest, in order of first arrival.

    An attempt's number is its position in this order, so later operations do not change it.
    """
    groups = store.state.declared_groups
    members = {id for id, group in groups.items() if group == groups.get(student)} | {student}
    receipts: dict[str, list[Receipt]] = {}
    for operation in store.operations:
        for receipt in operation.receipts:
            if receipt.student in members:
                receipts.setdefault(receipt.digest, []).append(receipt)
    return receipts


def _choose_attempt(store: AttemptStore, student_ids: Sequence[str], choice: str) -> None:
    operation = Operation("choose", f"attempt {choice} for {format_list(student_ids)}")
    for student in student_ids:
        receipts = _list_receipts(store, student)
        digests = {str(number): digest for number, digest in enumerate(receipts, 1)}
        if choice not in (*digests, LATEST, NONE):
            raise UserError(
                f"{student} has {format_count(len(digests), 'attempt')}. "
                f"--choose takes one's number, `latest` or `none`, not {choice!r}."
            )
        operation.choices[student] = digest = digests.get(choice, choice)
        operation.cutoffs[student] = None
        if all(attempt.digest != digest for attempt in store.state.get_attempts(student).attempts):
            operation.receipts.extend(
                replace(receipt, student=student, is_superseded=True)
                for receipt in receipts.get(digest, ())
            )
    store.append_operation(operation)


def _correct_time(store: AttemptStore, student_ids: Sequence[str], time: str) -> None:
    is_removal = time.strip().lower() == NONE
    text = (
        ""
        if is_removal
        else format_timestamp(to_posix_time(parse_datetime(time, store.course.zone)))
    )
    operation = Operation("edit", f"time {time} for {format_list(student_ids)}")
    for student in student_ids:
        if not (counted := store.state.get_attempts(student).counted):
            raise UserError(f"No attempt counts for {student}, so --time has nothing to change.")
        operation.corrections.append(
            Correction(student, counted.digest, timestamp_text=text, confirms_time=True)
        )
    store.append_operation(operation)


def _print_attempts(store: AttemptStore, student: str) -> None:
    current, receipts = store.state.get_attempts(student), _list_receipts(store, student)
    attempts = {attempt.digest: attempt for attempt in current.attempts}
    rule = "as you chose" if current.is_chosen else "the latest"
    summary = f"* marks the one that counts, {rule}" if current.counted else "none counts"
    print(f"{student}: {format_count(len(receipts), 'attempt')}; {summary}.")
    for number, (digest, equal_receipts) in enumerate(receipts.items(), 1):
        attempt = attempts.get(digest) or rank_attempts(equal_receipts, [])[0]
        notes = _describe_attempt(store, attempt) + ["undone or deleted"] * (digest not in attempts)
        path = store.get_tree_path(attempt.tree).relative_to(store.course.root)
        print(f"{'*' if attempt is current.counted else ' '} {number}  {', '.join(notes)}  {path}")


def _describe_attempt(store: AttemptStore, attempt: Attempt) -> list[str]:
    zone, timestamp = store.course.zone, parse_optional_timestamp(attempt.timestamp_text)
    saved = format_datetime(from_posix_time(attempt.receipt.saved), zone)
    time = format_datetime(timestamp, zone) if timestamp else f"no time (files dated {saved})"
    flags = {
        "draft": attempt.is_draft,
        "late on Canvas": attempt.late_on_canvas,
        "no work on this lesson": not attempt.has_work,
        "edited by hand": attempt.tree != attempt.receipt.tree,
    }
    return [time, f"from {attempt.receipt.source or 'files'}", *filter(flags.__getitem__, flags)]


def _print_history(store: AttemptStore) -> None:
    effective = dict(iter_effective_operations(store.operations))
    print(f"{store.lesson}: {format_count(len(store.operations), 'operation')}.")
    for number, operation in enumerate(store.operations, 1):
        time = from_posix_time(round(operation.recorded_at))
        student_ids = {receipt.student for receipt in operation.receipts}
        student_ids.update(correction.student for correction in operation.corrections)
        student_ids.update(operation.removed, operation.choices, operation.groups or ())
        notes = [format_count(len(student_ids), "student")] * bool(student_ids)
        notes += ["undone"] * (number not in effective)
        text = ", ".join([f"{operation.kind} {replace_unprintable(operation.description)}", *notes])
        print(f"{number:3}  {format_datetime(time, store.course.zone)}  {text}")
    students = sorted(store.state.students.items())
    remarks = {
        "Several attempts": [id for id, item in students if len(item.attempts) > 1],
        "You chose the attempt": [id for id, item in students if item.is_chosen],
        "No attempt counts": [id for id, item in students if item.attempts and not item.counted],
        "No reliable time": [
            id for id, item in students if item.counted and item.counted.needs_time
        ],
    }
    for remark, student_ids_with_remark in remarks.items():
        if student_ids_with_remark:
            print(f"{remark}: {', '.join(student_ids_with_remark)}.")
