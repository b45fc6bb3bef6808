"""The origin of the attempt that counts, stored as JSON in its directory in `submitted/`."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from descent_grader.filesystem import open_regular_file

FILE_NAME = ".descent-import.json"
MTIME_TOLERANCE_SECONDS = 60
"""Copying or downloading gives files mtimes this close together, in arbitrary order."""


@dataclass(frozen=True)
class ImportMetadata:
    """The field names are the keys of the stored JSON."""

    digest: str
    saved: float
    """POSIX modification time of the newest notebook."""
    file_id: int = 0
    late_on_canvas: bool = False
    earlier: list[str] = field(default_factory=list)
    """The digests of the attempts that it replaced. Only 0.1.0 wrote it."""
    lms: str = ""
    """`Canvas`, `Moodle` or `Blackboard`; empty for another source, or if 0.1.0 imported it."""
    archive_names: list[str] = field(default_factory=list)
    """Each file's path in the LMS's archive, from the component that the LMS named.

    Notebooks come first. If the attempt is from elsewhere, these are of the latest LMS attempt.
    """
    group_members: list[str] = field(default_factory=list)
    """The ids of all students who share the attempt; empty for individual work."""
    needs_time: bool = False
    """Whether there is evidence of lateness, but no reliable submission time."""
    skipped_files: dict[str, str] = field(default_factory=dict)
    """By relative path, the reason that a file was not unpacked, phrased to follow the path."""

    def encode(self) -> bytes:
        return json.dumps(vars(self)).encode()


def read_import_metadata(directory: Path) -> ImportMetadata | None:
    try:
        with open_regular_file(directory / FILE_NAME) as file:
            return ImportMetadata(**json.load(file))
    except OSError, ValueError, TypeError:
        return None
