"""Code that selects modules by name covers the mathematics, the engine and the lessons."""

from pathlib import Path

import pytest

from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.grading.execution_plan import build_execution_plan
from descent_grader.submissions import assignment as assignment_module
from descent_grader.submissions.answer_extraction import extract_notebook_answers
from descent_grader.submissions.notebook_reader import parse_notebook
from tests.grading.submission_helpers import LESSON, copy_course, load_solved_notebook

ROOT = Path(__file__).resolve().parents[2]


def load_sample_assignment(course):
    settings = load_nbgrader_settings(course.root)
    with settings.open_gradebook() as database:
        notebook = database.find_notebook(LESSON, LESSON)
        return assignment_module.load_assignment(course, settings, notebook)


@pytest.fixture(scope="module")
def shared_course(built_course, tmp_path_factory):
    return copy_course(built_course, tmp_path_factory)


@pytest.mark.parametrize(
    ("statement", "is_flagged"),
    [
        ("import course_lib.exercises as module", True),
        ("from course_lib import checking as module", True),
        ("from descent_grader import catalog as module", True),
        ("import descent_grader.runtime.session as module", True),
        ("from descent_lessons import lesson02 as module", True),
        ("module = __import__('descent_lessons')", True),
        ("from course_lib import losses as module", False),
        ("import math as module  # not descent_lessons", False),
        ("module = descent_lessons_count = 7", False),
    ],
)
def test_access_to_exercise_declarations_is_flagged(shared_course, statement, is_flagged):
    assignment = load_sample_assignment(shared_course)
    notebook = (
        load_solved_notebook(shared_course)
        .add_cells("setup", statement)
        .set_answer("concave", "t_concave = module")
    )
    answers = extract_notebook_answers(assignment, "a.ipynb", parse_notebook(notebook.to_bytes()))
    plan = build_execution_plan(assignment, answers.cells, {})
    assert plan.reference_dependent_items == ({"sample-concave"} if is_flagged else set())


@pytest.mark.parametrize(
    "pattern",
    [
        "course_lib/losses.py",
        "course_lib/**/*.csv",
        "descent_grader/grading/scoring.py",
        "descent_grader/**/*.mo",
        "descent_lessons/lesson02/**/*.py",
        "descent_lessons/**/*.mo",
    ],
)
def test_changed_package_file_changes_fingerprint(shared_course, monkeypatch, pattern):
    changed_path, read_bytes = next(ROOT.glob(pattern)), Path.read_bytes
    uncached_hash = assignment_module.compute_package_fingerprint.__wrapped__
    monkeypatch.setattr(assignment_module, "compute_package_fingerprint", uncached_hash)
    fingerprint = load_sample_assignment(shared_course).fingerprint
    assert load_sample_assignment(shared_course).fingerprint == fingerprint
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read_bytes(path) + b"\n" * (path == changed_path)
    )
    assert load_sample_assignment(shared_course).fingerprint != fingerprint
