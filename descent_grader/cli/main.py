"""The `descent` command: parse the arguments and dispatch to a subcommand."""

import argparse
import atexit
import gc
import io
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from course_lib.language import LANGUAGES
from descent_grader.errors import UserError
lazy from descent_grader.cli.attempts import manage_attempts, manage_groups, undo_operation
lazy from descent_grader.cli.build import build_lessons
lazy from descent_grader.cli.deadline import manage_deadlines
lazy from descent_grader.cli.demo import run_demo
lazy from descent_grader.cli.doctor import diagnose_course
lazy from descent_grader.cli.excuse import manage_excusals
lazy from descent_grader.cli.export import export_grades
lazy from descent_grader.cli.feedback import write_feedback
lazy from descent_grader.cli.grade import grade_submissions
lazy from descent_grader.cli.homework import set_homework
lazy from descent_grader.cli.import_submissions import import_submissions
lazy from descent_grader.cli.init import init_course
lazy from descent_grader.cli.key import write_key
lazy from descent_grader.cli.learn import open_lessons
lazy from descent_grader.cli.mark import open_marking_page
lazy from descent_grader.cli.report import write_report
lazy from descent_grader.cli.roster import import_roster
lazy from descent_grader.cli.withdraw import withdraw_students
lazy from descent_grader.nbgrader_adapter.fast_import import block_iri_validator, import_nbgrader
lazy from descent_grader.storage_errors import describe_storage_error

type Command = Callable[..., int | None]

_LESSON_HELP = "a lesson's name or number, or a homework's name"


