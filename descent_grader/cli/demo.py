"""`descent demo`: simulate a class, grade its submissions and write the reports."""

import re
import shutil
import webbrowser
from contextlib import chdir
from pathlib import Path

from descent_grader import paths
from descent_grader.authoring.course_sources import add_lesson, generate_assignments
from descent_grader.catalog import load_catalog
from descent_grader.cli.browser import has_display
from descent_grader.cli.feedback import write_feedback
from descent_grader.cli.grade import grade_submissions
from descent_grader.cli.report import save_report
from descent_grader.config.course import SETTINGS_FILE, Course
from descent_grader.config.course_directory import PRIVATE_DIRECTORIES, create_course_directory
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.errors import UserError
from descent_grader.simulation.generator import DEADLINE, simulate_class

MAX_STUDENTS = 10_000
MARKER_FILE = ".descent-demo"
GENERATED_NAMES = (
    *PRIVATE_DIRECTORIES,
    "release",
    "exchange",
    "gradebook.db",
    SETTINGS_FILE,
)


def run_demo(
    directory: Path, lesson: str = "02", students: int = 60, no_browser: bool = False
) -> None:
    if not 1 <= students <= MAX_STUDENTS:
        raise UserError(f"--students must be from 1 to {MAX_STUDENTS}.")
    name = _resolve_shipped_lesson(lesson)
    _reset_demo_directory(directory)
    course = create_course_directory(directory, timezone="UTC")
    add_lesson(course, name)
    generate_assignments(course, [name])
    simulate_class(course, name, students, with_mutations=True)
    _initialize_gradebook(course, name, students)
    print(f"{students} simulated students have handed in {name}, in {course.root}.", flush=True)
    with chdir(course.root):
        grade_submissions(name)
        print()
        write_feedback(name)
        report_path = save_report(name)
    print(f"\nThe class report is {report_path}", flush=True)
    if not no_browser and has_display():
        webbrowser.open(report_path.as_uri())


def _resolve_shipped_lesson(name: str) -> str:
    lessons = load_catalog().list_shipped_lessons("en")
    for lesson in lessons:
        if name.zfill(2) in (lesson, lesson[:2]):
            return lesson
    raise UserError(f"No lesson is called {name!r}. There are: {', '.join(lessons)}.")


def _reset_demo_directory(directory: Path) -> None:
    """Delete the files of an earlier demo; raise `UserError` if `directory` has a user's work."""
    if directory.exists() and not (directory / MARKER_FILE).is_file():
        if not directory.is_dir() or any(directory.iterdir()):
            raise UserError(f"{directory} is not an earlier demo. Name a new or an empty folder.")
    else:
        submissions = directory.glob("submitted/*")
        real_submissions = [
            path for path in submissions if not re.fullmatch(r"sim\d+|\..*", path.name)
        ]
        if user_files := [
            *real_submissions,
            *directory.glob("lessons/[!.]*"),
            *directory.glob("exchange/*/inbound/*"),
        ]:
            raise UserError(f"{user_files[0]} is not part of the demo. Name another folder.")
    for path in (directory / name for name in (*GENERATED_NAMES, paths.CONFIG.name)):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    (directory / MARKER_FILE).write_text("`descent demo` replaces this course.\n", encoding="utf-8")


def _initialize_gradebook(course: Course, lesson: str, student_count: int) -> None:
    """Set the due date, and enrol 5% more students, who have no submission."""
    with load_nbgrader_settings(course.root).open_gradebook() as gradebook:
        gradebook.update_or_create_assignment(lesson, duedate=DEADLINE)
        for number in range(student_count + 1, student_count + 1 + student_count // 20):
            gradebook.add_student(f"sim{number:03}")
