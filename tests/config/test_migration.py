"""Migration of a course that 82c6f9f created; see `data/create_format_1_course.py`."""

import csv
import os
import re
import sqlite3
import subprocess
import sys
import tarfile
import tomllib
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets import import_item

from descent_grader import plugins
from descent_grader.cli.main import main
from descent_grader.config import migration
from descent_grader.config.course import Course
from descent_grader.config.course_directory import create_course_directory
from descent_grader.errors import UserError
from descent_grader.result_store import read_result

SHIPPED_LESSON, CUSTOM_LESSON = "02-normal-equations", "99-sample"
CONFIG_FILES = ("nbgrader_config.py", "nbgrader_config.json", "descent.toml")
PLUGIN_PATH = re.compile(r'"((?:course_lib|descent_grader)\.[\w.]+)"')


@pytest.fixture
def root(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("data") / "format-1-course.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "course")
    return tmp_path / "course"


def read_files(root):
    files = filter(Path.is_file, root.rglob("*"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def read_csv_rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_gradebook():
    queries = {
        "grades": "SELECT id, auto_score, manual_score, needs_manual_grade FROM grade",
        "comments": "SELECT id, manual_comment FROM comment",
        "deadlines": "SELECT id, duedate FROM assignment",
        "extensions": "SELECT id, timestamp, extension FROM submitted_assignment",
        "penalties": "SELECT id, late_submission_penalty FROM submitted_notebook",
    }
    with closing(sqlite3.connect("gradebook.db")) as connection:
        return {name: set(connection.execute(query)) for name, query in queries.items()}


def run_nbgrader(*arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_migration_changes_only_plugin_paths_and_format(root, capsys):
    before = read_files(root)
    course = Course.open()
    after = read_files(root)
    assert after.keys() == before.keys()
    assert {name for name in after if after[name] != before[name]} == set(CONFIG_FILES)
    assert after["descent.toml"] == before["descent.toml"].replace(b"format = 1", b"format = 2")
    old, new = (
        (files["nbgrader_config.py"] + files["nbgrader_config.json"]).decode()
        for files in (before, after)
    )
    assert PLUGIN_PATH.sub("", new) == PLUGIN_PATH.sub("", old)
    plugin_paths = set(PLUGIN_PATH.findall(new))
    assert len(plugin_paths) == 12
    assert plugin_paths == {f"descent_grader.plugins.{name}" for name in plugins.__all__}
    assert all(callable(resolve_name(path)) for path in plugin_paths)
    config = course.load_nbgrader_config()
    assert config.LatePolicy.percent_per_day == 10
    assert config.DescentGrader.workers == 1
    assert config.SafeCollect.account == "jupyter-{student}"
    assert (course.format, course.points) == (2, {"sample-concave": 4})
    assert "format 2" in capsys.readouterr().err

    assert Course.open() == course
    assert read_files(root) == after
    assert capsys.readouterr() == ("", "")


def test_migrated_settings_name_the_same_plugins_as_a_new_course(root, tmp_path):
    create_course_directory(tmp_path / "new", timezone="UTC")
    Course.open()
    for name in CONFIG_FILES[:2]:
        actual, expected = (
            PLUGIN_PATH.findall((directory / name).read_text("utf-8"))
            for directory in (root, tmp_path / "new")
        )
        assert actual == expected


def test_stored_grades_open_and_survive_regrading(root, capsys):
    expected_rows, expected_gradebook = read_csv_rows("exported-by-format-1.csv"), read_gradebook()
    assert main(["export", "migrated.csv"]) == 0
    assert read_csv_rows("migrated.csv") == expected_rows
    result = read_result(root / "autograded" / "bob" / CUSTOM_LESSON)
    assert result.marks["sample-gradient"].verdict.status == "wrong"
    assert result.marks["sample-private"].points == 2
    assert main(["deadline", "99"]) == 0
    assert "cai: extended to Thu 2026-03-05 23:59 +0800" in capsys.readouterr().out
    assert main(["report", "99"]) == main(["feedback", "99"]) == 0
    page = root / "feedback" / "bob" / CUSTOM_LESSON / f"{CUSTOM_LESSON}.html"
    assert "Why is it a minimum? 请说明。" in page.read_text("utf-8")

    assert main(["grade", "02", "--force"]) == main(["grade", "99", "--force"]) == 0
    regraded = read_result(root / "autograded" / "bob" / CUSTOM_LESSON)
    assert regraded.fingerprint != result.fingerprint
    assert read_gradebook() == expected_gradebook
    assert main(["build", "99"]) == 0
    process = run_nbgrader("autograde", CUSTOM_LESSON, "--force")
    assert process.returncode == 0, process.stderr
    assert read_gradebook() == expected_gradebook
    assert main(["export", "regraded.csv"]) == 0
    assert read_csv_rows("regraded.csv") == expected_rows


@pytest.mark.parametrize("state", ["unmigrated", "interrupted", "python config missing"])
def test_nbgrader_autograde_migrates_and_runs_no_code_unsandboxed(root, tmp_path, state):
    marker = tmp_path / "ran-unsandboxed"
    path = root / "submitted" / "ann" / CUSTOM_LESSON / f"{CUSTOM_LESSON}.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(f"open({str(marker)!r}, 'w').close()"))
    nbformat.write(notebook, path)
    if state == "interrupted":
        original = read_files(root)
        Course.open()
        for name in CONFIG_FILES[1:]:
            (root / name).write_bytes(original[name])
    elif state == "python config missing":
        (root / "nbgrader_config.py").unlink()
    expected_gradebook = read_gradebook()
    process = run_nbgrader("autograde", CUSTOM_LESSON, "--force")
    assert (process.returncode != 0) == (state == "python config missing"), process.stderr
    assert "Traceback" not in process.stderr and "upgraded" in process.stderr
    assert not marker.exists()
    assert read_gradebook() == expected_gradebook


def test_format_1_plugin_paths_resolve_to_the_current_plugins(root):
    paths = PLUGIN_PATH.findall("".join(Path(name).read_text("utf-8") for name in CONFIG_FILES))
    assert set(map(import_item, paths)) == {getattr(plugins, name) for name in plugins.__all__}


@pytest.mark.parametrize(
    ("lesson", "expected"),
    [
        (SHIPPED_LESSON, {"ls-gradient": "right"}),
        (CUSTOM_LESSON, {"sample-gradient": "right", "sample-private": "undecided"}),
    ],
)
def test_released_files_still_self_check(root, lesson, expected):
    solved = nbformat.read(root / "source" / lesson / f"{lesson}.ipynb", 4)
    answers = {cell.id: cell.source for cell in solved.cells if cell.id.endswith("-answer")}
    directory = root / "release" / lesson
    notebook = nbformat.read(directory / f"{lesson}.ipynb", 4)
    for cell in notebook.cells:
        cell.source = answers.get(cell.id, cell.source)
    probe = f"print({{name: course_lib.assess(name).status for name in {list(expected)}}})"
    notebook.cells.append(nbformat.v4.new_code_cell(probe))
    NotebookClient(notebook, timeout=300).execute(cwd=directory)
    assert notebook.cells[-1].outputs[0].text.strip() == str(expected)


@pytest.mark.parametrize("failing_file", CONFIG_FILES)
def test_interrupted_migration_resumes(root, monkeypatch, failing_file):
    before, replace = read_files(root), os.replace

    def replace_or_fail(source, target):
        if Path(target).name == failing_file:
            raise OSError(28, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_fail)
        with pytest.raises(UserError, match=f"{failing_file} cannot be upgraded.*No space left"):
            Course.open()
    interrupted = read_files(root)
    assert interrupted.keys() == before.keys()
    assert interrupted[failing_file] == before[failing_file]
    assert interrupted["descent.toml"] == before["descent.toml"]
    Course.open()
    assert tomllib.loads(Path("descent.toml").read_text("utf-8"))["format"] == 2
    assert not any(b"course_lib" in Path(name).read_bytes() for name in CONFIG_FILES)


@pytest.mark.parametrize(
    ("old", "expected"),
    [
        (b"\xef\xbb\xbfformat=1# mine\r\n", b"\xef\xbb\xbfformat=2# mine\r\n"),
        (b"# format = 1\n 'format' = +1\n", b"# format = 1\n 'format' = 2\n"),
        (b"format = 1\n[points]\nformat = 1\n", b"format = 2\n[points]\nformat = 1\n"),
        (b"[points]\nformat = 1\n", b"format = 2\n[points]\nformat = 1\n"),
        (b"\xef\xbb\xbf# mine\r\n", b"\xef\xbb\xbfformat = 2\r\n# mine\r\n"),
    ],
)
def test_format_key_is_updated_in_any_toml_layout(tmp_path, old, expected):
    (tmp_path / "descent.toml").write_bytes(old)
    Course.open(tmp_path)
    assert (tmp_path / "descent.toml").read_bytes() == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("format = 3", "a newer Descent"),
        ("format = '1'", "format must be an integer"),
        ("format = 1\nlanguage = 'xx'", "language must be"),
    ],
)
def test_invalid_settings_prevent_migration(root, settings, message):
    Path("descent.toml").write_text(settings, "utf-8")
    before = read_files(root)
    with pytest.raises(UserError, match=message):
        Course.open()
    assert read_files(root) == before


def test_other_dotted_paths_and_encodings_are_preserved(tmp_path):
    content = (
        "# coding: gbk\r\n# 迟交\r\n"
        "a = 'my_course_lib.grading.plugin.Refuse', 'course_lib.grading.plugin.RefuseAll'\r\n"
    ).encode("gbk")
    path = tmp_path / "nbgrader_config.py"
    path.write_bytes(content + b"b = 'course_lib.teaching.deadlines.LatePolicy'")
    migration.migrate_nbgrader_config(tmp_path)
    assert path.read_bytes() == content + b"b = 'descent_grader.plugins.LatePolicy'"


def test_symbolic_link_mode_and_owner_are_preserved(root, tmp_path):
    link = root / "nbgrader_config.py"
    target = link.rename(tmp_path / "shared.py")
    link.symlink_to(target)
    target.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(target, 4321, 4322)
    before = target.stat()
    Course.open()
    after = target.stat()
    assert link.is_symlink()
    assert b"descent_grader.plugins.DescentGrader" in target.read_bytes()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)


def test_init_migrates_config_files_restored_from_a_backup(root):
    original = read_files(root)
    Course.open()
    migrated = read_files(root)
    for name in CONFIG_FILES[:2]:
        (root / name).write_bytes(original[name])
    create_course_directory(root)
    assert read_files(root) == migrated


def test_init_adds_the_sequel_and_changes_no_stored_lesson_or_work(root):
    directories = ("source/", "release/", "submitted/", "autograded/", "lessons/")
    before = {name: data for name, data in read_files(root).items() if name.startswith(directories)}
    assert main(["init", str(root)]) == 0
    assert before.items() <= read_files(root).items()
    released = {path.name[:2] for path in root.glob("release/*")}
    assert {"08", "09", "10", "11"} <= released
