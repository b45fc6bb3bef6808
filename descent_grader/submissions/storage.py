"""The files that Descent and nbgrader add to a student's directory in `submitted/`."""

import json
from datetime import datetime, timedelta
from pathlib import Path

from descent_grader.datetime_parsing import parse_timestamp
from descent_grader.filesystem import open_regular_file
from descent_grader.submissions import import_metadata

REPLACED_DIRECTORY = "replaced"
"""Where 0.1.0 kept earlier attempts."""
TIMESTAMP_FILE_NAME = "timestamp.txt"
SECRET_FILE_NAME = "submission_secret.txt"
LAST_CHANGED_FILE_NAME = ".descent-last-changed.txt"
"""Present only in a collected submission whose files are newer than its timestamp."""
RESERVED_FILE_NAMES = (TIMESTAMP_FILE_NAME, import_metadata.FILE_NAME, LAST_CHANGED_FILE_NAME)
CLOCK_SKEW_TOLERANCE = timedelta(minutes=10)
MAX_TIMESTAMP_BYTES = 1000


def read_timestamp_text(directory: Path, name: str = TIMESTAMP_FILE_NAME) -> str:
    """Return the file `name` in `directory`, losslessly decoded; "" if it is not a regular file."""
    path = directory / name
    if path.is_symlink() or not path.is_file():
        return ""
    with open_regular_file(path) as file:
        return file.read(MAX_TIMESTAMP_BYTES).decode(errors="surrogateescape")


def parse_optional_timestamp(text: str) -> datetime | None:
    """Return the result of `read_timestamp_text` as naive UTC; None if it is empty or invalid."""
    try:
        return parse_timestamp_file(text.encode(errors="surrogateescape"))
    except ValueError:
        return None


def parse_timestamp_file(content: bytes) -> datetime | None:
    """Return naive UTC, or None if `content` is blank. Raises `ValueError` if it is invalid."""
    # PowerShell's `>` writes UTF-16.
    text = content[:MAX_TIMESTAMP_BYTES].decode(json.detect_encoding(content)).strip()
    return parse_timestamp(text) if text else None


def read_timestamp(directory: Path, name: str = TIMESTAMP_FILE_NAME) -> datetime | None:
    """Parse the file `name` in `directory` as naive UTC; None if it is missing or invalid."""
    return parse_optional_timestamp(read_timestamp_text(directory, name))


def is_backdated(claimed: datetime, changed: datetime) -> bool:
    return changed - claimed > CLOCK_SKEW_TOLERANCE
