"""Run varied notebooks in a real kernel and through the grader, and compare the points.

python benchmarks/agreement.py [LESSON ...] [--students 40] [--seed 1]

The default lessons are 00 to 07. The exit status is 1 if any answer has different points and was
not referred to manual review.
"""

import argparse
import io
from collections import Counter
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from descent_grader.cli.grade import grade_submissions
from descent_grader.cli.init import init_course
from descent_grader.config.course import Course
from descent_grader.result_store import read_results
from descent_grader.simulation.kernel_agreement import count_outcomes, run_class_in_kernel

OUTCOMES = ("equal", "referred", "higher", "different")

parser = argparse.ArgumentParser()
parser.add_argument("lessons", nargs="*", default=[f"{number:02}" for number in range(12)])
parser.add_argument("--students", type=int, default=40)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
totals = Counter[tuple[str, str]]()
with TemporaryDirectory() as directory:
    with redirect_stdout(io.StringIO()):
        init_course(Path(directory, "course"), timezone="UTC")
    course = Course.open(Path(directory, "course"))
    for index, prefix in enumerate(options.lessons):
        lesson = course.resolve_lesson_name(prefix)
        self_checks = run_class_in_kernel(course, lesson, options.students, options.seed + index)
        with chdir(course.root), redirect_stdout(io.StringIO()):
            grade_submissions(lesson)
        results = read_results(course.root / "autograded", lesson)
        totals += count_outcomes(self_checks, results)
        counts = Counter(check.classify_grade(results[check.student_id]) for check in self_checks)
        print(f"{lesson}: {options.students} notebooks, {dict(counts)}", flush=True)
        for check in self_checks:
            if check.classify_grade(results[check.student_id]) == "different":
                print(f"  {check}: {results[check.student_id].marks[check.item_id]}", flush=True)

print(f"\n| Pattern | {' | '.join(OUTCOMES)} |\n| --- | --: | --: | --: | --: |")
for pattern in sorted({pattern for pattern, _outcome in totals}):
    print(f"| {pattern} | {' | '.join(str(totals[pattern, each]) for each in OUTCOMES)} |")
sums = [sum(count for key, count in totals.items() if key[1] == each) for each in OUTCOMES]
print(f"| all | {' | '.join(map(str, sums))} |")
raise SystemExit(bool(sums[-1]))
