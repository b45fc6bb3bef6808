from pathlib import Path

import pytest

from descent_grader.errors import UserError
from descent_grader.lms.roster.enrollment import (
    read_withdrawn_ids,
)
from tests.lms.course_helpers import (
    enroll_students,
    read_csv_rows,
    read_solved_notebook,
    run_descent,
    set_manual_grade,
    submit_notebook,
)


def test_withdrawal_keeps_grades_and_survives_roster_and_grade(course, capsys):
    enroll_students()
    submit_notebook("sim001", read_solved_notebook())
    run_descent("grade", "99")
    set_manual_grade("sim001", 2)
    assert run_descent("withdraw", "--student", "SIM001") == 0
    assert run_descent("withdraw", "--student", "sim002", "--student", "sim9") == 1
    assert "No student has the id 'sim9'" in capsys.readouterr().err
    enroll_students()
    assert "Withdrawn, and not enrolled again: sim001." in capsys.readouterr().out
    assert run_descent("grade", "99", "--force") == run_descent("export", "grades.csv") == 0
    assert read_withdrawn_ids(course.root) == {"sim001"}
    assert read_csv_rows("grades.csv")[1][4] == "10"
    assert run_descent("withdraw", "--student", "sim001", "--undo") == 0
    assert read_withdrawn_ids(course.root) == set()


def test_corrupt_withdrawal_file_is_an_error(course):
    Path(".descent/withdrawals.json").write_text("{")
    with pytest.raises(UserError, match=r"withdrawals\.json is not a JSON object"):
        read_withdrawn_ids(course.root)
