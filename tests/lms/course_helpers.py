"""Helpers for tests that run `descent` commands in a course. All students are simulated."""

import csv
import zipfile
from contextlib import contextmanager
from pathlib import Path

from descent_grader.cli.main import main
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.gradebook.grade_status import GradeStatus
from descent_grader.gradebook.queries import CellScore, SubmissionScores

LESSON = "99-sample"


def run_descent(*arguments):
    return main([str(argument) for argument in arguments])


@contextmanager
def open_gradebook():
    with load_nbgrader_settings(Path.cwd()).open_gradebook() as gradebook:
        yield gradebook
        gradebook.db.commit()


def enroll_students(text="id\nsim001\nsim002\nsim003\n"):
    Path("class.csv").write_text(text, encoding="utf-8")
    assert run_descent("roster", "class.csv") == 0


def append_config(line):
    with Path("nbgrader_config.py").open("a", encoding="utf-8") as file:
        file.write(f"\n{line}\n")


def set_timezone(name):
    settings = Path("descent.toml")
    settings.write_text(settings.read_text("utf-8").replace('"UTC"', f'"{name}"'), "utf-8")


def read_solved_notebook():
    """The solution: 8 autograded points, and a free response that needs manual grading."""
    return Path("source", LESSON, f"{LESSON}.ipynb").read_bytes()


def read_released_notebook():
    return Path("release", LESSON, f"{LESSON}.ipynb").read_bytes()


def submit_notebook(student, content, at=None):
    directory = Path("submitted", student, LESSON)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{LESSON}.ipynb").write_bytes(content)
    if at:
        (directory / "timestamp.txt").write_text(f"{at} UTC", encoding="utf-8")


def set_manual_grade(student, points, cell="sample-proof-answer", comment=None, extra=None):
    """Store a manual grade as Formgrader does."""
    with open_gradebook() as gradebook:
        grade = gradebook.find_grade(cell, LESSON, LESSON, student)
        grade.manual_score, grade.extra_credit, grade.needs_manual_grade = points, extra, False
        answer = cell.removesuffix("-answer") + "-answer"
        gradebook.find_comment(answer, LESSON, LESSON, student).manual_comment = comment


def create_status(points, stage="done"):
    scores = {"cell": CellScore(points, automatic=points, pending=stage == "not marked yet")}
    status = GradeStatus(
        SubmissionScores(scores, flagged=stage == "held for review"),
        is_submitted=stage != "not handed in",
        is_graded=stage != "not graded",
    )
    assert status.stage == stage
    return status


def write_archive(name, files, date=(2026, 3, 5, 9, 0, 0)):
    with zipfile.ZipFile(name, "w") as file:
        for path, content in files.items():
            file.writestr(zipfile.ZipInfo(path, date), content, zipfile.ZIP_DEFLATED)
    return name


def read_csv_rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_files(directory):
    paths = (path for path in Path(directory).rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_stored_attempts():
    """Return the sorted contents of the files of all attempts in the history."""
    return sorted(read_files(Path(".descent", "attempts", LESSON, "files")).values())
