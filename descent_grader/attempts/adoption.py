"""Record what `submitted/` holds beyond the history: a 0.1.0 course, or changes made by hand."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from descent_grader.attempts.file_trees import (
    LessonClassifier,
    TreeHashes,
    hash_tree,
    iter_tree_files,
)
from descent_grader.attempts.history import EXCHANGE, Correction, Operation, Receipt
from descent_grader.attempts.selection import Attempt
from descent_grader.datetime_parsing import to_posix_time
from descent_grader.submissions.import_metadata import (
    MTIME_TOLERANCE_SECONDS,
    read_import_metadata,
)
from descent_grader.submissions.reader import has_notebook_extension
from descent_grader.submissions.storage import (
    LAST_CHANGED_FILE_NAME,
    SECRET_FILE_NAME,
    parse_optional_timestamp,
    read_timestamp,
    read_timestamp_text,
)


@dataclass
class SubmissionAdopter:
    """Accumulates the two operations that bring the history up to date with the files."""

    classifier: LessonClassifier
    store_copy: Callable[[Path, str], None]
    adoption: Operation = field(
        default_factory=lambda: Operation("adopt", "found in the course directory")
    )
    edit: Operation = field(
        default_factory=lambda: Operation("edit", "changed by hand in submitted/")
    )
    observed: dict[str, tuple[str, str, str]] = field(default_factory=dict)
    """By id, the digest, tree and timestamp text of each directory that the history lacked."""
    _imported_receipts: dict[tuple[str, str], Receipt] = field(default_factory=dict)

    def adopt_replaced_attempts(self, student: str, archive: Path) -> None:
        """Adopt 0.1.0's `replaced/LESSON/ID/1`, `2`, ... and `unused`."""
        for directory in sorted(archive.iterdir(), key=lambda path: (len(path.name), path.name)):
            if directory.name == "unused":  # unrelated files of several imports
                self._adopt_unused_files(student, directory)
            elif directory.is_dir():
                receipt = self._create_receipt(student, directory, hash_tree(directory))
                time = read_timestamp(directory)
                submitted_at = to_posix_time(time) if time else None
                self.adoption.receipts.append(
                    replace(receipt, submitted_at=submitted_at, is_superseded=True)
                )

    def _adopt_unused_files(self, student: str, directory: Path) -> None:
        for _name, path in sorted(iter_tree_files(directory)):
            receipt = self._create_receipt(student, path, hash_tree(path))
            self.adoption.receipts.append(replace(receipt, is_superseded=True))

    def adopt_misnamed_directory(self, student: str, directory: Path) -> None:
        self.adoption.receipts.append(
            self._create_receipt(student, directory, hash_tree(directory))
        )

    def compare_directory(self, student: str, directory: Path, counted: Attempt | None) -> None:
        hashes, text = hash_tree(directory), read_timestamp_text(directory)
        if counted and (hashes.tree, text) == (counted.tree, counted.timestamp_text):
            return
        if counted and (hashes.tree == counted.tree or not _is_later(text, counted.timestamp_text)):
            self.store_copy(directory, hashes.tree)
            tree = hashes.tree if hashes.tree != counted.tree else None
            new_text = text if text != counted.timestamp_text else None
            self.edit.corrections.append(Correction(student, counted.digest, tree, new_text))
            self.observed[student] = counted.digest, hashes.tree, text
            return
        receipt = self._create_receipt(student, directory, hashes, use_metadata=not counted)
        self.adoption.receipts.append(receipt)
        # The time may be the instructor's correction, so no later receipt overrides it.
        tree = hashes.tree if receipt.digest != hashes.digest else None
        if tree or text:
            self.adoption.corrections.append(
                Correction(student, receipt.digest, tree, text or None)
            )
        self.observed[student] = receipt.digest, hashes.tree, text

    def _create_receipt(
        self, student: str, directory: Path, hashes: TreeHashes, use_metadata: bool = True
    ) -> Receipt:
        self.store_copy(directory, hashes.tree)
        files = dict(iter_tree_files(directory))
        notebooks = [path for name, path in files.items() if has_notebook_extension(name)]
        timestamp = read_timestamp(directory)
        changed_at = read_timestamp(directory, LAST_CHANGED_FILE_NAME)
        mtime = max(path.lstat().st_mtime for path in notebooks or [directory])
        receipt = Receipt(
            student,
            hashes.digest,
            hashes.tree,
            saved=to_posix_time(timestamp) if timestamp else mtime,
            received=directory.lstat().st_mtime,
            source=EXCHANGE if SECRET_FILE_NAME in files else "",
            submitted_at=to_posix_time(timestamp) if timestamp else None,
            changed_at=to_posix_time(changed_at) if changed_at else None,
            has_work=self.classifier.has_work(self.classifier.list_lessons(directory)),
        )
        if not (use_metadata and (metadata := read_import_metadata(directory))):
            return receipt
        # 0.1.0 ordered attempts with nearly equal mtimes by the order of their import.
        predecessor_times = [
            other.saved
            for digest in metadata.earlier
            if (other := self._imported_receipts.get((student, digest)))
            and other.saved - metadata.saved <= MTIME_TOLERANCE_SECONDS
        ]
        receipt = replace(
            receipt,
            digest=metadata.digest,
            submitted_at=None,  # a corrected timestamp.txt must not reorder the attempts
            saved=max([metadata.saved, *(time + 1e-3 for time in predecessor_times)]),
            source=metadata.lms or ("Canvas" if metadata.file_id else receipt.source),
            file_id=metadata.file_id,
            late_on_canvas=metadata.late_on_canvas,
            is_time_unreliable=metadata.needs_time,
            archive_names=metadata.archive_names,
            group_members=metadata.group_members,
            skipped_files=metadata.skipped_files,
        )
        self._imported_receipts[student, receipt.digest] = receipt
        return receipt


def _is_later(text: str, other_text: str) -> bool:
    time, other_time = parse_optional_timestamp(text), parse_optional_timestamp(other_text)
    return bool(time and other_time and time > other_time)
