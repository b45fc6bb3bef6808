"""`nbgrader collect` for an exchange that students can write to.

It runs with the instructor's privileges. To prevent time-of-check/time-of-use races, each entry is
opened relative to its parent's descriptor, without following links, and validated with `fstat`.
"""

import os
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, tzinfo
from fnmatch import fnmatch
from pathlib import Path
from typing import BinaryIO
lazy import pwd

from dateutil.tz import gettz
from nbgrader.api import Assignment
from nbgrader.exchange.default import ExchangeCollect
from nbgrader.utils import check_mode
from sqlalchemy import select
from traitlets import Callable, Unicode, Union

from descent_grader.attempts.file_trees import hash_tree
from descent_grader.attempts.history import EXCHANGE, Operation, Receipt, iter_effective_operations
from descent_grader.attempts.selection import StudentAttempts
from descent_grader.attempts.store import AttemptStore, open_attempt_store
from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.datetime_parsing import from_posix_time, parse_timestamp, to_posix_time
from descent_grader.errors import UserError
from descent_grader.filesystem import NotRegularFileError, open_regular_file
from descent_grader.gradebook.deadline_extensions import read_extensions
from descent_grader.nbgrader_adapter.timestamps import install_timestamp_parser
from descent_grader.sanitization import replace_unprintable
from descent_grader.storage_errors import describe_storage_error
from descent_grader.submissions.storage import (
    RESERVED_FILE_NAMES,
    SECRET_FILE_NAME,
    TIMESTAMP_FILE_NAME,
    is_backdated,
)

MAX_ENTRIES = 2_000
MAX_DEPTH = 20
MAX_ATTEMPTS = 10
"""How many of a student's latest submissions are copied, besides the last that is on time."""

install_timestamp_parser()


class SubmissionRejectedError(Exception):
    """A submission cannot be collected. The message gives the reason."""


@dataclass(frozen=True)
class InboundSubmission:
    directory_name: str
    student: str
    time: datetime


@dataclass
class CopyQuota:
    remaining_bytes: int
    remaining_entries: int = MAX_ENTRIES


