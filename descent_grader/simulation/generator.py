"""Simulate the submissions of a class, for the demo, the benchmarks and the tests."""

import json
import random
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from typing import Any

from course_lib.language import LANGUAGES, _, use_language
from descent_grader.catalog import load_catalog
from descent_grader.config.course import Course
from descent_grader.questions.answer_source import (
    SourceGenerationError,
    generate_answer_source,
    split_at_function,
    wrap_return_value,
)
from descent_grader.questions.base import Answer, Part
from descent_grader.questions.code import Code
from descent_grader.questions.exercise import Exercise
from descent_grader.questions.family import Instance
from descent_grader.questions.multiple_choice import Choice
from descent_grader.questions.variants import Given
from descent_grader.simulation.notebook_mutations import (
    MUTATIONS,
    MutableNotebook,
    create_code_cell,
)

DEADLINE = datetime(2027, 3, 1, 12)
"""In UTC. Timestamps are uniform from 72 hours before it to 4 hours after it."""
PERTURBATIONS = ("{} * 1.5", "{} + 1", "{} * 0.9")
"""Templates for errors that match no declared mistake."""


@dataclass(frozen=True)
class SimulatedStudent:
    id: str
    typed_id: str
    mutation: str


def simulate_class(
    course: Course,
    lesson: str,
    student_count: int = 60,
    seed: int = 0,
    with_mutations: bool = False,
    deadline: datetime = DEADLINE,
) -> list[SimulatedStudent]:
    """Write a submission for each of sim001, sim002, ... into `submitted/`.

    If `with_mutations`, every fourth notebook gets one of `MUTATIONS`, in rotation.
    """
    exercises = course.load_exercises(lesson)
    is_homework = course.find_homework_path(lesson) is not None
    notebooks_by_language = _read_notebooks(course, lesson)
    solved_cells = json.loads(course.get_source_notebook_path(lesson).read_bytes())["cells"]
    solutions = {
        metadata["exercise"]: source
        for cell in solved_cells
        if (metadata := cell["metadata"].get("descent", {})).get("role") == "answer"
        and (source := "".join(cell["source"])) != metadata["stub"]
    }
    mutation_names = random.Random(seed).sample(sorted(MUTATIONS), len(MUTATIONS))
    students = []
    for number in range(1, student_count + 1):
        student_id = f"sim{number:03}"
        rng = random.Random(f"{seed}/{student_id}")
        typed_id = rng.choices([student_id, "", f"sim{number + 1:03}"], weights=(94, 3, 3))[0]
        if is_homework and typed_id != student_id:
            # A homework shows no problems without an id, so a wrong id is a typing slip.
            typed_id = student_id.replace("sim", "sin") if typed_id else student_id
        language = (
            course.language if rng.random() < 0.85 else rng.choice(sorted(notebooks_by_language))
        )
        notebook = MutableNotebook(f"{lesson}.ipynb", json.loads(notebooks_by_language[language]))
        with use_language(language):
            _fill_answers(notebook, exercises, solutions, student_id, typed_id, rng)
        notebook.cells.append(
            create_code_cell(
                f"# The scratch work of {student_id}\nround({rng.random()}, 2)", student_id
            )
        )
        mutation = (
            mutation_names[number // 4 % len(mutation_names)]
            if with_mutations and number % 4 == 0
            else ""
        )
        if mutation:
            MUTATIONS[mutation](notebook)

        directory = course.root / "submitted" / student_id / lesson
        directory.mkdir(parents=True, exist_ok=True)
        for previous_path in directory.glob(f"{lesson}*.ipynb"):
            previous_path.unlink()
        (directory / notebook.file_name).write_bytes(notebook.to_bytes())
        submitted_at = deadline + timedelta(seconds=rng.randrange(-72 * 3600, 4 * 3600))
        timestamp = f"{submitted_at:%Y-%m-%d %H:%M:%S.%f} UTC"
        (directory / "timestamp.txt").write_text(timestamp, encoding="utf-8")
        (directory / "submission_secret.txt").write_text(rng.randbytes(32).hex(), encoding="utf-8")
        students.append(SimulatedStudent(student_id, typed_id, mutation))
    return students


def _read_notebooks(course: Course, lesson: str) -> dict[str, bytes]:
    """Return the release, and each shipped translation with as many graded cells, by language."""
    release = (course.root / "release" / lesson / f"{lesson}.ipynb").read_bytes()
    paths = {
        language: load_catalog().notebook_directory / language / f"{lesson}.ipynb"
        for language in LANGUAGES
    }
    shipped = {language: path.read_bytes() for language, path in paths.items() if path.is_file()}
    grade_id_count = release.count(b'"grade_id"')
    compatible = {
        language: text
        for language, text in shipped.items()
        if text.count(b'"grade_id"') == grade_id_count
    }
    return compatible | {course.language: release}


def _fill_answers(
    notebook: MutableNotebook,
    exercises: dict[str, Exercise],
    solutions: dict[str, str],
    student_id: str,
    typed_id: str,
    rng: random.Random,
) -> None:
    skill = rng.betavariate(5, 2)
    for cell in notebook.find_cells("setup"):
        cell["source"] = "".join(cell["source"]).replace('id=""', f'id="{typed_id}"')
    for cell in notebook.find_cells("answer"):
        exercise = exercises[cell["metadata"]["descent"]["exercise"]].for_student(typed_id)
        # Each exercise has its own difficulty, the same for the whole class.
        success_probability = skill ** random.Random(exercise.id).uniform(0.3, 2)
        variant, solution = exercise.select_variant(typed_id), solutions.get(exercise.id)
        if isinstance(exercise, Instance):
            solution = exercise.generate_key_source()
        if rng.random() < 0.15 * (1 - success_probability):
            text = exercise.format_stub()
        elif exercise.written_part:
            steps = [
                _(text)
                for _points, text in exercise.written_part.rubric
                if rng.random() < success_probability
            ]
            # Independent students do not write equal prose. The marking page must not see an id.
            opening = f"A simulated answer, number {zlib.crc32(student_id.encode())}."
            text = "\n\n".join([opening, *steps])
        else:
            incorrect_part = (
                None if rng.random() < success_probability else rng.choice(exercise.parts)
            )
            text = _generate_answer(exercise, variant, solution, incorrect_part, rng)
        cell["source"] = text or exercise.format_stub()


def _generate_answer(
    exercise: Exercise,
    variant: Given,
    solution: str | None,
    incorrect_part: Part | None,
    rng: random.Random,
) -> str:
    """Return an answer cell: `solution` for functions, and usually literals for values."""
    correct_sources = {
        part: _generate_part_sources(exercise, part, variant)[0] for part in exercise.parts
    }
    is_literal = all(correct_sources.values()) and not any(
        isinstance(part, Code) for part in exercise.parts
    )
    if not solution or (is_literal and (incorrect_part or rng.random() < 0.7)):
        sources = [
            _generate_incorrect_source(exercise, part, variant, correct_source, rng)
            if part is incorrect_part
            else correct_source
            for part, correct_source in correct_sources.items()
        ]
        text = "\n".join(filter(None, sources))
        return _randomize_spacing(text, rng) if is_literal else text
    if not incorrect_part:
        return _randomize_spacing(solution, rng) if is_literal else solution
    before, function, after = split_at_function(solution, incorrect_part.name)
    incorrect_source = _generate_incorrect_source(
        exercise, incorrect_part, variant, function or correct_sources[incorrect_part], rng
    )
    return "\n".join(filter(None, [before, incorrect_source, after]))


def _generate_incorrect_source(
    exercise: Exercise, part: Part, variant: Given, correct_source: str, rng: random.Random
) -> str:
    mistakes = _generate_part_sources(exercise, part, variant)[1]
    if mistakes and rng.random() < 0.75:
        # The first mistakes declared are the most frequent.
        return rng.choices(mistakes, weights=[1 / rank for rank in range(1, len(mistakes) + 1)])[0]
    perturbation = rng.choices(PERTURBATIONS, weights=(3, 2, 1))[0]
    if isinstance(part, Code):
        return wrap_return_value(correct_source, perturbation)
    if isinstance(part, Choice):
        return f'{part.name} = "{rng.choice(list(part.options))}"'
    answer = part.get_reference_answer(variant)
    return _generate_assignments(
        {name: _perturb_value(value, perturbation) for name, value in answer.items()}, ()
    )


def _perturb_value(value: Any, perturbation: str) -> Any:
    if isinstance(value, str):
        *lines, last = value.strip().splitlines() or [""]
        # Perturb inside the closing bracket, so that a set or an interval still parses.
        body = last.rstrip("}]) ")
        return "\n".join([*lines, perturbation.format(body) + last[len(body) :]])
    if isinstance(value, list | tuple) or bool(getattr(value, "shape", ())):
        return [_perturb_value(each, perturbation) for each in value]
    if isinstance(value, int | float | Fraction):
        return round(
            float(value) * (1.5, 1, 0.9)[PERTURBATIONS.index(perturbation)] + ("+" in perturbation),
            6,
        )
    return value


def _randomize_spacing(source: str, rng: random.Random) -> str:
    """Vary the whitespace in `source`, so that cache hits do not flatter the benchmarks."""
    return re.sub(r"(?<=[^\s<>=]) (?=[-+=])|(?<=[+,=]) ", lambda _: " " * rng.randint(1, 2), source)


@cache
def _generate_part_sources(exercise: Exercise, part: Part, variant: Given) -> tuple[str, list[str]]:
    """Return the source of the correct answer to `part`, and of each declared mistake."""
    forbidden = exercise.get_reference_functions()
    mistakes = [
        _generate_assignments(each, forbidden)
        for each in part.get_mistake_answers(variant).values()
    ]
    return _generate_assignments(part.get_reference_answer(variant), forbidden), list(
        filter(None, mistakes)
    )


def _generate_assignments(answer: Answer, forbidden: Sequence[object]) -> str:
    """Return source that defines the names in `answer`; empty if none can be generated."""
    try:
        return generate_answer_source(answer, forbidden)
    except SourceGenerationError:
        return ""
