"""A full or read-only disk gives one message, and leaves every file as it was."""

import errno
import os
import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.exc import OperationalError

from descent_grader.storage_errors import describe_storage_error
from tests.lms.course_helpers import read_solved_notebook, run_descent, submit_notebook

COMMANDS = [
    ["export", "grades.csv"],
    ["feedback", "99"],
    ["report", "99"],
    ["excuse", "99", "--student", "sim001"],
]


def read_all_files():
    paths = (path for path in Path().rglob("*") if path.is_file() and path.suffix != ".db")
    return {path: path.read_bytes() for path in paths}


def test_failed_write_gives_one_message_and_changes_no_file(course, capsys, monkeypatch):
    submit_notebook("sim001", read_solved_notebook())
    for arguments in [["grade", "99"], *COMMANDS]:
        assert run_descent(*arguments) == 0
    expected_files, write_bytes = read_all_files(), Path.write_bytes
    capsys.readouterr()
    for code, cause in ((errno.ENOSPC, "full"), (errno.EROFS, "read-only")):

        def write_prefix(path, content, code=code):
            write_bytes(path, content[:5])
            raise OSError(code, os.strerror(code))

        monkeypatch.setattr(Path, "write_bytes", write_prefix)
        for arguments in COMMANDS:
            assert run_descent(*arguments) == 1
            (message,) = capsys.readouterr().err.splitlines()
            assert message.startswith(f"descent: The disk is {cause}, so ")
            assert ".tmp" not in message
            assert read_all_files() == expected_files


@pytest.mark.parametrize(
    ("pragma", "cause"), [("max_page_count = 1", "is full"), ("query_only = 1", "is read-only")]
)
def test_sqlite_error_is_described(pragma, cause):
    with create_engine("sqlite://").connect() as connection:
        connection.execute(text(f"PRAGMA {pragma}"))
        with pytest.raises(OperationalError) as error_info:
            connection.execute(text("CREATE TABLE grade (score)"))
    assert f"{cause}, so the gradebook was not written" in describe_storage_error(error_info.value)


def test_other_errors_are_not_described():
    with pytest.raises(sqlite3.OperationalError) as error_info:
        sqlite3.connect(":memory:").execute("SELECT * FROM missing")
    assert describe_storage_error(error_info.value) is None
    assert describe_storage_error(FileNotFoundError(errno.ENOENT, "missing")) is None
