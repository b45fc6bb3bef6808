"""Time `descent grade` against stock nbgrader on a simulated class, and check that scores agree.

    python benchmarks/grading.py --sample 3   every lesson; stock grades 3 and is scaled up
    python benchmarks/grading.py 02           one lesson; stock grades all 200, in 20 minutes

Stock nbgrader is the same course with an empty `nbgrader_config.py`. Every time is that of a whole
command, start-up included. With DESCENT_FIGURES=off, stock draws no figures. It needs Linux.
"""

import argparse
import compileall
import ctypes
import os
import platform
import resource
import shutil
import sqlite3
import sys
import sysconfig
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import psutil

from descent_grader.config.course import Course
from descent_grader.paths import get_package_directories
from descent_grader.result_store import read_results
from descent_grader.simulation.generator import simulate_class

PR_SET_CHILD_SUBREAPER = 36
RSS_POLL_SECONDS = 0.03
COLUMNS = (
    "Lesson",
    "Descent: wall, CPU, s",
    "Stock: wall, CPU, s",
    "Speed-up: wall, CPU",
    "Main process: CPU, s",
    "Scores equal",
)
SCORES_QUERY = """
    SELECT submitted_assignment.student_id, base_cell.name, grade.auto_score FROM grade
    JOIN base_cell ON base_cell.id = grade.cell_id
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
"""


@dataclass(frozen=True)
class ResourceUsage:
    wall: float
    cpu: float
    peak_mb: float
    """The peak RSS of the command's main process, without its children."""
    main_cpu: float = 0.0
    """The CPU time of the main process alone: the part that cannot run in parallel."""

    def extrapolate_usage(self, startup: ResourceUsage, factor: float) -> ResourceUsage:
        """Multiply the times by `factor`, except for `startup`, which is a fixed cost."""
        wall = startup.wall + factor * (self.wall - startup.wall)
        return ResourceUsage(wall, startup.cpu + factor * (self.cpu - startup.cpu), self.peak_mb)


@dataclass(frozen=True)
class StockComparison:
    descent: ResourceUsage
    stock: ResourceUsage
    equal_score_count: int
    score_count: int
    mismatched_ids: list[str]
    """The students whose scores differ, other than by a gain on a better variant."""

    @property
    def scores_match(self) -> bool:
        return bool(self.score_count) and not self.mismatched_ids

    def format_cells(self) -> list[str]:
        descent, stock = self.descent, self.stock
        mismatches = "".join(f", MISMATCH {student}" for student in self.mismatched_ids)
        return [
            f"{descent.wall:.1f}, {descent.cpu:.1f}",
            f"{stock.wall:.0f}, {stock.cpu:.0f}",
            f"{stock.wall / descent.wall:.0f}, {stock.cpu / descent.cpu:.0f}",
            f"{descent.main_cpu:.1f} ({descent.main_cpu / descent.cpu:.0%})",
            f"{self.equal_score_count} of {self.score_count}{mismatches}",
        ]


def prepare_measurements() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Without bytecode, each of stock's kernels would compile the package again.
    for package_directory in get_package_directories():
        compileall.compile_dir(package_directory, quiet=1)
    print(f"Python {platform.python_version()}, {len(os.sched_getaffinity(0))} cores")


def measure_command(directory: Path, *command: str, **variables: str) -> ResourceUsage:
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    initial_cpu_time, start_time, peak_rss = _get_children_cpu_time(), time.perf_counter(), 0
    with TemporaryFile() as log:
        process = psutil.Popen(
            command, cwd=directory, env=environment | variables, stdout=log, stderr=log
        )
        # WNOWAIT leaves the exited process readable, for its CPU times.
        with ThreadPoolExecutor(1) as executor:
            exited = executor.submit(os.waitid, os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            while not wait([exited], RSS_POLL_SECONDS).done:
                peak_rss = max(peak_rss, process.memory_info().rss)
        wall, main_cpu = time.perf_counter() - start_time, sum(process.cpu_times()[:2])
        if process.wait():
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode()[-3000:]}")
    # This process is a subreaper: reap the orphans, so that their CPU time is counted.
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return ResourceUsage(
        wall, _get_children_cpu_time() - initial_cpu_time, peak_rss / 1e6, main_cpu
    )


