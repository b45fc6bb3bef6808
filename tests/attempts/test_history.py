"""No slip costs a grade: each is refused, harmless or reversible."""

import errno
import itertools
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from nbgrader.exchange import ExchangeError

from descent_grader.submissions.import_metadata import read_import_metadata
from tests.attempts.attempt_helpers import (
    create_notebook,
    create_worksheet_row,
    download_archive,
    download_worksheet,
    export_scores,
    format_moodle_path,
    read_counted_notebooks,
    read_time,
    run_collect,
    run_successfully,
    snapshot_course,
    submit_to_exchange,
)
from tests.lms.course_helpers import (
    LESSON,
    append_config,
    enroll_students,
    open_gradebook,
    read_files,
    read_stored_attempts,
    run_descent,
    set_manual_grade,
    set_timezone,
    submit_notebook,
)

pytestmark = pytest.mark.usefixtures("enrolled_course")


def test_archive_of_another_lesson_is_refused(capsys):
    right, wrong = create_notebook("sim001"), create_notebook("sim001").replace(b"99-s", b"03-s")
    run_successfully("import", download_archive("right.zip", {"a_5101_900_w.ipynb": right}, 1))
    before = snapshot_course()
    download_archive("wrong.zip", {"a_5101_950_w.ipynb": wrong, "stray.txt": b""}, 8)
    assert run_descent("import", "99", "wrong.zip") == 1
    assert "1 submission of 03-sample and 0 of 99-sample" in capsys.readouterr().err
    assert snapshot_course() == before
    run_successfully("import", "wrong.zip", "--force")
    assert read_counted_notebooks() == {"sim001": wrong}
    run_successfully("undo")
    assert read_counted_notebooks() == {"sim001": right}


def test_one_notebook_of_another_lesson_displaces_nothing(capsys):
    right = create_notebook("sim001")
    run_successfully("import", download_archive("1.zip", {"sim001.ipynb": right}, 1))
    files = {"sim001.ipynb": right.replace(b"99-s", b"03-s"), "sim002.ipynb": right}
    run_successfully("import", download_archive("2.zip", files, 2))
    assert read_counted_notebooks() == {"sim001": right, "sim002": right}
    assert "another lesson's notebook: sim001" in capsys.readouterr().out


def test_undo_restores_the_marked_grade():
    first = {"sim001.ipynb": create_notebook("sim001")}
    second = {"sim001.ipynb": create_notebook("sim001", "Other.", False), "sim002.ipynb": b"?"}
    run_successfully("import", download_archive("1.zip", first, 1))
    run_successfully("grade")
    set_manual_grade("sim001", 1.5)
    expected = {"sim001": "9.5", "sim002": "not handed in", "sim003": "not handed in"}
    assert export_scores() == expected
    run_successfully("import", download_archive("2.zip", second, 2))
    run_successfully("grade")
    assert export_scores()["sim001"] == "not marked yet"
    run_successfully("undo")
    run_successfully("grade")
    assert export_scores() == expected

    shutil.rmtree("submitted/sim001")
    assert export_scores()["sim001"] == "not handed in"
    run_successfully("undo")
    assert export_scores() == expected


@pytest.mark.parametrize("is_gradable", [True, False])
def test_undo_and_redo_restore_the_marks_of_each_attempt(is_gradable):
    def grade_and_read_marks():
        run_successfully("grade")
        with open_gradebook() as gradebook:
            comment = gradebook.find_comment("sample-proof-answer", LESSON, LESSON, "sim001")
            return export_scores()["sim001"], comment.manual_comment

    second = create_notebook("sim001", "Other.", False) if is_gradable else b"{"
    run_successfully(
        "import", download_archive("1.zip", {"sim001.ipynb": create_notebook("sim001")}, 1)
    )
    run_successfully("grade")
    set_manual_grade("sim001", 1.5, comment="On the first.", extra=0.25)
    run_successfully("import", download_archive("2.zip", {"sim001.ipynb": second}, 2))
    run_successfully("grade")
    if not is_gradable:
        with open_gradebook() as gradebook:
            for grade in gradebook.find_submission_notebook(LESSON, LESSON, "sim001").grades:
                grade.manual_score, grade.needs_manual_grade = 0, False
    set_manual_grade("sim001", 1, cell="sample-gradient")  # which had no manual score
    set_manual_grade("sim001", 0.5, comment="On the second.")
    run_successfully("undo")
    assert grade_and_read_marks() == ("9.75", "On the first.")
    run_successfully("undo", "3")
    assert grade_and_read_marks() == ("6.5" if is_gradable else "1.5", "On the second.")


