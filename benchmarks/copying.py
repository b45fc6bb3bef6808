"""Count the students whom the class report lists for copying in simulated honest classes.

The simulator builds every answer from the worked solution and a few stock mistakes. Here each
student then departs from it independently: every variable name, product sign in a derivation and
word of a proof differs with a probability, the "variation".
"""

import argparse
import ast
import json
import random
import re
import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.reports.assignment_results import AssignmentResults
from descent_grader.reports.copying import find_copying_signs
from descent_grader.simulation.generator import simulate_class

VARIATIONS = (0.5, 0.2)
NAME_PATTERNS = ("my_{}", "{}_val", "the_{}", "{}_now", "cur_{}", "{}_tmp")
FILLER_WORDS = ("so", "then", "clearly", "thus", "now", "here")
ZIPF_WEIGHTS = [1 / rank for rank in range(1, 7)]


def rename_variables(source: str, names: dict[str, str]) -> str:
    lines = source.encode().split(b"\n")
    nodes = [node for node in ast.walk(ast.parse(source)) if getattr(node, "id", "") in names]
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        line, name = lines[node.lineno - 1], names[node.id].encode()
        lines[node.lineno - 1] = line[: node.col_offset] + name + line[node.end_col_offset :]
    return b"\n".join(lines).decode()


def vary_notebook(path: Path, answer_names: set[str], variation: float, rng: random.Random) -> None:
    def vary(pattern: str, create_replacement, text: str) -> str:
        return re.sub(
            pattern, lambda m: create_replacement() if rng.random() < variation else m[0], text
        )

    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["metadata"].get("descent", {}).get("role") != "answer":
            continue
        source = "".join(cell["source"])
        if source == cell["metadata"]["descent"]["stub"]:
            continue
        if cell["cell_type"] == "markdown":
            cell["source"] = vary(
                r"(?<=[a-z]{2}) |(?<=，)",
                lambda: f" {rng.choices(FILLER_WORDS, ZIPF_WEIGHTS)[0]} ",
                re.sub(r", number \d+", "", source),  # it makes every simulated proof unique
            )
            continue
        nodes = list(ast.walk(ast.parse(source)))
        assigned = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
        parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
        names = {
            name: rng.choices(NAME_PATTERNS, ZIPF_WEIGHTS)[0].format(name)
            for name in sorted(assigned - parameters - answer_names)
            if rng.random() < variation
        }
        cell["source"] = re.sub(
            r'(?s)""".*?"""',
            lambda derivation: vary(r"(?<=\b[a-z0-9]) (?=[a-z(]\b)", lambda: "*", derivation[0]),
            rename_variables(source, names),
        )
    path.write_text(json.dumps(notebook), "utf-8")


def run_descent(directory: Path, *arguments: str) -> None:
    descent = Path(sys.executable).with_name("descent")
    subprocess.run([descent, *arguments], cwd=directory, check=True, capture_output=True)


def measure_lesson(course: Course, lesson: str, count: int, variation: float, seed: int) -> str:
    exercises = course.load_exercises(lesson).values()
    answer_names = {name for exercise in exercises for name in exercise.names}
    for student in simulate_class(course, lesson, count, seed):
        path = course.root / "submitted" / student.id / lesson / f"{lesson}.ipynb"
        vary_notebook(path, answer_names, variation, random.Random(f"{seed}/{student.id}/style"))
    run_descent(course.root, "grade", lesson)
    assignment = AssignmentResults.load(course, load_nbgrader_settings(course.root), lesson)
    # The simulator mistypes some ids as a classmate's. Listing those is not a false positive.
    results = {
        id: replace(assignment.read_stored_result(id), typed_id="") for id in assignment.statuses
    }
    signs = find_copying_signs(assignment, results)
    grouped = {id for group in signs.groups for match in group for id in match.students}
    copied = {f"copy of {id}": result for id, result in list(results.items())[:20]}
    found = find_copying_signs(assignment, results | copied).students & copied.keys()
    partial_copies = {}
    for (id, own), other in zip([*results.items()][:20], [*results.values()][20:40], strict=False):
        longest = sorted(other.marks.items(), key=lambda item: -len(item[1].answer))[:3]
        partial_copies[id] = replace(own, marks={**own.marks, **dict(longest)})
    groups = find_copying_signs(assignment, results | partial_copies).groups
    partial_found = {id for group in groups for match in group for id in match.students}
    start = time.process_time()
    find_copying_signs(assignment, dict(zip(map(str, range(5000)), cycle(results.values()))))
    return (
        f"| {lesson[:2]} | {variation} | {len(signs.solution_matches)} | {len(grouped)} | "
        f"{len(signs.students) / count:.1%} | {len(found)} of {len(copied)} | "
        f"{len(partial_found & partial_copies.keys())} of {len(partial_copies)} | "
        f"{time.process_time() - start:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*")
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(
        "| Lesson | Variation | Listed: solution | Listed: classmate | False alarms "
        "| Copied notebooks found | Copies of three answers found | CPU s for 5,000 |\n| --- |"
        + " ---: |"
        * 7
    )
    with TemporaryDirectory() as name:
        run_descent(Path(name), "init", ".")
        course = Course.open(name)
        for lesson in map(course.resolve_lesson_name, options.lessons or course.list_lessons()):
            for variation in VARIATIONS:
                row = measure_lesson(course, lesson, options.students, variation, options.seed)
                print(row, flush=True)


if __name__ == "__main__":
    main()
