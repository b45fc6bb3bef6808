"""A repeated `descent grade` grades only new or changed submissions and keeps manual grades."""

import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from descent_grader.authoring.course_build import build_course
from descent_grader.cli.grade import grade_submissions
from descent_grader.config.course import Course
from descent_grader.errors import UserError
from descent_grader.gradebook import writer
from descent_grader.grading import pipeline
from descent_grader.result_store import read_results
from tests.grading.submission_helpers import (
    FULL_SCORES,
    LESSON,
    PROOF,
    append_config,
    grade_course,
    load_solved_notebook,
    open_gradebook,
    read_grades,
    read_pending_grades,
    set_manual_grade,
    submit_notebook,
)

DESCENT_GRADE = [sys.executable, "-m", "descent_grader.cli.main", "grade", LESSON]


@pytest.fixture
def executed_ids(monkeypatch):
    """The id of the student of each submission that is sent to the runner, in order."""
    student_ids, create_submission = [], pipeline.UngradedSubmission

    def record_submission(student_id, submission):
        student_ids.append(student_id)
        return create_submission(student_id, submission)

    monkeypatch.setattr(pipeline, "UngradedSubmission", record_submission)
    return student_ids


def replace_in_file(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_only_changed_submissions_are_executed(course, executed_ids, capsys):
    submit_notebook(course, "ann")
    submit_notebook(
        course, "bob", load_solved_notebook(course).set_answer("concave", "t_concave = 9")
    )
    grade_submissions(LESSON)
    submit_notebook(course, "bob")
    submit_notebook(course, "cyd")
    grade_submissions(LESSON)
    assert executed_ids == ["ann", "bob", "bob", "cyd"]
    assert "2 graded, 1 unchanged" in capsys.readouterr().out
    assert read_grades(course, "bob") == FULL_SCORES

    with open_gradebook(course) as book:
        book.remove_submission(LESSON, "cyd")
    grade_submissions(LESSON)
    grade_submissions(LESSON, students=["ann"], force=True)
    assert executed_ids[4:] == ["cyd", "ann"]
    assert read_grades(course, "cyd") == FULL_SCORES


def test_changed_points_and_exercises_trigger_regrading(course):
    submit_notebook(course, "ann")
    grade_submissions(LESSON)
    replace_in_file(course.root / "descent.toml", "[points]\n", "[points]\nsample-gradient = 5\n")
    with pytest.raises(UserError, match="descent build"):
        grade_submissions(LESSON)
    build_course(Course.open())
    grade_submissions(LESSON)
    assert read_grades(course, "ann") == FULL_SCORES | {"sample-gradient": 5}

    replace_in_file(
        course.root / "lessons" / f"{LESSON}.py", "t_concave**2 < 2", "t_concave**2 < 1"
    )
    replace_in_file(course.root / "lessons" / f"{LESSON}.md", "t_concave = 0.5", "t_concave = 0.1")
    build_course(Course.open())
    grade_submissions(LESSON)
    assert read_grades(course, "ann") == FULL_SCORES | {"sample-gradient": 5, "sample-concave": 0}


def test_manual_grade_is_kept_and_flagged_if_answer_changes(course, capsys):
    for student in ("same", "changed", "blanked", "broken"):
        submit_notebook(course, student)
    grade_submissions(LESSON)
    for student in ("same", "changed", "blanked", "broken"):
        set_manual_grade(course, student, PROOF, 1.5, "Why is it a minimum?")
    set_manual_grade(course, "changed", "sample-gradient", 2)

    submit_notebook(
        course, "same", load_solved_notebook(course).set_answer("concave", "t_concave = 9")
    )
    submit_notebook(
        course, "changed", load_solved_notebook(course).set_answer("proof", "It is obvious.")
    )
    submit_notebook(course, "blanked", load_solved_notebook(course).set_answer("proof", ""))
    (submit_notebook(course, "broken") / f"{LESSON}.ipynb").write_bytes(b"")
    grade_submissions(LESSON)
    assert (
        "changed  sample-proof: The answer changed after it was marked." in capsys.readouterr().out
    )
    for force in (False, True):
        grade_submissions(LESSON, force=force)
        assert read_pending_grades(course, "same") == set()
        assert (
            read_pending_grades(course, "changed")
            == read_pending_grades(course, "blanked")
            == {PROOF}
        )
        assert read_pending_grades(course, "broken") == set(FULL_SCORES)
    with open_gradebook(course) as book:
        for student in ("same", "changed", "blanked", "broken"):
            assert book.find_grade(PROOF, LESSON, LESSON, student).manual_score == 1.5
            assert "minimum" in book.find_comment(PROOF, LESSON, LESSON, student).comment

    set_manual_grade(course, "changed", PROOF, 0)
    grade_submissions(LESSON, force=True)
    assert read_pending_grades(course, "changed") == set()


def test_manual_grade_is_flagged_if_result_file_is_missing(course):
    submit_notebook(course, "ann")
    grade_submissions(LESSON)
    set_manual_grade(course, "ann", PROOF, 2)
    shutil.rmtree(course.root / "autograded")
    grade_submissions(LESSON)
    assert read_pending_grades(course, "ann") == {PROOF}


def test_late_penalties_update_without_execution(course, executed_ids):
    (course.root / "hourly_penalty.py").write_text(
        "from nbgrader.plugins import BasePlugin\n"
        "class Hourly(BasePlugin):\n"
        "    def late_submission_penalty(self, student_id, score, seconds):\n"
        "        return seconds / 3600 - 0.5\n",
        "utf-8",
    )
    append_config(course, 'c.AssignLatePenalties.plugin_class = "hourly_penalty.Hourly"')
    submit_notebook(course, "ann", at="2027-03-01 23:00:00 +0800")

    def compute_penalty(due, extension=None):
        with open_gradebook(course) as book:
            book.update_or_create_assignment(LESSON, duedate=due)
            if extension:
                book.find_submission(LESSON, "ann").extension = extension
                book.db.commit()
        grade_submissions(LESSON)
        with open_gradebook(course) as book:
            return book.find_submission(LESSON, "ann").late_submission_penalty

    assert compute_penalty(datetime(2027, 3, 1, 12)) == 2.5
    assert compute_penalty(datetime(2027, 3, 1, 14, 45)) == 0  # the plugin returns -0.25
    assert compute_penalty(datetime(2027, 3, 2)) == 0
    assert compute_penalty(datetime(2027, 2, 1)) == 8  # clamped to the score
    assert compute_penalty(datetime(2027, 3, 1, 12), timedelta(hours=2)) == 0.5
    assert executed_ids == ["ann"]


def test_interrupted_write_is_rolled_back(course, monkeypatch):
    submit_notebook(course, "ann")
    grade_submissions(LESSON)
    set_manual_grade(course, "ann", PROOF, 2)
    submit_notebook(
        course,
        "ann",
        load_solved_notebook(course)
        .set_answer("concave", "t_concave = 9")
        .set_answer("proof", "New."),
    )
    upsert_rows = writer.GradebookWriter._upsert_rows

    def upsert_then_interrupt(*arguments):
        upsert_rows(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer.GradebookWriter, "_upsert_rows", upsert_then_interrupt)
        grade_submissions(LESSON)
    assert read_grades(course, "ann") == FULL_SCORES
    grade_submissions(LESSON)
    assert read_grades(course, "ann") == FULL_SCORES | {"sample-concave": 0}
    assert read_pending_grades(course, "ann") == {PROOF}


def test_concurrent_graders_resume_after_kill(course):
    students = [f"s{number:02}" for number in range(24)]
    for student in students:
        submit_notebook(
            course,
            student,
            load_solved_notebook(course).add_cells("setup", "import time\ntime.sleep(0.08)"),
        )
    with subprocess.Popen([*DESCENT_GRADE, "--workers", "1"]) as grader:
        while grader.poll() is None and not read_results(course.root / "autograded", LESSON):
            time.sleep(0.02)
        grader.kill()
    completed = read_results(course.root / "autograded", LESSON)
    assert completed
    with open_gradebook(course) as book:
        stored = [each.student_id for each in book.assignment_submissions(LESSON)]
    assert set(stored) >= set(completed)
    assert read_grades(course, stored[-1]) == FULL_SCORES

    graders = [subprocess.Popen(DESCENT_GRADE, stdout=subprocess.PIPE, text=True) for _ in "ab"]
    outputs = [grader.communicate()[0] for grader in graders]
    assert [grader.returncode for grader in graders] == [0, 0]
    graded = sorted(int(text.split(f"{LESSON}: ")[1].split()[0]) for text in outputs)
    assert graded == [0, len(students) - len(completed)]
    with open_gradebook(course) as book:
        assert [each.score for each in book.assignment_submissions(LESSON)] == [8] * len(students)


def test_nbgrader_settings_are_applied(course, tmp_path):
    shutil.move(submit_notebook(course, "ann"), tmp_path / "work")
    for student in ("ann", "bob", "tutor"):
        shutil.copytree(tmp_path / "work", course.root / "handed in" / student / LESSON)
    (course.root / "gradebook.db").rename(tmp_path / "elsewhere.db")
    append_config(
        course,
        'c.CourseDirectory.submitted_directory = "handed in"\n'
        'c.CourseDirectory.autograded_directory = "marked"\n'
        'c.CourseDirectory.student_id_exclude = "tutor"\n'
        f'c.CourseDirectory.db_url = "sqlite:///{tmp_path}/elsewhere.db"\n'
        "c.Autograde.create_student = False",
    )
    with open_gradebook(course) as book:
        book.add_student("ann")
        book.add_student("tutor")
    grade_course(course)
    assert read_grades(course, "ann") == FULL_SCORES
    assert list(read_results(course.root / "marked", LESSON)) == ["ann"]
    assert not (course.root / "gradebook.db").exists()
