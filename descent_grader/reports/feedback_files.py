"""The feedback directory, as both `descent feedback` and nbgrader's converter write it."""

import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.filesystem import write_atomically
from descent_grader.formatting import format_list
from descent_grader.reports.feedback_page import FeedbackRenderer
from descent_grader.result_store import GradingResult
from descent_grader.sanitization import replace_unprintable
from descent_grader.submissions.storage import SECRET_FILE_NAME, TIMESTAMP_FILE_NAME


def is_lesson(course: Course, name: str) -> bool:
    return course.get_source_notebook_path(name).is_file() and bool(course.load_exercises(name))


def prepare_feedback_directory(renderer: FeedbackRenderer, result: GradingResult) -> str:
    """Write the page and the files that `nbgrader release_feedback` requires; return the page."""
    settings, page = renderer.assignment.settings, renderer.render_page(result)
    directory = settings.get_directory("feedback", result.student, result.lesson)
    # `fetch_feedback` looks the page up by the file name of the submitted notebook.
    page_names = {f"{stem}.html" for stem in (result.lesson, Path(result.file).stem) if stem}
    directory.mkdir(parents=True, exist_ok=True)
    # nbgrader copies the result file here, which contains closed-book expected values.
    for path in [*directory.iterdir()]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name not in (*page_names, TIMESTAMP_FILE_NAME, SECRET_FILE_NAME):
            path.unlink()
    write_exchange_files(settings, result.student, result.lesson)
    for name in page_names:
        write_atomically(directory / name, page.encode())
    return page


def write_exchange_files(settings: NbgraderSettings, student_id: str, lesson: str) -> None:
    """`release_feedback` aborts for the whole class if one of these is missing or invalid."""
    source, target = (
        settings.get_directory(step, student_id, lesson) for step in ("autograded", "feedback")
    )
    target.mkdir(parents=True, exist_ok=True)
    for name, default in (
        (TIMESTAMP_FILE_NAME, b""),
        (SECRET_FILE_NAME, secrets.token_hex(32).encode()),
    ):
        write_atomically(target / name, _read_ascii_file(source / name) or default)


def has_invalid_secret(settings: NbgraderSettings, student_id: str, lesson: str) -> bool:
    """An LMS import has no secret file, which is valid."""
    path = settings.get_directory("autograded", student_id, lesson) / SECRET_FILE_NAME
    return path.exists() and not _read_ascii_file(path)


def format_invalid_secret_warning(lesson: str, student_ids: Sequence[str]) -> str:
    return (
        f"{SECRET_FILE_NAME} is empty or corrupt for "
        f"{replace_unprintable(format_list(student_ids))}, who cannot fetch feedback on {lesson} "
        "from the exchange. Send them their pages."
    )


def _read_ascii_file(path: Path) -> bytes:
    """Return the content of `path`; empty if the file is missing, blank or not ASCII."""
    content = path.read_bytes() if path.is_file() else b""
    return content if content.strip() and content.isascii() else b""


def format_ungraded_error(lesson: str, student_ids: Sequence[str]) -> str:
    formatted_ids = replace_unprintable(format_list(student_ids))
    return (
        f"Descent has not graded {formatted_ids} as things now stand. "
        f"Run `descent grade {lesson}` first."
    )
