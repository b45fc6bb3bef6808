"""Time each command and page whose work depends on the class, at two class sizes. It needs Linux.

    python benchmarks/term.py                 500 against 5,000 simulated students
    python benchmarks/term.py --students 50   50 against 500
    python benchmarks/term.py --lesson 05     a shipped lesson, which takes about twice as long

The default lesson is the tests' sample, whose six exercises are cheap to grade.

A command's time includes its start-up. A page's is that of one request, to a server that has
already imported its code; the memory is the server's peak so far.
"""

import argparse
import json
import os
import re
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import sysconfig
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
from grading import ResourceUsage, measure_command, prepare_measurements

from descent_grader.config.course import Course
from descent_grader.datetime_parsing import get_utc_now
from descent_grader.simulation.generator import simulate_class

SAMPLE_LESSON = "99-sample"
SAMPLE_DIRECTORY = Path(__file__).parents[1] / "tests" / "sample_lesson"
STUDENT = "sim001"
SERVER_START_TIMEOUT_SECONDS = 300
INTAKE_COMMANDS = (
    "descent roster roster.csv",
    "descent import LESSON canvas.zip",
    "descent undo LESSON",
    "descent undo LESSON 2",
    "nbgrader collect LESSON",
    "descent grade LESSON",
)
QUERY_COMMANDS = (
    "descent grade LESSON # with nothing to do",
    "nbgrader autograde LESSON # with nothing to do",
    "nbgrader collect LESSON # with nothing to do",
    "descent attempts LESSON",
    f"descent attempts LESSON --student {STUDENT} --choose latest",
    f"descent withdraw --student {STUDENT}",
    f"descent withdraw --student {STUDENT} --undo",
    f"descent excuse LESSON --student {STUDENT}",
    "descent deadline",
    "descent deadline LESSON DEADLINE",
    f"descent deadline LESSON 2100-01-01 --student {STUDENT}",
    "descent report LESSON",
    "descent doctor",
    f"descent key LESSON --student {STUDENT} --output key.ipynb",
)
RESULT_COMMANDS = (
    "descent export grades.csv",
    "descent export grades.xlsx",
    "descent export canvas.csv --layout canvas --out-of 100",
    "descent export moodle.csv --layout moodle --out-of 100",
    "nbgrader export",
    "nbgrader generate_feedback LESSON",
    "descent feedback LESSON --layout canvas",
    "nbgrader release_feedback LESSON",
    "nbgrader generate_assignment LESSON --force",
    "descent groups LESSON groups.csv",
)
FORMGRADER_PATHS = (
    "api/assignments",
    "api/notebooks/LESSON",
    "api/submissions/LESSON",
    "api/submitted_notebooks/LESSON/LESSON",
    "api/students",
    f"api/student/{STUDENT}",
    f"api/student_submissions/{STUDENT}",
    f"api/student_notebook_submissions/{STUDENT}/LESSON",
    "submissions/ID/",
    "submissions/ID/next",
    "submissions/ID/next_incorrect",
    "api/grades?submission_id=ID",
    "api/comments?submission_id=ID",
)

type Measurements = Iterator[tuple[str, ResourceUsage]]


