"""Invariants of every exercise in every variant."""

import hashlib
import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from course_lib.checking import Counterexample
from course_lib.checking.symbolic import Derivation
from course_lib.exercises import BY_LESSON
from course_lib.language import use_language
from descent_grader.authoring.build import read_lesson_sources
from descent_grader.authoring.validation import find_exercise_errors
from descent_grader.catalog import load_catalog
from descent_grader.observation.execution import observe_answers
from descent_grader.questions.base import get_mistake_code
from descent_lessons.mistake_messages import MISTAKE_MESSAGES

EXERCISES = [exercise for lesson in BY_LESSON.values() for exercise in lesson.values()]
SOURCES = {
    name: source
    for source in read_lesson_sources(load_catalog())
    for name in BY_LESSON[source.name]
}
RELEASED = json.loads(Path(__file__).with_name("released.json").read_text(encoding="utf-8"))
parametrize_exercises = pytest.mark.parametrize(
    "exercise", EXERCISES, ids=lambda exercise: exercise.id
)


@parametrize_exercises
def test_solution_blank_and_mistakes_get_expected_verdicts(exercise):
    assert (
        list(
            find_exercise_errors(
                load_catalog(), exercise, SOURCES[exercise.id].get_solution(exercise.id)
            )
        )
        == []
    )


@parametrize_exercises
def test_no_mistake_answer_is_correct_in_default_variant(exercise):
    """The grader also tries the default variant, so such a mistake could get credit."""
    default, *others = exercise.variant_pool
    accepted_mistakes = [
        (given, code)
        for given in (others if exercise.points else ())
        for part in exercise.parts
        for code, answer in part.get_mistake_answers(given).items()
        if exercise.decide_verdict(exercise.observe_answers(answer), default)
        .parts[part.name]
        .status
        == "right"
    ]
    assert accepted_mistakes == []


@pytest.mark.parametrize(
    ("exercise", "part"),
    [
        pytest.param(exercise, part, id=part.name)
        for exercise in EXERCISES
        for part in exercise.parts
        if getattr(part, "derived_mistakes", None)
    ],
)
def test_every_derived_mistake_that_the_probes_reveal_is_named(exercise, part):
    given = exercise.select_variant()
    undiagnosed = []
    for code, function in part._derived_functions.items():
        request = replace(exercise.build_request(), disabled_functions=())
        observation = observe_answers(request, {part.name: partial(function, given=given)}, 30)
        verdict = exercise.decide_verdict(observation, given).parts[part.name]
        if verdict.status != "right" and not exercise.get_mistake_message(verdict.mistake):
            undiagnosed.append(code)
    assert undiagnosed == []


@parametrize_exercises
def test_graded_exercises_have_layered_hints_and_an_explanation(exercise):
    explained = {block.explains for block in SOURCES[exercise.id].blocks}
    if exercise.points and not exercise.written_part:
        assert len(exercise.hints) >= 3
        assert exercise.id in explained


@parametrize_exercises
def test_released_answer_names_and_variants_are_unchanged(exercise):
    """A new exercise adds a line to released.json. A changed pool needs a new id."""
    pool = hashlib.sha256(repr((exercise.names, exercise.variant_pool)).encode()).hexdigest()[:16]
    assert RELEASED.get(exercise.id) == pool


def test_ids_are_unique_and_match_released_ids():
    assert sorted(exercise.id for exercise in EXERCISES) == sorted(RELEASED)


@parametrize_exercises
def test_chinese_statement_has_no_english_prose(exercise):
    with use_language("zh"):
        texts = [exercise.format_statement(), *map(exercise.format_variant, exercise.variant_pool)]
    assert re.search("[\u4e00-\u9fff]", texts[0])
    prose = re.sub(r"```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$", "", "\n".join(texts), flags=re.S)
    assert not re.search(r"\b(the|and|is|of|with)\b", prose)


def test_every_shared_mistake_message_is_used():
    declared = {
        get_mistake_code(key)
        for exercise in EXERCISES
        for part in exercise.parts
        for given in exercise.variant_pool
        for key in [*part.get_mistake_answers(given), *getattr(part, "derived_mistakes", ())]
    }
    assert MISTAKE_MESSAGES.keys() - declared == set()


def test_course_has_minimum_exercise_counts():
    graded = [exercise for exercise in EXERCISES if exercise.points and not exercise.written_part]

    def count_exercises_with(part_type):
        return sum(any(isinstance(part, part_type) for part in each.parts) for each in graded)

    assert len(BY_LESSON) == 12
    assert len(graded) >= 55
    assert sum(len(exercise.variant_pool) > 1 for exercise in graded) > len(graded) / 2
    assert count_exercises_with(Derivation) >= 12
    assert count_exercises_with(Counterexample) >= 5
