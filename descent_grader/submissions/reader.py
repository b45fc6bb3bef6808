"""Read a submission directory without modifying it or following symbolic links."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from descent_grader.filesystem import NotRegularFileError, open_regular_file
from descent_grader.reasons import Reason, create_reason
from descent_grader.submissions.import_metadata import ImportMetadata, read_import_metadata
from descent_grader.submissions.notebook_reader import decode_prefix
from descent_grader.submissions.storage import TIMESTAMP_FILE_NAME, parse_timestamp_file

MB = 10**6
MAX_NOTEBOOK_BYTES = 50 * MB
MAX_ALL_NOTEBOOKS_BYTES = 100 * MB
MAX_OTHER_BYTES = 20 * MB
MAX_ENTRIES = 500
OVERSIZE_REASON = f"is over the limit of {MAX_NOTEBOOK_BYTES // MB} MB"
NBGRADER_METADATA_FILES = (TIMESTAMP_FILE_NAME, "submission_secret.txt")
"""`nbgrader release_feedback` needs these beside the autograded notebook."""


@dataclass(frozen=True)
class Submission:
    notebooks: Mapping[str, bytes] = field(default_factory=dict)
    """The content of each candidate notebook, by relative path."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    rejected_files: Mapping[str, Reason] = field(default_factory=dict)
    """The reason for rejection, by relative path."""
    group_members: Sequence[str] = ()

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(ascii(self.rejected_files).encode())
        digest.update(" ".join(self.group_members).encode())  # a member's variant counts
        for name, content in (*self.notebooks.items(), *self.files.items()):
            digest.update(f"{name!a} {len(content)}".encode())
            digest.update(content)
        return digest.hexdigest()

    def parse_timestamp(self) -> datetime | None:
        """Return the UTC time in timestamp.txt, if any. Raises `ValueError` if malformed."""
        return parse_timestamp_file(self.files.get(TIMESTAMP_FILE_NAME, b""))


def read_submission(
    directory: Path,
    trusted_directories: Sequence[Path],
    ignore_patterns: Sequence[str],
    expected_filename: str,
) -> Submission:
    """Read `directory`. Only `trusted_directories` and their ancestors may be symbolic links."""
    for path in (directory, *directory.parents):
        if path in trusted_directories:
            break
        if path.is_symlink():
            return Submission(
                rejected_files={path.name: create_reason("file-is-link", file=path.name)}
            )
    notebooks: dict[str, bytes] = {}
    files: dict[str, bytes] = {}
    rejected_files: dict[str, Reason] = {}
    # Read these first, so that other files cannot exhaust the limits before them.
    priority_names = [
        name
        for name in (expected_filename, *NBGRADER_METADATA_FILES)
        if os.path.lexists(directory / name)
    ]
    names = list(islice(_list_files(directory, ignore_patterns), MAX_ENTRIES + 1))
    for name in names[MAX_ENTRIES:]:
        display_name = name.encode(errors="replace").decode()
        rejected_files[display_name] = create_reason(
            "too-many-files", file=display_name, limit=MAX_ENTRIES
        )
    for name in dict.fromkeys([*priority_names, *names[:MAX_ENTRIES]]):
        if is_notebook := has_notebook_extension(name):
            remaining_bytes = MAX_ALL_NOTEBOOKS_BYTES - sum(map(len, notebooks.values()))
            max_bytes = min(MAX_NOTEBOOK_BYTES, remaining_bytes)
            size_error = create_reason("notebook-too-large", limit=MAX_NOTEBOOK_BYTES // MB)
            if remaining_bytes < MAX_NOTEBOOK_BYTES:
                size_error = create_reason(
                    "notebooks-too-large", limit=MAX_ALL_NOTEBOOKS_BYTES // MB
                )
        else:
            max_bytes = MAX_OTHER_BYTES - sum(map(len, files.values()))
            size_error = create_reason("files-too-large", limit=MAX_OTHER_BYTES // MB)
        content = _read_file(directory / name, max_bytes, size_error)
        display_name = name.encode(errors="replace").decode()
        if isinstance(content, Reason):
            rejected_files[display_name] = content.with_parameters(file=display_name)
            continue
        has_notebook_content = '"cell_type"' in decode_prefix(content)[:4000]
        if is_notebook or (has_notebook_content and name not in NBGRADER_METADATA_FILES):
            notebooks[display_name] = content
        elif ":" not in name and "\\" not in name:  # these allow path traversal on Windows
            files[display_name] = content
    if metadata := read_import_metadata(directory):
        rejected_files |= _list_skipped_files(directory, metadata)
    return Submission(notebooks, files, rejected_files, metadata.group_members if metadata else ())


def _list_skipped_files(directory: Path, metadata: ImportMetadata) -> dict[str, Reason]:
    """Return the notebooks that `descent import` did not unpack, unless they were added since."""
    return {
        name: create_reason("notebook-too-large", file=name, limit=MAX_NOTEBOOK_BYTES // MB)
        if cause == OVERSIZE_REASON
        else create_reason("file-unreadable", file=name, error=f"it {cause}")
        for name, cause in metadata.skipped_files.items()
        if not os.path.lexists(directory / name)
    }


def has_notebook_extension(name: str) -> bool:
    return ".ipynb" in name.lower()


def _list_files(directory: Path, ignore_patterns: Sequence[str]) -> Iterator[str]:
    def filter_names(names: list[str]) -> list[str]:
        included = (
            name for name in names if not any(fnmatch(name, pattern) for pattern in ignore_patterns)
        )
        return sorted(name for name in included if not name.startswith((".", "__MACOSX")))

    for parent, directories, names in islice(os.walk(directory), MAX_ENTRIES):
        directories[:] = filter_names(directories)
        links = [name for name in directories if Path(parent, name).is_symlink()]
        for name in sorted(
            [*filter_names(names), *links], key=lambda name: not has_notebook_extension(name)
        ):
            yield Path(parent, name).relative_to(directory).as_posix()


def _read_file(path: Path, max_bytes: int, size_error: Reason) -> bytes | Reason:
    """Return the content of `path`, or the reason for rejecting it."""
    try:
        if path.is_symlink():
            return create_reason("file-is-link")
        with open_regular_file(path) as file:
            size = os.fstat(file.fileno()).st_size
            return size_error if size > max_bytes else file.read(size)
    except NotRegularFileError:
        return create_reason("file-not-regular")
    except OSError as error:
        return create_reason("file-unreadable", error=error.strerror)