@dataclass(frozen=True)
class SimulatedClass:
    directory: Path
    lesson: str
    deadline: datetime

    def execute_sql(self, statement: str) -> list[tuple[str, ...]]:
        with closing(sqlite3.connect(self.directory / "gradebook.db", autocommit=True)) as database:
            return database.execute(statement).fetchall()


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int
    token: str

    def send_request(self, path: str, body: object = None) -> tuple[bytes, ResourceUsage]:
        """GET `path`, or POST `body` as JSON."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"token {self.token}"}
        request = Request(f"http://127.0.0.1:{self.port}/{path}", data, headers)
        start_time, initial_cpu_time = time.perf_counter(), sum(self.process.cpu_times()[:2])
        with build_opener(ProxyHandler({})).open(request) as response:
            content = response.read()
        wall, cpu = time.perf_counter() - start_time, sum(self.process.cpu_times()[:2])
        peak_kb = re.findall(
            r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text()
        )
        return content, ResourceUsage(wall, cpu - initial_cpu_time, int(peak_kb[0]) * 1024 / 1e6)


def create_class(template_directory: Path, lesson: str, student_count: int) -> SimulatedClass:
    """Return a course in which each student has handed in twice: on Canvas, then on the Hub."""
    directory = template_directory.with_name(f"class-{student_count}")
    shutil.copytree(template_directory, directory)
    with (directory / "nbgrader_config.py").open("a", encoding="utf-8") as file:
        file.write("c.LatePolicy.percent_per_day = 10\n")
    if lesson == SAMPLE_LESSON:
        for path in SAMPLE_DIRECTORY.glob(f"{lesson}.*"):
            path.copy_into(directory / "lessons")
        measure_command(directory, "descent", "build", lesson)
    # In the future, because collecting reports files that changed after their timestamp.
    deadline = get_utc_now().replace(microsecond=0) + timedelta(days=5)
    students = simulate_class(Course.open(directory), lesson, student_count, deadline=deadline)
    measure_command(directory, "nbgrader", "release_assignment", lesson)
    roster, groups = ["id,first name,last name,canvas id"], ["id,group"]
    with zipfile.ZipFile(directory / "canvas.zip", "w") as archive:
        for number, student in enumerate(students, 1000):
            roster.append(f"{student.id},Simulated,{number},{number}")
            groups.append(f"{student.id},group {number // 2}")
            submission = directory / "submitted" / student.id / lesson
            name = f"simulated_{number}_{number}_{lesson}.ipynb"
            archive.write(submission / f"{lesson}.ipynb", name)
            name = f"{student.id}+{lesson}+{(submission / 'timestamp.txt').read_text('utf-8')}+x"
            submission.rename(directory / "exchange" / "descent" / "inbound" / name)
    (directory / "roster.csv").write_text("\n".join(roster), encoding="utf-8")
    (directory / "groups.csv").write_text("\n".join(groups), encoding="utf-8")
    return SimulatedClass(directory, lesson, deadline)


def measure_commands(course: SimulatedClass, commands: tuple[str, ...]) -> Measurements:
    values = {"LESSON": course.lesson, "DEADLINE": f"{course.deadline.isoformat()}Z"}
    for command in commands:
        text, _, remark = command.partition(" # ")
        arguments = [values.get(word, word) for word in text.split()]
        yield f"`{text}` {remark}".strip(), measure_command(course.directory, *arguments)


@contextmanager
def run_server(directory: Path) -> Iterator[Server]:
    """Serve Formgrader and the marking page, as an instructor's server on the Hub does."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, token = listener.getsockname()[1], secrets.token_hex()
    options = [f"--port={port}", "--port-retries=0", "--ip=127.0.0.1", "--allow-root"]
    options.append("--ServerApp.jpserver_extensions=descent_grader.server.marking=True")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    with (
        (directory / "server.log").open("wb") as log,
        subprocess.Popen(
            [sys.executable, "-m", "jupyter_server", *options],
            cwd=directory,
            env=os.environ | {"JUPYTER_TOKEN": token, "PATH": path},
            stdin=subprocess.DEVNULL,
            stderr=log,
        ) as process,
    ):
        try:
            server = Server(psutil.Process(process.pid), port, token)
            deadline = time.monotonic() + SERVER_START_TIMEOUT_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(URLError):
                    server.send_request("formgrader/api/status")
                    break
                time.sleep(0.1)
            yield server
        finally:
            process.terminate()