def test_chosen_attempt_counts_until_released(capsys):
    for day in (1, 2, 3):
        download_archive(f"{day}.zip", {"sim001.ipynb": b"v%d" % day}, day)
    run_successfully("import", "1.zip")
    run_successfully("import", "2.zip")
    run_successfully("attempts", "--student", "SIM001", "--choose", "1")
    run_successfully("import", "3.zip")
    assert "you chose another attempt: sim001" in capsys.readouterr().out
    run_successfully("attempts", "--student", "sim001")
    lines = capsys.readouterr().out.splitlines()[1:]
    assert [line[:3] for line in lines] == ["* 1", "  2", "  3"]
    assert Path(lines[1].split()[-1], "sim001.ipynb").read_bytes() == b"v2"
    for choice, expected in (("1", {"sim001": b"v1"}), ("none", {}), ("latest", {"sim001": b"v3"})):
        run_successfully("attempts", "--student", "sim001", "--choose", choice)
        run_successfully("import", "2.zip")
        assert read_counted_notebooks() == expected
    assert run_descent("attempts", "99", "--student", "sim001", "--choose", "4") == 1
    assert run_descent("undo", "99", "40") == 1


def test_undo_can_be_undone_and_an_undone_attempt_chosen(capsys):
    for day in (1, 2):
        run_successfully(
            "import", download_archive(f"{day}.zip", {"sim001.ipynb": b"%d" % day}, day)
        )
    for arguments, expected in (((), b"1"), (("3",), b"2"), (("2",), b"1"), ((), None)):
        run_successfully("undo", *arguments)
        assert read_counted_notebooks().get("sim001") == expected
    assert run_descent("undo", "99") == 1
    run_successfully("attempts", "--student", "sim001", "--choose", "2")
    assert read_counted_notebooks() == {"sim001": b"2"}
    run_successfully("attempts")
    assert "import 2.zip, 1 student, undone" in capsys.readouterr().out


def test_deleting_a_submission_lets_an_older_import_count():
    for day in (1, 2):
        run_successfully(
            "import", download_archive(f"{day}.zip", {"sim001.ipynb": b"%d" % day}, day)
        )
    shutil.rmtree("submitted/sim001")
    run_successfully("import", "1.zip")
    assert read_counted_notebooks() == {"sim001": b"1"}


def test_edits_by_hand_survive_imports_and_undo():
    download_worksheet("G-77.csv", [create_worksheet_row(1, 5)], 6)
    run_successfully("import", download_archive("A-77.zip", {format_moodle_path(1): b"1"}, 6))
    submit_notebook("sim001", b"repaired", at="2026-03-01 08:00:00")
    edited = read_files("submitted")
    run_successfully("import", "A-77.zip")
    assert read_files("submitted") == edited
    run_successfully("import", download_archive("mail.zip", {"sim001.ipynb": b"2"}, 9))
    assert (read_counted_notebooks(), read_time("sim001")) == ({"sim001": b"2"}, "2026-03-01 08:00")
    run_successfully("undo")
    assert read_files("submitted") == edited


def test_lateness_without_a_time_is_inherited_or_held(capsys):
    append_config("c.LatePolicy.percent_per_day = 10")
    run_successfully("deadline", "2026-03-02")
    download_worksheet("G-77.csv", [create_worksheet_row(1, 4)], 5)
    run_successfully("import", download_archive("A-77.zip", {format_moodle_path(1): b"1"}, 5))
    files = {"sim001.ipynb": create_notebook("sim001"), "b_LATE_5102_900_w.ipynb": b"2"}
    run_successfully("import", download_archive("6.zip", files, 6))
    run_successfully(
        "import", download_archive("7.zip", {"sim002.ipynb": create_notebook("sim002")}, 7)
    )
    run_successfully("grade")
    for student in ("sim001", "sim002"):
        set_manual_grade(student, 2)
    assert [*export_scores().values()] == ["8", "held for review", "not handed in"]
    run_successfully("attempts", "--student", "sim002", "--time", "2026-03-03 09:00")
    run_successfully("grade")
    assert export_scores()["sim002"] == "9"


def test_backdated_submission_is_held_under_a_late_policy():
    append_config("c.LatePolicy.percent_per_day = 10")
    run_successfully("deadline", "2026-03-02")
    submit_to_exchange("sim001", create_notebook("sim001"), 1)
    run_collect()
    run_successfully("grade")
    set_manual_grade("sim001", 2)
    assert export_scores()["sim001"] == "held for review"
    run_successfully("attempts", "--student", "sim001", "--time", "2026-03-01 12:00")
    run_collect()
    assert export_scores()["sim001"] == "10"