@contextmanager
def _raise_gc_threshold() -> Iterator[None]:
    """At the default threshold, garbage collection takes a tenth of a command's time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_raise_gc_threshold()
def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may be unable to represent a student's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    # nbgrader runs `alembic` from PATH, which may not include this environment's scripts.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    atexit.register(gc.freeze)  # skips the collections of interpreter shutdown
    options = vars(build_parser().parse_args(arguments))
    try:
        with block_iri_validator():
            command: Command = options.pop("load_command")()
            return int(command(**options) or 0)
    except Exception as error:
        message = describe_storage_error(error)
        if message is None and not isinstance(error, UserError | OSError):
            raise
        print(f"descent: {message or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="descent", description="A course on gradient descent that grades itself."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(name: str, load: Callable[[], Command], summary: str) -> Callable[..., Any]:
        """`load` defers the lazy import of the command, so that only one is imported."""

        def load_command() -> Command:
            if name != "learn":  # a student may not have nbgrader
                if find_spec("nbgrader") is None:
                    raise UserError(
                        f"`descent {name}` needs nbgrader, which `make learn` does not install. "
                        "Run `make setup` in the checkout."
                    )
                import_nbgrader()
            return load()

        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(load_command=load_command)
        return subparser.add_argument

    add_argument = add_command(
        "learn", lambda: open_lessons, "copy the lessons and open JupyterLab"
    )
    add_argument(
        "output_directory",
        metavar="directory",
        nargs="?",
        type=Path,
        default="descent-course",
        help="default: %(default)s",
    )
    add_argument("--lang", choices=LANGUAGES, help="default: the one used last, at first en")
    add_argument(
        "--solutions", action="store_true", help="also copy the worked solutions (from a checkout)"
    )
    add_argument("--port", type=int, help="default: the first free one from 8888")
    add_argument("--no-browser", action="store_true", help="only print the address")
    add_argument("--copy-only", action="store_true", help="do not start JupyterLab")

    add_argument = add_command(
        "init", lambda: init_course, "make a course folder, or add what it lacks"
    )
    add_argument("directory", type=Path)
    add_argument("--lang", choices=LANGUAGES, help="default: en")
    add_argument("--timezone", help="for deadlines, such as Asia/Shanghai; default: this machine's")

    add_argument = add_command("build", lambda: build_lessons, "build lessons from their sources")
    add_argument("lessons", nargs="*", metavar="LESSON", help="default: all")
    add_argument("--check", action="store_true", help="write nothing; fail if a build is due")

    add_argument = add_command(
        "homework", lambda: set_homework, "set each student their own problems"
    )
    add_argument("name", help="of the new assignment, such as hw1")
    add_argument("--lessons", nargs="+", required=True, metavar="LESSON", help="names or numbers")
    add_argument("--families", nargs="+", default=(), metavar="ID", help="only these, in order")
    add_argument("--lang", choices=LANGUAGES, help="default: the course's")
    add_argument("--closed-book", action="store_true", help="release no reference (for a Hub)")
    add_argument("--replace", action="store_true", help="set it again, if nobody has it yet")

    add_argument = add_command("key", lambda: write_key, "write one student's notebook, solved")
    add_argument("lesson", metavar="name", help="a homework or a lesson")
    add_argument("--student", required=True, metavar="ID")
    add_argument("--output", required=True, type=Path, metavar="FILE")

    add_argument = add_command(
        "roster", lambda: import_roster, "add students from a CSV or xlsx file"
    )
    add_argument("file", type=Path)
    add_argument("--id-column", help="the header of the id column, where there is a doubt")
    add_argument("--encoding", help="of a CSV file, where there is a doubt")

    add_argument = add_command(
        "withdraw", lambda: withdraw_students, "end an enrolment and its login; keep the grades"
    )
    add_argument("--student", action="append", dest="students", metavar="ID", required=True)
    add_argument("--undo", action="store_true", help="enrol the student again")

    add_argument = add_command(
        "deadline", lambda: manage_deadlines, "show or set a deadline or extension"
    )
    add_argument("lesson", nargs="?", help=_LESSON_HELP)
    add_argument(
        "when", nargs="?", help="such as '2027-03-01 23:59', in the course's time zone; or 'none'"
    )
    add_argument("--student", help="an extension for this student")

    add_argument = add_command(
        "import", lambda: import_submissions, "take in an archive or a folder"
    )
    add_argument("lesson", help=_LESSON_HELP)
    add_argument("path", type=Path, help="an LMS's zip file, or a folder of notebooks")
    add_argument(
        "--worksheet",
        dest="worksheet_path",
        type=Path,
        metavar="FILE",
        help="Moodle's grading worksheet; default: the one beside the archive",
    )
    add_argument("--force", action="store_true", help="import notebooks of another lesson")

    add_argument = add_command(
        "attempts", lambda: manage_attempts, "list imports and attempts, or choose one"
    )
    add_argument("lesson", help=_LESSON_HELP)
    add_argument("--student", action="append", dest="students", metavar="ID", help="whose attempts")
    add_argument(
        "--choose", dest="choice", metavar="N", help="count this attempt; or 'latest' or 'none'"
    )
    add_argument("--time", metavar="WHEN", help="set its submission time; or 'none'")

    add_argument = add_command(
        "undo", lambda: undo_operation, "reverse an import, collection or choice"
    )
    add_argument("lesson", help=_LESSON_HELP)
    add_argument(
        "number", nargs="?", type=int, help="as `descent attempts` lists it; default: the last"
    )

    add_argument = add_command(
        "groups", lambda: manage_groups, "show or declare who hands in together"
    )
    add_argument("lesson", help=_LESSON_HELP)
    add_argument(
        "file", nargs="?", type=Path, help="a CSV or xlsx file of students and groups; or 'none'"
    )

    add_argument = add_command(
        "grade", lambda: grade_submissions, "grade submitted/ into the gradebook"
    )
    add_argument("lesson", help=_LESSON_HELP)
    add_argument(
        "--student", action="append", dest="students", metavar="ID", help="only this student"
    )
    add_argument("--force", action="store_true", help="grade unchanged submissions again")
    add_argument("--workers", type=int, help="default: one for each core")
    add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_argument(
        "--unconfined", action="store_true", help="run student code with all your own rights"
    )

    add_argument = add_command("feedback", lambda: write_feedback, "write each student's feedback")
    add_argument("lesson", help=_LESSON_HELP)
    add_argument("--layout", choices=("canvas", "moodle"), help="also write one archive to upload")
    add_argument(
        "--student", action="append", dest="students", metavar="ID", help="only this student"
    )

    add_argument = add_command("mark", lambda: open_marking_page, "open the marking page")
    add_argument("lesson", help=_LESSON_HELP)
    add_argument("--marker", metavar="NAME", help="recorded with each score; default: your login")
    add_argument("--port", type=int, help="default: the first free one from 8888")
    add_argument("--no-browser", action="store_true", help="only print the address")

    add_argument = add_command("report", lambda: write_report, "write the class report")
    add_argument("lesson", help=_LESSON_HELP)
    add_argument("--output", type=Path, help="default: reports/LESSON.html")

    add_argument = add_command(
        "export", lambda: export_grades, "write grades to a CSV or xlsx file"
    )
    add_argument("file", type=Path)
    add_argument("--layout", choices=("plain", "canvas", "moodle"), default="plain")
    add_argument(
        "--lesson", action="append", dest="lessons", metavar="LESSON", help="only this lesson"
    )
    add_argument(
        "--out-of", type=float, metavar="POINTS", help="the maximum score in the LMS; remembered"
    )
    add_argument("--column", metavar="TITLE", help="the lesson's name in the LMS; remembered")

    add_argument = add_command(
        "excuse", lambda: manage_excusals, "leave a lesson out of a student's final grade"
    )
    add_argument("lesson", help=_LESSON_HELP)
    add_argument(
        "--student", action="append", dest="students", metavar="ID", help="default: list excusals"
    )
    add_argument("--undo", action="store_true", help="count the lesson again")

    add_command("doctor", lambda: diagnose_course, "name what is wrong with a set-up")

    add_argument = add_command(
        "demo", lambda: run_demo, "grade a simulated class and show its report"
    )
    add_argument("directory", nargs="?", type=Path, default="demo", help="default: %(default)s")
    add_argument("--lesson", default="02", help=f"{_LESSON_HELP}; default: %(default)s")
    add_argument("--students", type=int, default=60, help="default: %(default)s")
    add_argument("--no-browser", action="store_true", help="only print the report's path")
    return parser


if __name__ == "__main__":
    sys.exit(main())
