"""Measure a student's latencies: imports, self-checks in a real kernel, and Run All."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from jupyter_client.manager import run_kernel
from nbclient import NotebookClient

from descent_grader.catalog import load_catalog
from descent_grader.config.course import Course
from descent_grader.homework.answer_key import generate_key_notebook
from descent_grader.questions.exercise import Exercise

DESCENT = Path(sys.executable).with_name("descent")
HOMEWORK = "homework"
STUDENT_ID = "sim007"
# Puts a declared mistake's answer into the notebook, as if the student had typed it.
MISTAKE_TEMPLATE = """\
from descent_grader.runtime.session import get_session
_exercise = get_session().get_exercise({exercise!r})
_variant = _exercise.select_variant({student!r})
globals().update(_exercise.parts[{part}].get_mistake_answers(_variant)[{code!r}])
"""


def time_call(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def print_startup_times() -> None:
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "import course_lib": [sys.executable, "-c", "import course_lib"],
        "descent --help": [DESCENT, "--help"],
    }
    runs = [
        [time_call(subprocess.check_output, each) for each in commands.values()] for _ in range(15)
    ]
    medians = [statistics.median(column) for column in zip(*runs, strict=True)]
    print("| Start-up | Median, ms | Times `import numpy` |\n| --- | ---: | ---: |")
    for name, median in zip(commands, medians, strict=True):
        print(f"| `{name}` | {1000 * median:.0f} | {median / medians[0]:.2f} |")


def time_self_checks(lesson: str) -> Iterator[tuple[float, str]]:
    """Yield the latency and name of each check of `lesson`, and of a homework of its families."""
    yield from time_lesson_checks(lesson)
    yield from time_homework_checks(lesson)


def time_lesson_checks(lesson: str) -> Iterator[tuple[float, str]]:
    catalog = load_catalog()
    notebook = nbformat.read(catalog.solution_directory / "en" / f"{lesson}.ipynb", as_version=4)
    yield from time_notebook_checks(notebook, catalog.get_exercises(lesson), Path.cwd())


def time_homework_checks(lesson: str) -> Iterator[tuple[float, str]]:
    with TemporaryDirectory() as directory:
        for arguments in (["init", "."], ["homework", HOMEWORK, "--lessons", lesson]):
            subprocess.check_output([DESCENT, *arguments], cwd=directory)
        course = Course.open(Path(directory))
        notebook = generate_key_notebook(course, HOMEWORK, STUDENT_ID)
        exercises = course.load_exercises(HOMEWORK)
        yield from time_notebook_checks(notebook, exercises, course.root / "release" / HOMEWORK)


def time_notebook_checks(
    notebook: nbformat.NotebookNode, exercises: Mapping[str, Exercise], directory: Path
) -> Iterator[tuple[float, str]]:
    """Time each check of the solved `notebook`, on its solution and on each declared mistake."""
    cells = {cell.id: cell.source for cell in notebook.cells}
    with run_kernel(extra_arguments=["--log-level=ERROR"], cwd=str(directory)) as kernel:

        def execute_code(code: str) -> None:
            reply = kernel.execute_interactive(code, output_hook=lambda message: None)
            if reply["content"]["status"] != "ok":
                raise RuntimeError(reply["content"])

        execute_code(cells["setup"].replace('student_id=""', f"student_id={STUDENT_ID!r}"))
        # Each lesson opens on a figure, so a check that draws finds matplotlib loaded.
        execute_code(next((text for text in cells.values() if text.startswith("plots.lesson")), ""))
        for name, declaration in exercises.items():
            exercise = declaration.for_student(STUDENT_ID)
            if exercise.written_part:
                continue
            execute_code(cells.get(f"{name}-numbers", ""))
            execute_code(cells[f"{name}-answer"])
            yield time_call(execute_code, cells[name]), name
            for index, part in enumerate(exercise.parts):
                for code in part.get_mistake_answers(exercise.select_variant(STUDENT_ID)):
                    fields = {"exercise": name, "student": STUDENT_ID, "part": index, "code": code}
                    execute_code(MISTAKE_TEMPLATE.format(**fields))
                    yield time_call(execute_code, cells[name]), f"{name}: {code}"


def time_run_all(lesson: str, language: str) -> float:
    notebook = nbformat.read(
        load_catalog().solution_directory / language / f"{lesson}.ipynb", as_version=4
    )
    return time_call(NotebookClient(notebook, extra_arguments=["--log-level=ERROR"]).execute)


def print_check_times(label: str, times: list[tuple[float, str]], run_all: str = "") -> None:
    median, (worst, name) = statistics.median(seconds for seconds, _ in times), max(times)
    cells = f"{len(times)} | {1000 * median:.0f} | {1000 * worst:.0f} | {name} | {run_all}"
    print(f"| {label} | {cells} |", flush=True)


def main() -> None:
    print_startup_times()
    print("\n| Notebook | Checks | Median, ms | Worst, ms | The worst | Run All en, zh, s |")
    print("| --- | ---: | ---: | ---: | --- | ---: |")
    lesson_times, homework_times = [], []
    for lesson in load_catalog().lesson_packages:
        lesson_times += (times := list(time_lesson_checks(lesson)))
        homework_times += time_homework_checks(lesson)
        run_all = f"{time_run_all(lesson, 'en'):.1f}, {time_run_all(lesson, 'zh'):.1f}"
        print_check_times(lesson, times, run_all)
    print_check_times("Every homework family", homework_times)
    print_check_times("All", lesson_times + homework_times)


if __name__ == "__main__":
    main()