def measure_marking_page(course: SimulatedClass, server: Server) -> Measurements:
    url = f"descent/mark/{course.lesson}/"
    server.send_request("descent/mark/")
    yield "Marking page: the lessons", server.send_request("descent/mark/")[1]
    yield "Marking page: the questions, first visit", server.send_request(url)[1]
    yield "Marking page: the questions", server.send_request(url)[1]
    [(cell,)] = course.execute_sql(
        "SELECT name FROM grade JOIN base_cell ON base_cell.id = cell_id "
        "WHERE needs_manual_grade GROUP BY name ORDER BY count(*) DESC LIMIT 1",
    )
    for subject, question in (("an answer", cell), ("a held submission", "*")):
        request = {"client": "benchmark", "question": question}
        content, usage = server.send_request(f"{url}open", request)
        yield f"Marking page: open {subject}", usage
        state = json.loads(content)
        request |= {"task": state["task"], "version": state["version"]}
        request |= {"score": "0", "accept_automatic": True}
        yield f"Marking page: save {subject}", server.send_request(f"{url}save", request)[1]
        if rubric_version := state.get("rubric_version"):
            request |= {"rubric": [{"points": "1", "text": "A"}], "rubric_version": rubric_version}
            yield "Marking page: save the rubric", server.send_request(f"{url}rubric", request)[1]


def measure_formgrader(course: SimulatedClass, server: Server) -> Measurements:
    [(submission_id,)] = course.execute_sql("SELECT min(id) FROM submitted_notebook")
    for path in FORMGRADER_PATHS:
        url = path.replace("LESSON", course.lesson).replace("ID", submission_id)
        yield f"Formgrader: `{path}`", server.send_request(f"formgrader/{url}")[1]


def finish_marking(course: SimulatedClass) -> None:
    """An LMS's export has only final scores."""
    course.execute_sql("UPDATE submitted_notebook SET flagged = 0")
    course.execute_sql(
        "UPDATE grade SET manual_score = 0, needs_manual_grade = 0 WHERE needs_manual_grade",
    )


def measure_class(course: SimulatedClass) -> Measurements:
    yield from measure_commands(course, INTAKE_COMMANDS + QUERY_COMMANDS)
    with run_server(course.directory) as server:
        yield from measure_marking_page(course, server)
        yield from measure_formgrader(course, server)
    finish_marking(course)
    yield from measure_commands(course, RESULT_COMMANDS)


def measure_all_commands(
    template_directory: Path, student_count: int, lesson: str = SAMPLE_LESSON
) -> dict[str, ResourceUsage]:
    """Return the usage by the Markdown label of each command and page."""
    course = create_class(template_directory, lesson, student_count)
    usages = dict(measure_class(course))
    report_size = (course.directory / "reports" / f"{lesson}.html").stat().st_size
    print(f"The class report of {student_count:,} students has {report_size / 1e6:.2f} MB.")
    shutil.rmtree(course.directory)
    return usages


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--students", type=int, default=500, help="in the smaller class")
    parser.add_argument("--lesson", help="default: the sample")
    options = parser.parse_args()
    sizes = options.students, 10 * options.students
    prepare_measurements()
    with TemporaryDirectory() as name:
        template_directory = Path(name, "template")
        measure_command(Path(name), "descent", "init", str(template_directory))
        course = Course.open(template_directory)
        lesson = course.resolve_lesson_name(options.lesson) if options.lesson else SAMPLE_LESSON
        small, large = (measure_all_commands(template_directory, size, lesson) for size in sizes)
    print(f"\n| What | {sizes[0]:,} students, s | {sizes[1]:,}, s | Ratio | In CPU | Peak, MB |")
    print("| --- |" + " ---: |" * 5)
    for label, usage in large.items():
        base = small[label]
        cpu_ratio = f"{usage.cpu / base.cpu:.1f}" if base.cpu else ""  # a server's is in ticks
        print(
            f"| {label} | {base.wall:.2f} | {usage.wall:.2f} | {usage.wall / base.wall:.1f} | "
            f"{cpu_ratio} | {usage.peak_mb:.0f} |"
        )


if __name__ == "__main__":
    main()