def _get_children_cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def create_simulated_course(
    template_directory: Path, lesson: str, student_count: int, stock: bool = False, seed: int = 0
) -> Path:
    directory = template_directory.with_name("class")
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(template_directory, directory)
    simulate_class(Course.open(directory), lesson, student_count, seed)
    if stock:
        (directory / "nbgrader_config.py").write_text("", encoding="utf-8")
        (directory / "nbgrader_config.json").unlink(missing_ok=True)
    return directory


def read_scores(directory: Path) -> dict[tuple[str, str], float | None]:
    with closing(sqlite3.connect(directory / "gradebook.db")) as database:
        return {(student, cell): score for student, cell, score in database.execute(SCORES_QUERY)}


def sum_scores(scores: dict[tuple[str, str], float | None], student: str) -> float:
    return round(sum(score or 0 for key, score in scores.items() if key[0] == student), 6)


@cache
def measure_stock_startup(graded_directory: Path) -> ResourceUsage:
    """Time a second run, which grades nothing. It is equal for all lessons, so it runs once."""
    lesson = next(graded_directory.glob("autograded/*/*")).name
    return measure_command(graded_directory, "nbgrader", "autograde", lesson)


def compare_with_stock(
    template_directory: Path, lesson: str, student_count: int, sample_size: int, seed: int
) -> StockComparison:
    directory = create_simulated_course(template_directory, lesson, student_count, seed=seed)
    descent_usage = measure_command(directory, "descent", "grade", lesson)
    descent_scores = read_scores(directory)
    # Stock nbgrader uses the typed id's variant; Descent uses the best of three.
    results = read_results(directory / "autograded", lesson).values()
    other_variant_ids = {each.student for each in results if each.graded_as != each.typed_id}
    directory = create_simulated_course(template_directory, lesson, sample_size, True, seed)
    stock_usage = measure_command(directory, "nbgrader", "autograde", lesson)
    stock_scores = read_scores(directory)
    if sample_size < student_count:
        startup = measure_stock_startup(directory)
        stock_usage = stock_usage.extrapolate_usage(startup, student_count / sample_size)
    differences = {key for key, score in stock_scores.items() if descent_scores[key] != score}
    mismatched_ids = [
        student
        for student in sorted({student for student, _cell in differences})
        if student not in other_variant_ids
        or sum_scores(descent_scores, student) < sum_scores(stock_scores, student)
    ]
    equal_count = len(stock_scores) - len(differences)
    return StockComparison(
        descent_usage, stock_usage, equal_count, len(stock_scores), mismatched_ids
    )


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare_lessons(template: Path, options: argparse.Namespace) -> dict[str, StockComparison]:
    """Print a table with a row for each of `options.lessons`, as it is measured."""
    course, comparisons = Course.open(template), {}
    sample_size = min(options.sample or options.students, options.students)
    print(f"{options.students} submissions, seed {options.seed}; stock grades {sample_size}\n")
    print_row(*COLUMNS)
    print_row("---", *["---:"] * len(COLUMNS[1:]))
    for lesson in map(course.resolve_lesson_name, options.lessons or course.list_lessons()):
        comparison = compare_with_stock(
            template, lesson, options.students, sample_size, options.seed
        )
        print_row(lesson.partition("-")[0], *comparison.format_cells())
        comparisons[lesson] = comparison
    return comparisons


def build_parser(description: str | None, sample_size: int | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="default: all")
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the simulated class")
    parser.add_argument(
        "--sample", type=int, default=sample_size, metavar="N", help="time stock on N, and scale up"
    )
    return parser


@contextmanager
def create_template_course() -> Iterator[Path]:
    with TemporaryDirectory() as temporary_directory:
        template = Path(temporary_directory, "template")
        measure_command(template.parent, "descent", "init", str(template))
        yield template


def main() -> int:
    options = build_parser(__doc__, None).parse_args()
    prepare_measurements()
    with create_template_course() as template:
        comparisons = compare_lessons(template, options)
    return 0 if all(each.scores_match for each in comparisons.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
