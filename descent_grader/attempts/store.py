"""Append to a lesson's history, and keep `submitted/` equal to the attempts that count."""

import json
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from descent_grader.attempts.adoption import SubmissionAdopter
from descent_grader.attempts.file_trees import LessonClassifier, copy_tree
from descent_grader.attempts.history import (
    Operation,
    encode_operation,
    get_operation_path,
    read_operations,
)
from descent_grader.attempts.selection import (
    LMS_NAMES,
    LessonState,
    StudentAttempts,
    derive_lesson_state,
)
from descent_grader.config.course import Course
from descent_grader.config.locking import acquire_grading_lock
from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.datetime_parsing import format_timestamp
from descent_grader.errors import UserError
from descent_grader.file_transaction import FileTransaction, open_file_transaction
from descent_grader.submissions import import_metadata
from descent_grader.submissions.import_metadata import ImportMetadata
from descent_grader.submissions.lms_assignment import get_lms_assignment_path
from descent_grader.submissions.storage import (
    LAST_CHANGED_FILE_NAME,
    REPLACED_DIRECTORY,
    TIMESTAMP_FILE_NAME,
)
from descent_grader.submissions.student_ids import query_id_resolver


@dataclass(frozen=True)
class _DirectoryContent:
    """What a student's directory in `submitted/` holds. Equality ignores `metadata`."""

    tree: str
    timestamp_text: str
    changed_at: float | None
    metadata: ImportMetadata = field(compare=False)


@contextmanager
def open_attempt_store(
    course: Course, settings: NbgraderSettings, lesson: str, log: Callable[[str], object] = print
) -> Iterator[AttemptStore]:
    """Yield the store of `lesson`, and commit it atomically unless the block raises."""
    try:
        with acquire_grading_lock(course, log), open_file_transaction(course.root) as transaction:
            store = AttemptStore(course, settings, lesson, transaction)
            yield store
            store.stage_changes()
            transaction.commit()
    except OSError as error:
        location = f" at {error.filename}" if error.filename else ""
        raise UserError(
            f"Nothing was changed in {course.root}: {error.strerror or error}{location}. "
            "Check its free space and permissions, then run the command again."
        ) from None