class SafeCollect(ExchangeCollect):  # type: ignore[misc]
    account = Union(
        [Unicode(), Callable()],
        default_value="{student}",
        help="A student's account, such as 'jupyter-{student}', or a function of the student id.",
    ).tag(config=True)

    def init_src(self) -> None:
        if not self.coursedir.course_id:
            self.fail("No course id specified. Re-run with --course flag.")
        self.inbound = Path(self.root, self.coursedir.course_id, "inbound")
        if not self.inbound.is_dir():
            self.fail(f"Course not found: {self.inbound}")
        if not check_mode(str(self.inbound), read=True, execute=True):
            self.fail(f"You don't have read permissions for the directory: {self.inbound}")
        self.attempts: dict[str, list[InboundSubmission]] = defaultdict(list)
        zone = gettz(self.timezone if self.timezone != "UTC" else self._open_course().timezone)
        separator = f"+{self.coursedir.assignment_id}+"
        for path in sorted(self.inbound.iterdir()):
            student, found, rest = path.name.partition(separator)
            if found and fnmatch(student.casefold(), (self.coursedir.student_id or "*").casefold()):
                with self._log_rejection(path.name):
                    attempt = _parse_attempt(path.name, student, rest, zone)
                    with self._open_attempt(attempt):
                        self.attempts[student].append(attempt)

    def copy_files(self) -> None:
        lesson, course = self.coursedir.assignment_id, self.coursedir.course_id
        if not self.attempts:
            self.log.warning(f"No submissions of '{lesson}' for course '{course}' to collect")
            return
        self.log.info(
            f"Processing {len(self.attempts)} submissions of '{lesson}' for course '{course}'"
        )
        settings = NbgraderSettings(self.config, self.coursedir)
        try:
            with open_attempt_store(self._open_course(), settings, lesson, self.log.info) as store:
                previous_state, operation = store.state, self._collect_attempts(store)
                if operation.receipts or operation.cutoffs:
                    store.append_operation(operation)
        except UserError as error:
            self.fail(str(error))
        for student in sorted({*map(store.id_resolver.resolve_id, self.attempts)}):
            self._log_outcome(
                student, previous_state.get_attempts(student), store.state.get_attempts(student)
            )

    def _open_course(self) -> Course:
        try:
            course = Course.open(self.coursedir.root)
        except UserError as error:
            self.fail(str(error))
        return course

    def _collect_attempts(self, store: AttemptStore) -> Operation:
        """Stage the submissions that the history lacks. `--update` is implied: none is lost."""
        operation = Operation("collect", "from the exchange")
        due, extensions = _query_due_date(store), read_extensions(store.course.root, store.lesson)
        collected_names = _list_collected_names(store)
        attempts_by_student: dict[str, list[InboundSubmission]] = defaultdict(list)
        for name, attempts in self.attempts.items():
            attempts_by_student[store.id_resolver.resolve_id(name)] += attempts
        for student, attempts in attempts_by_student.items():
            deadline = due and max(due, extensions.get(student, due))
            accepted_count, has_on_time = 0, deadline is None
            for attempt in sorted(attempts, key=lambda attempt: attempt.time, reverse=True):
                is_on_time = deadline is None or attempt.time <= deadline
                if accepted_count >= MAX_ATTEMPTS and (has_on_time or not is_on_time):
                    continue
                with self._log_rejection(attempt.directory_name):
                    if (student, attempt.directory_name) not in collected_names:
                        receipt = self._stage_attempt(store, student, attempt, deadline)
                        operation.receipts.append(receipt)
                    accepted_count, has_on_time = accepted_count + 1, has_on_time or is_on_time
            cutoff = to_posix_time(deadline) if deadline and self.before_duedate else None
            if (self.before_duedate or self.update) and (
                cutoff != store.state.get_attempts(student).cutoff
            ):
                operation.cutoffs[student] = cutoff
        operation.receipts.sort(key=lambda receipt: receipt.saved)  # numbers attempts by time
        return operation

    def _log_outcome(self, student: str, old: StudentAttempts, new: StudentAttempts) -> None:
        subject = f"{student} {self.coursedir.assignment_id}"
        if new.counted and new.counted.digest != (old.counted and old.counted.digest):
            self.log.info(f"{'Updating' if old.counted else 'Collecting'} submission: {subject}")
        elif len(new.attempts) > len(old.attempts):
            self.log.warning(
                f"Collected, but another attempt counts: {subject}. "
                f"See `descent attempts {self.coursedir.assignment_id} --student {student}`."
            )
        else:
            self.log.info(f"No newer submission to collect: {subject}")

    def _stage_attempt(
        self, store: AttemptStore, student: str, attempt: InboundSubmission, due: datetime | None
    ) -> Receipt:
        staged = store.transaction.allocate_path()
        with self._open_attempt(attempt) as source:
            if TIMESTAMP_FILE_NAME not in os.listdir(source):  # noqa: PTH208
                raise SubmissionRejectedError("it is still being written, or was cut short")
            try:
                quota = CopyQuota(1000 * self.coursedir.max_dir_size)
                changed = self._copy_directory(source, staged, quota)
            except SubmissionRejectedError:
                shutil.rmtree(staged)  # or oversized submissions would fill the disk
                raise
        hashes, backdated = hash_tree(staged), is_backdated(attempt.time, changed)
        has_work = store.classifier.has_work(store.classifier.list_lessons(staged))
        store.store_staged_tree(staged, hashes.tree)
        if backdated and due and attempt.time <= due < changed:
            self.log.warning(
                f"{student}'s submission is dated {attempt.time:%Y-%m-%d %H:%M} UTC, but its files "
                f"last changed after the deadline, at {changed:%Y-%m-%d %H:%M} UTC."
            )
        # The time is the directory name's; the student's own timestamp.txt is not copied.
        time = to_posix_time(attempt.time)
        return Receipt(
            student,
            hashes.digest,
            hashes.tree,
            saved=time,
            source=EXCHANGE,
            submitted_at=time,
            # Recorded regardless of the deadline, which may be set or changed later.
            changed_at=to_posix_time(changed) if backdated else None,
            has_work=has_work,
            archive_names=[attempt.directory_name],
        )

    @contextmanager
    def _log_rejection(self, directory_name: str) -> Iterator[None]:
        """Log and suppress an error, so that the other submissions are still collected."""
        try:
            yield
        except (SubmissionRejectedError, OSError) as error:
            if describe_storage_error(error):  # a failure of the course's disk, not of this one
                raise
            self.log.error(replace_unprintable(f"Refused {directory_name}: {error}"))

    @contextmanager
    def _open_attempt(self, attempt: InboundSubmission) -> Iterator[int]:
        if not stat.S_ISDIR((self.inbound / attempt.directory_name).lstat().st_mode):
            raise SubmissionRejectedError("it is a link or a file, not a folder")
        with _open_directory(self.inbound / attempt.directory_name) as descriptor:
            uid = os.fstat(descriptor).st_uid
            # The collecting account is trusted: it can write any grade, and may submit for others.
            if self.check_owner and uid != os.geteuid():
                try:
                    owner = pwd.getpwuid(uid).pw_name
                except KeyError:
                    owner = f"the unknown account {uid}"
                names = (attempt.student, attempt.student.lower())  # a Hub lowercases logins
                get_account = self.account if callable(self.account) else self.account.format
                if owner not in (*names, *(get_account(student=name) for name in names)):
                    raise SubmissionRejectedError(
                        f"it names {attempt.student} but is owned by {owner}"
                    )
            yield descriptor

    def _copy_directory(
        self, source: int, target: Path, quota: CopyQuota, depth: int = 0
    ) -> datetime:
        """Copy the regular files that the owner of `source` owns. Return their latest ctime."""
        if depth > MAX_DEPTH:
            raise SubmissionRejectedError(f"its folders are nested more than {MAX_DEPTH} deep")
        target.mkdir()
        owner, changed = os.fstat(source).st_uid, datetime.min
        with os.scandir(source) as entries:
            for entry in entries:
                quota.remaining_entries -= 1
                if quota.remaining_entries < 0:
                    raise SubmissionRejectedError(f"it holds more than {MAX_ENTRIES} files")
                name, is_directory = entry.name, entry.is_dir(follow_symlinks=False)
                if not self._should_include(name, is_directory) or (
                    name in RESERVED_FILE_NAMES and not depth
                ):
                    continue
                if is_directory:
                    with _open_directory(name, source) as child:
                        if self._verify_owner(os.fstat(child), owner, target / name):
                            child_changed = self._copy_directory(
                                child, target / name, quota, depth + 1
                            )
                            changed = max(changed, child_changed)
                elif entry.is_file(follow_symlinks=False):
                    changed = max(changed, self._copy_file(source, target / name, owner, quota))
                else:
                    self._log_skipped(target / name, "it is a link or a special file")
        return max(changed, from_posix_time(0))

    def _copy_file(self, dir_fd: int, target: Path, owner: int, quota: CopyQuota) -> datetime:
        """Copy `target.name` from `dir_fd`. Return its ctime, or `datetime.min` if skipped."""
        try:
            source = open_regular_file(target.name, dir_fd)
        except NotRegularFileError:
            self._log_skipped(target, "it is a special file")
            return datetime.min
        with source:
            status = os.fstat(source.fileno())
            if not self._verify_owner(status, owner, target):
                return datetime.min
            if 0 < 1000 * self.coursedir.max_file_size < status.st_size:
                self._log_skipped(target, "it is over CourseDirectory.max_file_size")
                return datetime.min
            _copy_with_quota(source, target, quota)
        return from_posix_time(status.st_ctime)

    def _verify_owner(self, status: os.stat_result, owner: int, target: Path) -> bool:
        """Return False, with a warning, for a hard link or a file that another account added."""
        if status.st_uid != owner:
            self._log_skipped(target, "another account owns it")
        return status.st_uid == owner

    def _should_include(self, name: str, is_directory: bool) -> bool:
        include = self.coursedir.include or ["*"]
        included = is_directory or name == SECRET_FILE_NAME
        return (included or any(fnmatch(name, glob) for glob in include)) and not any(
            fnmatch(name, glob) for glob in self.coursedir.ignore
        )

    def _log_skipped(self, path: Path, reason: str) -> None:
        self.log.warning(replace_unprintable(f"Left out {path.name}: {reason}."))


