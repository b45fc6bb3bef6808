"""Measure the points that a classmate's solved homework earns, and a homework's grading time.

    python benchmarks/homework.py --lessons 02 03 04 --students 300

In the copying runs, each simulated student hands in the key of the next one, who is enrolled. The
timing compares a simulated class on the homework with one on the first of its lessons.
"""

import argparse
import ctypes
import shutil
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import nbformat
from grading import PR_SET_CHILD_SUBREAPER, create_simulated_course, measure_command

from descent_grader.config.course import Course
from descent_grader.homework.answer_key import generate_key_notebook
from descent_grader.result_store import read_results

NAME = "homework"
MAX_COPIED_FRACTION = 0.05


def measure_copying(template_directory: Path, student_count: int) -> bool:
    ids = [f"sim{number:03}" for number in range(1, student_count + 1)]
    course = Course.open(template_directory)
    keys = [nbformat.writes(generate_key_notebook(course, NAME, each)) for each in ids]
    fractions = []
    for label, offset, changes_id in (
        ("own key", 0, False),
        ("classmate's key", 1, False),
        ("classmate's key, own id", 1, True),
    ):
        directory = template_directory.with_name("class")
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(template_directory, directory)
        for index, student_id in enumerate(ids):
            author_index = (index + offset) % student_count
            text = keys[author_index]
            path = directory / "submitted" / student_id / NAME / f"{NAME}.ipynb"
            path.parent.mkdir(parents=True)
            text = text.replace(ids[author_index], student_id) if changes_id else text
            path.write_text(text, encoding="utf-8")
        measure_command(directory, "descent", "grade", NAME)
        results = read_results(directory / "autograded", NAME).values()
        scores = [score for result in results for score in result.marks.values()]
        assert len(results) == student_count and not any(result.failure for result in results)
        fractions.append(mean(each.points or 0 for each in scores) / mean(s.out_of for s in scores))
        undecided_count = sum(score.points is None for score in scores)
        print(
            f"  {label:<26}{fractions[-1]:7.2%} of the points; "
            f"{undecided_count} of {len(scores)} answers undecided",
            flush=True,
        )
    return fractions[0] == 1 and max(fractions[1:]) <= MAX_COPIED_FRACTION


def measure_grading_time(template_directory: Path, lesson: str, student_count: int) -> None:
    course, usages = Course.open(template_directory), []
    for name in (course.resolve_lesson_name(lesson), NAME):
        directory = create_simulated_course(template_directory, name, student_count)
        usages.append(usage := measure_command(directory, "descent", "grade", name))
        print(
            f"  {name:<26}{usage.wall:7.1f} s wall {usage.cpu:7.1f} s CPU; "
            f"{len(course.load_exercises(name))} exercises",
            flush=True,
        )
    print(f"  The homework takes {usages[1].wall / usages[0].wall:.2f} times as long")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lessons", nargs="+", default=["02", "03", "04"], metavar="LESSON")
    parser.add_argument("--students", type=int, default=300, help="for copying; 0 skips it")
    parser.add_argument("--timed-students", type=int, default=200, help="0 skips the timing")
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory, "template")
        measure_command(Path(temporary_directory), "descent", "init", str(directory))
        measure_command(directory, "descent", "homework", NAME, "--lessons", *options.lessons)
        if options.timed_students:
            print(f"Grading {options.timed_students} simulated submissions")
            measure_grading_time(directory, options.lessons[0], options.timed_students)
        if not options.students:
            return 0
        print(f"Copying among {options.students} simulated students")
        return 0 if measure_copying(directory, options.students) else 1


if __name__ == "__main__":
    sys.exit(main())
