"""The file output and error reporting of both builds: in a checkout and in a course."""

import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from descent_grader.errors import UserError
from descent_grader.filesystem import write_atomically

type OutputFiles = Mapping[Path, bytes | None]
"""The content by path; `None` for a file that must not exist."""

MAX_REPORTED_ERRORS = 20


def raise_if_errors(errors: Sequence[str]) -> None:
    if errors:
        omitted_count = len(errors) - MAX_REPORTED_ERRORS
        suffix = [f"... and {omitted_count} more"] if omitted_count > 0 else []
        raise UserError("\n  ".join(["the build failed:", *errors[:MAX_REPORTED_ERRORS], *suffix]))


def read_optional_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def find_changed_files(files: OutputFiles) -> list[Path]:
    return [path for path, content in files.items() if read_optional_file(path) != content]


def write_files(files: OutputFiles) -> list[Path]:
    """Write or delete each file that differs from `files`, and return those paths."""
    changed_paths = find_changed_files(files)
    for path in changed_paths:
        if (content := files[path]) is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
    return changed_paths


def make_declaration_error(path: Path, error: Exception) -> UserError:
    """Return `error`, which the instructor's module `path` raised, with its line number."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {each.lineno}" for each in frames if each.filename.endswith(path.name)]
    return UserError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}")
