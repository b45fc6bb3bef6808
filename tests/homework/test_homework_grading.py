"""A homework from `descent homework` to the exported grade."""

import csv
import json
import re
import subprocess
import zipfile
from contextlib import chdir
from pathlib import Path
from shutil import copytree

import pytest

from descent_grader.cli.main import main
from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.reports.markdown_rendering import render_markdown
from descent_grader.result_store import read_result, read_results
from descent_grader.simulation.generator import simulate_class
from descent_grader.submissions.import_metadata import FILE_NAME, ImportMetadata

MAX_POINTS = 10


def submit_key(submitter_id, key_id, typed_id=None, lang="en", name="hw1"):
    path = Path("submitted", submitter_id, name, f"{name}.ipynb")
    assert main(["key", name, "--student", key_id, "--output", str(path)]) == 0
    text = path.read_text(encoding="utf-8").replace(r"lang=\"en\"", rf"lang=\"{lang}\"")
    if typed_id is not None:
        text = text.replace(rf"student_id=\"{key_id}\"", rf"student_id=\"{typed_id}\"")
    path.write_text(text, encoding="utf-8")
    return path


def get_result(course, student_id, name="hw1"):
    return read_result(course.root / "autograded" / student_id / name)


def sum_points(result):
    return sum(score.points for score in result.marks.values())


@pytest.fixture(scope="module")
def graded_course(homework_template, tmp_path_factory):
    root = copytree(homework_template, tmp_path_factory.mktemp("graded") / "course")
    with chdir(root):
        submit_key("ann", "ann")
        submit_key("chinese", "chinese", " ＣＨＩＮＥＳＥ ", lang="zh")
        submit_key("hub-user", "hub-user", "")
        submit_key("copied", "ann")
        submit_key("relabelled", "ann", "relabelled")
        path = submit_key("checker", "checker")
        call = r"course_lib.assess(\"stopping-count\", 1)\n"
        text = path.read_text(encoding="utf-8").replace('"stop_update =', f'"{call}stop_update =')
        path.write_text(text, encoding="utf-8")
        submit_key("slip", "silp")
        submit_key("late-slip", "late-slip", "late-silp")
        directory = submit_key("partner", "ann").parent
        metadata = ImportMetadata("", 0, group_members=["ann", "partner"])
        (directory / FILE_NAME).write_bytes(metadata.encode())
        assert main(["grade", "hw1"]) == 0
    return Course.open(root)


@pytest.mark.parametrize(
    ("student_id", "points", "graded_as", "is_held"),
    [
        ("ann", MAX_POINTS, "ann", False),
        ("chinese", MAX_POINTS, "chinese", False),
        ("hub-user", MAX_POINTS, "hub-user", False),
        ("checker", MAX_POINTS, "checker", False),
        ("copied", 0, "copied", False),
        ("relabelled", 0, "relabelled", False),
        ("slip", MAX_POINTS, "silp", True),
        ("late-slip", MAX_POINTS, "late-slip", False),
        ("partner", MAX_POINTS, "ann", False),
    ],
)
def test_only_own_problems_count(graded_course, student_id, points, graded_as, is_held):
    result = get_result(graded_course, student_id)
    assert (sum_points(result), result.graded_as) == (points, graded_as)
    assert bool(result.needs_person) == is_held


def test_classmate_id_is_recorded(graded_course):
    assert get_result(graded_course, "copied").typed_id == "ann"


def test_feedback_report_and_export_take_homework(graded_course, monkeypatch):
    monkeypatch.chdir(graded_course.root)
    for command in (["feedback", "hw1"], ["report", "hw1"], ["export", "grades.csv"]):
        assert main(command) == 0
    exercise = graded_course.load_exercises("hw1")["update-factor"]
    pages = {
        student_id: Path("feedback", student_id, "hw1/hw1.html").read_text(encoding="utf-8")
        for student_id in ("copied", "chinese")
    }
    for student_id, is_shown in (("copied", True), ("ann", False)):
        statement = render_markdown(exercise.for_student(student_id).statement)
        assert (statement.strip() in pages["copied"]) == is_shown
    assert "其极小点为" in pages["chinese"]
    with Path("grades.csv").open(encoding="utf-8-sig") as file:
        grades = {row["Student ID"]: row["hw1 (out of 10)"] for row in csv.DictReader(file)}
    assert (grades["ann"], grades["relabelled"]) == ("10", "0")
    assert not re.fullmatch(r"[\d.]+", grades["slip"])


def test_unknown_id_stops_counting_when_its_owner_enrols(homework_course):
    submit_key("bob", "late")
    assert main(["grade", "hw1"]) == 0
    assert sum_points(get_result(homework_course, "bob")) == MAX_POINTS
    with load_nbgrader_settings(homework_course.root).open_gradebook() as gradebook:
        gradebook.add_student("late")
    assert main(["grade", "hw1"]) == 0
    assert sum_points(get_result(homework_course, "bob")) == 0


def test_deadline_import_points_and_stock_autograde(homework_course, tmp_path):
    Path("roster.csv").write_text("id,last name\nann,Simulated\n")
    assert main(["roster", "roster.csv"]) == 0
    assert main(["deadline", "hw1", "2099-01-01 12:00"]) == 0
    assert main(["key", "hw1", "--student", "ann", "--output", str(tmp_path / "key.ipynb")]) == 0
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as archive:
        archive.write(tmp_path / "key.ipynb", "ann/hw1.ipynb")
    assert main(["import", "hw1", str(tmp_path / "submissions.zip")]) == 0
    with Path("descent.toml").open("a") as file:
        file.write("stopping-count = 5\n")
    assert main(["build"]) == 0
    subprocess.run(["nbgrader", "autograde", "hw1"], check=True, capture_output=True)
    assert sum_points(get_result(homework_course, "ann")) == MAX_POINTS + 3


def test_closed_book_releases_no_reference_and_grades_key(homework_course):
    assert main(["homework", "exam", "--lessons", "00", "--closed-book"]) == 0
    seed = json.loads(homework_course.get_private_homework_path("exam").read_bytes())["seed"]
    released = "".join(path.read_text(encoding="utf-8") for path in Path("release/exam").iterdir())
    for secret in (seed, "RandomSource", "The new point is"):
        assert secret not in released
    submit_key("ann", "ann", name="exam")
    assert main(["grade", "exam"]) == 0
    assert sum_points(get_result(homework_course, "ann", "exam")) == MAX_POINTS


def test_simulated_class_makes_named_mistakes_on_own_problems(homework_course):
    simulate_class(homework_course, "hw1", 12)
    assert main(["grade", "hw1"]) == 0
    results = read_results(homework_course.root / "autograded", "hw1").values()
    verdicts = [score.verdict for result in results for score in result.marks.values()]
    assert len(verdicts) == 12 * 4
    assert sum(verdict.status == "right" for verdict in verdicts) > len(verdicts) / 2
    assert any(verdict.mistake for verdict in verdicts)


def test_every_kind_of_part_is_set_solved_and_graded(course):
    source = Path(__file__).with_name("every_part_type.txt").read_text(encoding="utf-8")
    Path("families/90-parts.py").write_text(source, encoding="utf-8")
    assert main(["homework", "hw1", "--lessons", "90"]) == 0
    submit_key("ann", "ann")
    for command in ("grade", "feedback", "report"):
        assert main([command, "hw1"]) == 0
    points = {name: score.points for name, score in get_result(course, "ann").marks.items()}
    assert points == {"scaled-gradient": 4, "parity": 0, "explain": None}
