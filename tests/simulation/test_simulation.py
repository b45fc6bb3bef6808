"""Test the class simulation, and with it the grader on every shipped lesson."""

import json
import random
import shutil
from contextlib import chdir

import pytest

from course_lib.checking import Code
from course_lib.exercises import BY_LESSON
from course_lib.language import LANGUAGES
from descent_grader.authoring.course_sources import add_lesson, generate_assignments
from descent_grader.authoring.validation import run_answer
from descent_grader.catalog import load_catalog
from descent_grader.cli.grade import grade_submissions
from descent_grader.config.course_directory import create_course_directory
from descent_grader.questions.answer_source import generate_function_source
from descent_grader.questions.base import get_mistake_code
from descent_grader.result_store import read_results
from descent_grader.simulation.generator import simulate_class
from descent_grader.simulation.notebook_mutations import (
    MUTATIONS,
    SCORE_PRESERVING_MUTATIONS,
    MutableNotebook,
)
from tests.lms.course_helpers import LESSON


def read_submissions(course):
    return {path: path.read_bytes() for path in course.root.glob("submitted/*/*/*.ipynb")}


def read_points(course, lesson=LESSON):
    results = read_results(course.root / "autograded", lesson)
    return {
        id: [item_score.points for item_score in each.marks.values()]
        for id, each in results.items()
    }


def test_seed_determines_distinct_submissions(course):
    simulate_class(course, LESSON, 30, seed=1)
    first = read_submissions(course)
    assert len(set(first.values())) == 30
    simulate_class(course, LESSON, 30, seed=1)
    assert read_submissions(course) == first
    simulate_class(course, LESSON, 30, seed=2)
    assert not set(read_submissions(course).values()) & set(first.values())


def test_class_covers_all_statuses_and_score_preserving_mutations_keep_scores(course):
    # As from a wheel: the source has no worked solutions.
    shutil.copy(
        course.root / "release" / LESSON / f"{LESSON}.ipynb",
        course.get_source_notebook_path(LESSON),
    )
    simulate_class(course, LESSON, 4 * len(MUTATIONS))
    grade_submissions(LESSON)
    baseline_points = read_points(course)
    results = read_results(course.root / "autograded", LESSON).values()
    verdicts = [item_score.verdict for each in results for item_score in each.marks.values()]
    assert {each.status for each in verdicts} >= {"right", "partial", "wrong", "unanswered"}
    mistakes = {each.mistake for each in verdicts if each.status in ("wrong", "partial")}
    assert mistakes >= {"missing-mean", "loss-no-half", None}

    students = simulate_class(course, LESSON, 4 * len(MUTATIONS), with_mutations=True)
    grade_submissions(LESSON)
    assert {each.mutation for each in students} == {"", *MUTATIONS}
    unaffected_ids = [
        each.id for each in students if each.mutation in ("", *SCORE_PRESERVING_MUTATIONS)
    ]
    mutated_points = read_points(course)
    assert [mutated_points[id] for id in unaffected_ids] == [
        baseline_points[id] for id in unaffected_ids
    ]


@pytest.mark.parametrize("lesson", BY_LESSON)
def test_generated_function_source_gets_same_verdict_as_declaration(lesson):
    for exercise in BY_LESSON[lesson].values():
        variant = exercise.variant_pool[-1]
        for part in (part for part in exercise.parts if isinstance(part, Code)):
            answers = {"": part.get_reference_answer(variant), **part.get_mistake_answers(variant)}
            for code, answer in answers.items():
                source = generate_function_source(
                    part.name, answer[part.name], exercise.get_reference_functions()
                )
                observation = exercise.observe_answers(
                    run_answer(load_catalog(), exercise, variant, source)
                )
                verdict = exercise.decide_verdict(observation, variant).parts[part.name]
                assert verdict.mistake == (get_mistake_code(code) if code else None), source
                assert (verdict.status == "right") == (not code), source


@pytest.fixture(scope="module")
def shipped_course(tmp_path_factory):
    return create_course_directory(tmp_path_factory.mktemp("real") / "course", timezone="UTC")


@pytest.mark.parametrize("lesson", BY_LESSON)
def test_mutated_solutions_earn_full_points_in_each_language(shipped_course, lesson):
    add_lesson(shipped_course, lesson)
    generate_assignments(shipped_course, [lesson])
    rng = random.Random(lesson)
    composable_mutations = sorted(
        SCORE_PRESERVING_MUTATIONS.keys() - {"metadata stripped", "answer turned into Markdown"}
    )
    for language in LANGUAGES:
        text = (load_catalog().solution_directory / language / f"{lesson}.ipynb").read_bytes()
        for mutation_names in (
            rng.sample(composable_mutations, 3),
            [*rng.sample(composable_mutations, 3), "metadata stripped"],
        ):
            notebook = MutableNotebook(f"{lesson}.ipynb", json.loads(text))
            for cell in notebook.cells:
                cell["source"] = "".join(cell["source"])
            for name in mutation_names:
                SCORE_PRESERVING_MUTATIONS[name](notebook)
            directory = (
                shipped_course.root / "submitted" / f"{language}{len(mutation_names)}" / lesson
            )
            directory.mkdir(parents=True)
            (directory / notebook.file_name).write_bytes(notebook.to_bytes())
    with chdir(shipped_course.root):
        grade_submissions(lesson)

    results = read_results(shipped_course.root / "autograded", lesson)
    expected = [None if e.written_part else e.points for e in BY_LESSON[lesson].values()]
    assert len(results) == 2 * len(LANGUAGES)
    for student, result in results.items():
        assert sorted(map(str, read_points(shipped_course, lesson)[student])) == sorted(
            str(each if each is None else float(each)) for each in expected
        ), student
        assert (result.language, result.review_reasons) == (student[:2], [])
