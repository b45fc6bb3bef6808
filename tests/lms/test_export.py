import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from descent_grader.gradebook import staleness
from descent_grader.lms.roster.parser import read_roster
from tests.lms.course_helpers import (
    LESSON,
    append_config,
    enroll_students,
    read_csv_rows,
    read_released_notebook,
    read_solved_notebook,
    run_descent,
    set_manual_grade,
    submit_notebook,
    write_archive,
)

ROSTER = """\
id,last name,first name,email,canvas id
007,张,三,a@example.org,5101
202312345678,=1+1,"x;@y, ""z""\",,
absent,Sim,Absent,,
broken,Sim,Broken,,
newer,Sim,Newer,,
ungraded,Sim,Ungraded,,
zero,Sim,Zero,,
"""
EXPECTED_SCORES = {
    "007": 9.5,
    "202312345678": "not marked yet",
    "absent": "not handed in",
    "broken": "not graded",
    "newer": "not graded",
    "ungraded": "not graded",
    "zero": 0,
}


@pytest.fixture
def graded_course(course):
    enroll_students(ROSTER)
    for student in ("007", "202312345678", "newer"):
        submit_notebook(student, read_solved_notebook())
    submit_notebook("broken", read_solved_notebook()[:100])
    submit_notebook("zero", read_released_notebook())
    assert run_descent("grade", "99") == 0
    set_manual_grade("007", 1.5)
    set_manual_grade("newer", 2)
    submit_notebook("newer", read_released_notebook())
    submit_notebook("ungraded", read_solved_notebook())


def test_plain_export_reports_missing_scores_and_escapes_text(graded_course):
    assert run_descent("export", "grades.xlsx") == run_descent("export", "grades.csv") == 0
    sheet = openpyxl.load_workbook("grades.xlsx").active
    header, *rows = sheet.values
    assert header[4:6] == (f"{LESSON} (out of 10)", "Total (out of 10)")
    assert {row[0]: row[4] for row in rows} == {row[0]: row[5] for row in rows} == EXPECTED_SCORES
    assert (sheet["B3"].value, sheet["B3"].data_type) == ("=1+1", "s")
    assert rows[1][6] == f"{LESSON}: 8 so far"
    assert f"{LESSON}.ipynb" in rows[3][6]

    assert Path("grades.csv").stat().st_mode & 0o777 == 0o600
    assert Path("grades.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = read_csv_rows("grades.csv")[1:]
    assert [row[4] for row in rows] == [*map(str, EXPECTED_SCORES.values())]
    assert rows[0][:3] == ['="007"', "张", "三"]
    assert rows[1][:3] == ['="202312345678"', "'=1+1", 'x;\'@y, "z"']
    assert [student.id for student in read_roster(Path("grades.csv")).students] == [
        *EXPECTED_SCORES
    ]


def test_lms_layouts_contain_only_final_scores(graded_course):
    run_descent("export", "canvas.csv", "--layout", "canvas", "--out-of", 10)
    header, points_row, *rows = read_csv_rows("canvas.csv")
    assert header == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", LESSON]
    assert points_row == ["Points Possible", "", "", "", "", "10"]
    assert rows[0] == ["张, 三", "5101", "", "", "", "9.5"]
    assert rows[1:] == [["Sim, Zero", "", "zero", "zero", "", "0"]]

    run_descent("export", "moodle.csv", "--layout", "moodle", "--lesson", "99", "--out-of", 10)
    rows = read_csv_rows("moodle.csv")[1:]
    assert rows[0] == ["三", "张", "007", "a@example.org", "9.5"]
    assert [row[4] for row in rows] == ["9.5", "0"]


def test_nbgrader_export_keeps_its_columns(graded_course):
    subprocess.run([sys.executable, "-m", "nbgrader", "export"], check=True)
    header, *rows = read_csv_rows("grades.csv")
    assert ",".join(header) == (
        "assignment,duedate,timestamp,student_id,last_name,first_name,email,"
        "raw_score,late_submission_penalty,score,max_score"
    )
    assert [row[9] for row in rows] == [
        str(score) if score else "0.0" for score in EXPECTED_SCORES.values()
    ]


def export_score_and_notes():
    assert run_descent("export", "grades.csv") == 0
    return read_csv_rows("grades.csv")[1][4::2]


def test_changed_answer_needs_manual_review(course):
    enroll_students()
    run_descent(
        "import",
        "99",
        write_archive("1.zip", {"x_LATE_11_900_sim001.ipynb": read_solved_notebook()}),
    )
    run_descent("grade", "99")
    set_manual_grade("sim001", 2)
    run_descent("import", "99", "1.zip")
    assert export_score_and_notes() == ["10", f"{LESSON}: late on Canvas"]
    changed = read_solved_notebook().replace(b"second derivative is 1", b"second derivative is 7")
    run_descent("import", "99", write_archive("2.zip", {"x_11_901_sim001-1.ipynb": changed}))
    assert export_score_and_notes()[0] == "not graded"
    run_descent("grade", "99")
    assert export_score_and_notes()[0] == "not marked yet"


def test_changed_points_require_regrading(course, monkeypatch):
    monkeypatch.setattr(staleness, "MAX_GRADING_SECONDS", 0)
    submit_notebook("sim001", read_solved_notebook())
    run_descent("grade", "99")
    set_manual_grade("sim001", 2)
    with Path("descent.toml").open("a", encoding="utf-8") as file:
        file.write("sample-gradient = 30\n")
    run_descent("build")
    assert export_score_and_notes()[0] == "not graded"
    run_descent("grade", "99")
    assert float(export_score_and_notes()[0]) > 30


def test_score_survives_upgrade_but_not_added_notebook(course, monkeypatch):
    submit_notebook("sim001", read_solved_notebook())
    run_descent("grade", "99")
    set_manual_grade("sim001", 2)
    monkeypatch.setattr(
        "descent_grader.submissions.assignment.compute_package_fingerprint", lambda: "newer"
    )
    assert export_score_and_notes()[0] == "10"
    Path("submitted/sim001", LESSON, "again.ipynb").write_bytes(read_solved_notebook())
    assert export_score_and_notes()[0] == "not graded"


def test_late_penalty_includes_manual_score(course):
    append_config("c.LatePolicy.percent_per_day = 50")
    run_descent("deadline", "99", "2027-03-01 12:00")
    submit_notebook("sim001", read_solved_notebook(), at="2027-03-01 13:00:00")
    run_descent("grade", "99")
    set_manual_grade("sim001", 2)
    assert export_score_and_notes() == ["5", f"{LESSON}: late, 5 off"]


@pytest.mark.parametrize(
    "arguments", [["gradebook.db"], ["a.xlsx", "--layout", "canvas"], ["missing/a.csv"]]
)
def test_export_rejects_invalid_output_path(course, arguments):
    enroll_students()
    before = sorted(course.root.iterdir())
    assert run_descent("export", *arguments) == 1
    assert sorted(course.root.iterdir()) == before


def test_command_modules_defer_importing_nbgrader():
    code = (
        "import sys\nfrom descent_grader.cli import excuse, export, roster"
        "\nsys.exit('nbgrader' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