@pytest.mark.parametrize("zone", ["+0800", "+08", "CST"])
def test_collect_reads_the_zone_of_the_submission(zone):
    set_timezone("Asia/Shanghai")
    submit_to_exchange("sim001", b"1", 1, zone)
    run_collect()
    assert read_time("sim001") == "2026-03-01 04:00"


def test_ids_that_differ_in_case_are_one_student():
    enroll_students("id\nAB12CD\nEF34GH\n")
    submit_to_exchange("ab12cd", b"collected", 2)
    run_collect()
    submit_notebook("ab12cd", b"copied", at="2026-03-01 12:00:00")
    assert run_descent("grade", "99") == 1
    run_successfully("attempts")
    submit_notebook("ef34gh", b"copied")
    run_successfully("grade")
    assert read_counted_notebooks() == {"AB12CD": b"collected", "EF34GH": b"copied"}
    with open_gradebook() as gradebook:
        assert len(gradebook.students) == 5


@pytest.mark.parametrize("command", ["import", "collect"])
def test_storage_failure_at_any_write_changes_nothing(command, monkeypatch, capsys):
    run_successfully("import", download_archive("1.zip", {"sim001.ipynb": b"old"}, 1))
    download_archive("2.zip", {"sim001.ipynb": b"new", "sim002.ipynb": b"new", "x.txt": b""}, 2)
    for student in ("sim001", "sim002"):
        submit_to_exchange(student, b"new", 2)
    before, countdown = snapshot_course(), [0]

    def inject_failure(function):
        def call(path, *arguments, **options):
            is_write = function.__name__ != "open" or set(arguments[0] if arguments else "") & {
                *"wx"
            }
            if is_write and not options.get("exist_ok"):
                countdown[0] -= 1
                if countdown[0] == 0:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(path, *arguments, **options)

        return call

    for name in ("open", "write_bytes", "mkdir", "rename", "move"):
        monkeypatch.setattr(Path, name, inject_failure(getattr(Path, name)))
    for failure_index in itertools.count(1):
        countdown[0] = failure_index
        try:
            if command == "collect":
                run_collect()
                break
            if run_descent("import", "99", "2.zip") == 0:
                break
            (message,) = capsys.readouterr().err.splitlines()
        except ExchangeError as error:
            message = str(error)
        assert "disk is full" in message or "No space left" in message
        assert snapshot_course() == before
    assert failure_index > 10
    assert read_counted_notebooks() == {"sim001": b"new", "sim002": b"new"}


def test_released_course_is_adopted_whole(capsys):
    """See `data/create_released_attempts.py`."""
    with tarfile.open(Path(__file__).with_name("data") / "released-attempts.tar.xz") as archive:
        archive.extractall(filter="data")
    before = read_files("submitted"), read_files("replaced")
    assert read_counted_notebooks() == {"sim001": b"a2", "sim002": b"b2 repaired", "sim003": b"c2"}
    for name in ("1.zip", "2.zip", "0.zip"):
        run_successfully("import", name)
        assert (read_files("submitted"), read_files("replaced")) == before
    run_collect()
    assert (read_files("submitted"), read_files("replaced")) == before
    assert read_import_metadata(Path("submitted/sim001", LESSON)).late_on_canvas
    assert {b"a1", b"a2", b"b0", b"b1", b"b2 repaired", b"c1", b"c2"} <= {*read_stored_attempts()}

    capsys.readouterr()
    run_successfully("attempts", "--student", "sim001", "--student", "sim003", "--choose", "1")
    assert capsys.readouterr().out.count(": 2 attempts;") == 2
    assert read_counted_notebooks() == {"sim001": b"a1", "sim002": b"b2 repaired", "sim003": b"c1"}
    assert read_time("sim003") == "2026-03-01 12:00"
    run_successfully("import", download_archive("3.zip", {"sim002.ipynb": b"b3"}, 9))
    assert read_counted_notebooks()["sim002"] == b"b3"


def test_damaged_history_is_reported_and_changes_nothing(capsys):
    run_successfully("import", download_archive("1.zip", {"sim001.ipynb": b"1"}, 1))
    history = Path(".descent/attempts", LESSON, "history")
    (history / "000001.json").write_text("{", encoding="utf-8")
    assert run_descent("import", "99", "1.zip") == 1
    assert "000001.json is missing or damaged" in capsys.readouterr().err
    shutil.rmtree(history)
    run_successfully("import", "1.zip")
    assert read_counted_notebooks() == {"sim001": b"1"}