class AttemptStore:
    def __init__(
        self, course: Course, settings: NbgraderSettings, lesson: str, transaction: FileTransaction
    ) -> None:
        self.course, self.settings, self.lesson = course, settings, lesson
        self.transaction = transaction
        self._directory = get_lms_assignment_path(course.root, lesson).parent
        self.operations = read_operations(self._directory)
        self._stored_operation_count = len(self.operations)
        self._staged_trees: dict[str, Path] = {}
        with settings.open_gradebook() as gradebook:
            self.id_resolver = query_id_resolver(gradebook)
        released = course.get_released_notebook_path(lesson)
        self.classifier = LessonClassifier(
            lesson, course.list_lessons(), released.read_bytes() if released.is_file() else b""
        )
        self._installed = self._list_contents()
        self._adopt_submitted_directories()

    @cached_property
    def state(self) -> LessonState:
        return derive_lesson_state(self.operations)

    def append_operation(self, operation: Operation) -> int:
        """Return the number of `operation` in the history."""
        self.operations.append(operation)
        vars(self).pop("state", None)
        return len(self.operations)

    def get_tree_path(self, tree: str) -> Path:
        return self._directory / "files" / tree

    def store_staged_tree(self, staged: Path, tree: str) -> None:
        """Keep `staged`, a path that `transaction` allocated, as the stored copy `tree`."""
        if not self._has_tree(tree):
            self._staged_trees[tree] = staged
            self.transaction.replace_path(self.get_tree_path(tree), staged)

    def stage_changes(self) -> None:
        """Stage the new operations, and each change to `submitted/` that follows from them."""
        transaction, contents = self.transaction, self._list_contents()
        for student in sorted({*contents, *self._installed}):
            directory = self._get_submitted_directory(student)
            old, new = self._installed.get(student), contents.get(student)
            if new is None:
                transaction.remove_path(directory)
            elif old != new:
                transaction.replace_path(directory, self._stage_directory(new))
            elif old and old.metadata != new.metadata and not directory.is_symlink():
                transaction.write_file(directory / import_metadata.FILE_NAME, new.metadata.encode())
        for index in range(self._stored_operation_count, len(self.operations)):
            path = get_operation_path(self._directory, index + 1)
            transaction.write_file(path, encode_operation(self.operations[index]))
        path = get_lms_assignment_path(self.course.root, self.lesson)
        content = json.dumps(vars(self.state.assignment), sort_keys=True).encode()
        if self.operations and not (path.is_file() and path.read_bytes() == content):
            transaction.write_file(path, content)

    def _has_tree(self, tree: str) -> bool:
        return tree in self._staged_trees or self.get_tree_path(tree).is_dir()

    def _store_copy(self, directory: Path, tree: str) -> None:
        if not self._has_tree(tree):
            copy_tree(directory, staged := self.transaction.allocate_path())
            self.store_staged_tree(staged, tree)

    def _get_submitted_directory(self, student: str) -> Path:
        return self.settings.get_directory("submitted", student, self.lesson)

    def _list_contents(self) -> dict[str, _DirectoryContent]:
        students = self.state.students.items()
        return {id: content for id, attempts in students if (content := _get_content(attempts))}

    def _adopt_submitted_directories(self) -> None:
        """Append operations so that the history explains `submitted/` as it is."""
        adopter = SubmissionAdopter(self.classifier, self._store_copy)
        if not self.operations:
            for archive in sorted((self.course.root / REPLACED_DIRECTORY / self.lesson).glob("*/")):
                adopter.adopt_replaced_attempts(self.id_resolver.resolve_id(archive.name), archive)
        present_ids = set()
        for name in self.settings.list_student_ids("submitted", self.lesson):
            student, directory = (
                self.id_resolver.resolve_id(name),
                self._get_submitted_directory(name),
            )
            if student == name:
                present_ids.add(student)
                adopter.compare_directory(student, directory, self.state.get_attempts(name).counted)
            else:
                adopter.adopt_misnamed_directory(student, directory)
                self.transaction.remove_path(directory)
        adopter.edit.removed.extend(sorted(self._installed.keys() - present_ids))
        for student in adopter.edit.removed:
            del self._installed[student]
        for operation in (adopter.edit, adopter.adoption):
            if operation.removed or operation.corrections or operation.receipts:
                self.append_operation(operation)
        # What the instructor put in `submitted/` counts, even if it does not rank first.
        choices = {
            student: digest
            for student, (digest, _tree, _text) in adopter.observed.items()
            if not (counted := self.state.get_attempts(student).counted) or counted.digest != digest
        }
        if choices:
            self.append_operation(Operation("adopt", "kept as found", choices=choices))
        for student, (_digest, tree, text) in adopter.observed.items():
            if content := _get_content(self.state.get_attempts(student)):
                self._installed[student] = replace(content, tree=tree, timestamp_text=text)

    def _stage_directory(self, content: _DirectoryContent) -> Path:
        staged = self.transaction.allocate_path()
        copy_tree(self._staged_trees.get(content.tree) or self.get_tree_path(content.tree), staged)
        (staged / import_metadata.FILE_NAME).write_bytes(content.metadata.encode())
        if text := content.timestamp_text:
            (staged / TIMESTAMP_FILE_NAME).write_bytes(text.encode(errors="surrogateescape"))
        if content.changed_at:
            (staged / LAST_CHANGED_FILE_NAME).write_text(format_timestamp(content.changed_at))
        if self.settings.coursedir.groupshared:
            for path in (staged, *staged.rglob("*")):
                if not path.is_symlink():
                    group_mode = 0o2770 if path.is_dir() else 0o660
                    path.chmod(stat.S_IMODE(path.stat().st_mode) | group_mode)
        return staged


def _get_content(student: StudentAttempts) -> _DirectoryContent | None:
    if not (attempt := student.counted):
        return None
    receipt = attempt.receipt
    # An LMS accepts feedback only under its own names, even if an emailed copy counts.
    lms_receipts = [
        other.receipt
        for other in (*student.attempts, attempt)
        if other.receipt.source in LMS_NAMES and other.receipt.archive_names
    ]
    metadata = ImportMetadata(
        receipt.digest,
        receipt.saved,
        receipt.file_id,
        attempt.late_on_canvas,
        lms=lms_receipts[-1].source if lms_receipts else "",
        archive_names=lms_receipts[-1].archive_names if lms_receipts else [],
        group_members=student.group_members,
        needs_time=attempt.needs_time,
        skipped_files=receipt.skipped_files if attempt.tree == receipt.tree else {},
    )
    return _DirectoryContent(attempt.tree, attempt.timestamp_text, receipt.changed_at, metadata)
