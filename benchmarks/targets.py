"""Print each speed target beside its measured ratio. It needs Linux and an idle machine.

    python benchmarks/targets.py --sample 3 --scaling 0   every lesson, in about ten minutes
    python benchmarks/targets.py --extra-lessons 12       everything, with 5,000 students
    python benchmarks/targets.py 02 --scaling 50          one lesson, and 50 against 500 students

Stock nbgrader grades `--sample` submissions, and its time is scaled to the class.
"""

import argparse
import random
import sys
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from statistics import median

from grading import (
    StockComparison,
    build_parser,
    compare_lessons,
    create_simulated_course,
    create_template_course,
    measure_command,
    prepare_measurements,
    print_row,
)
from student import time_self_checks
from term import measure_all_commands

from descent_grader.catalog import load_catalog

STARTUP_RUN_COUNT = 3

type Row = tuple[str, str, str]
"""What is measured, the result and the target."""


def summarize_comparisons(comparisons: Collection[StockComparison]) -> Iterator[Row]:
    wall_ratios = [each.stock.wall / each.descent.wall for each in comparisons]
    cpu_ratios = [each.stock.cpu / each.descent.cpu for each in comparisons]
    shares = [each.descent.main_cpu / each.descent.cpu for each in comparisons]
    yield "Speed-up, wall time", f"{min(wall_ratios):.0f} to {max(wall_ratios):.0f}", "200"
    yield "Speed-up, CPU time", f"{min(cpu_ratios):.0f} to {max(cpu_ratios):.0f}", "100"
    yield "Main process's share of CPU time", f"{min(shares):.0%} to {max(shares):.0%}", "10%"
    yield "Scores equal stock's", str(all(each.scores_match for each in comparisons)), "True"


def measure_homework(
    template: Path, lesson: str, lesson_seconds: float, options: argparse.Namespace
) -> Row:
    name = f"homework-{lesson}"
    measure_command(template, "descent", "homework", name, "--lessons", lesson)
    directory = create_simulated_course(template, name, options.students, seed=options.seed)
    seconds = measure_command(directory, "descent", "grade", name).wall
    ratio = f"{seconds / lesson_seconds:.1f} ({seconds:.1f} s)"
    return f"Homework on {lesson[:2]}, times the lesson", ratio, "2"


def measure_startup(template: Path, lesson: str) -> Iterator[Row]:
    directory = create_simulated_course(template, lesson, 10)
    measure_command(directory, "descent", "grade", lesson)

    def get_median_time(*command: str) -> float:
        return median(measure_command(directory, *command).wall for _ in range(STARTUP_RUN_COUNT))

    numpy_time = get_median_time(sys.executable, "-c", "import numpy")
    for command in ("deadline", "export grades.csv", f"grade {lesson}"):
        ratio = get_median_time("descent", *command.split()) / numpy_time
        yield f"`descent {command}`, times `import numpy`", f"{ratio:.1f}", "10"


def measure_scaling(template: Path, student_count: int) -> Iterator[Row]:
    small, large = (measure_all_commands(template, n) for n in (student_count, 10 * student_count))
    for command, usage in large.items():
        yield (
            f"{command}, {10 * student_count} against {student_count} students",
            f"{usage.wall / small[command].wall:.1f}, {usage.peak_mb:.0f} MB",
            "11, 1000 MB",
        )


def measure_self_checks(lessons: list[str]) -> Iterator[Row]:
    times = [1000 * seconds for lesson in lessons for seconds, _ in time_self_checks(lesson)]
    label = f"Self-check in {', '.join(lesson[:2] for lesson in lessons)}: median and worst, ms"
    yield label, f"{median(times):.0f}, {max(times):.0f}", "15, 1000"


def main() -> int:
    parser = build_parser(__doc__, sample_size=10)
    parser.add_argument("--scaling", type=int, default=500, metavar="N", help="0 skips it")
    parser.add_argument(
        "--extra-lessons",
        type=int,
        default=1,
        metavar="N",
        help="time a homework and the self-checks on N lessons, drawn with the seed",
    )
    options = parser.parse_args()
    prepare_measurements()
    with create_template_course() as template:
        comparisons = compare_lessons(template, options)
        lessons, catalog = list(comparisons), load_catalog()
        extra_lessons = [lesson for lesson in lessons if catalog.get_families(lesson)]
        random.Random(options.seed).shuffle(extra_lessons)
        del extra_lessons[options.extra_lessons :]
        print("\n| What | Measured | Target |\n| --- | ---: | ---: |")
        for row in chain(
            summarize_comparisons(comparisons.values()),
            (
                measure_homework(template, lesson, comparisons[lesson].descent.wall, options)
                for lesson in extra_lessons
            ),
            measure_startup(template, lessons[0]),
            measure_self_checks(extra_lessons) if extra_lessons else (),
            measure_scaling(template, options.scaling) if options.scaling else (),
        ):
            print_row(*row)
    return 0 if all(each.scores_match for each in comparisons.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