def _query_due_date(store: AttemptStore) -> datetime | None:
    with store.settings.open_gradebook() as gradebook:
        query = select(Assignment.duedate).filter_by(name=store.lesson)
        due_date: datetime | None = gradebook.db.scalar(query)
    return due_date


def _list_collected_names(store: AttemptStore) -> set[tuple[str, str]]:
    """Return the (student id, directory name) of each collected submission still in effect."""
    names: set[tuple[str, str]] = set()
    removed_ids: set[str] = set()
    for _number, operation in iter_effective_operations(store.operations):
        if operation.kind == "collect":
            receipts = (item for item in operation.receipts if item.student not in removed_ids)
            names.update((receipt.student, receipt.archive_names[0]) for receipt in receipts)
        removed_ids.update(operation.removed)
    return names


def _parse_attempt(
    directory_name: str, student: str, rest: str, zone: tzinfo | None
) -> InboundSubmission:
    if student.strip(".") == "" or not student.isprintable() or re.search(r"[*?\[\\]", student):
        raise SubmissionRejectedError("that is not a student's id")
    timestamp = re.sub(r"\+(?!\d{2,4}$)[^+]*$", "", rest)  # a random string follows the time
    try:
        return InboundSubmission(directory_name, student, parse_timestamp(timestamp, zone))
    except ValueError as error:
        raise SubmissionRejectedError(f"its name holds no time: {error}") from None


@contextmanager
def _open_directory(path: str | Path, dir_fd: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=dir_fd)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _copy_with_quota(source: BinaryIO, target: Path, quota: CopyQuota) -> None:
    with target.open("xb") as file:
        while block := source.read(1 << 20):
            quota.remaining_bytes -= len(block)
            if quota.remaining_bytes < 0:
                raise SubmissionRejectedError("it is over CourseDirectory.max_dir_size")
            file.write(block)
