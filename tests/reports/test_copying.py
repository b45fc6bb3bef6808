import json
import random
import shutil

import pytest

from descent_grader.catalog import load_catalog
from descent_grader.cli.grade import grade_submissions
from descent_grader.cli.report import write_report
from descent_grader.config.course import Course
from descent_grader.reports.assignment_results import AssignmentResults
from descent_grader.reports.copying import Match, find_copying_signs
from descent_grader.result_store import GradingResult, ItemScore
from descent_grader.verdict import Verdict
from tests.lms.course_helpers import LESSON, open_gradebook
from tests.reports.class_helpers import get_text, parse_html_file, submit_notebook

PROOF = (
    r"Write $J(c) = J(\bar y) + (c - \bar y)^2 / 2$, because the deviations from the mean sum to "
    "zero and so the cross term vanishes. The second term is positive unless c is the mean."
)
LOOP = """def sample_gradient(A, y, theta):
    total = np.zeros(len(theta))
    for row, target in zip(A, y):
        total = total + (row @ theta - target) * row
    return total / len(y)"""
SOLVED_PATHS = sorted(load_catalog().solution_directory.glob("*/0*.ipynb"))


def create_score(answer, status="right", mistake=None):
    verdict = Verdict(status, mistake=mistake)
    return ItemScore(verdict, 0, 1, written=status == "undecided", answer=answer)


def find_signs(root, scores_by_student, lesson=LESSON):
    results = {
        id: GradingResult(id, lesson, marks=scores) for id, scores in scores_by_student.items()
    }
    return find_copying_signs(AssignmentResults(Course(root), None, lesson, {}, {}), results)


def test_solutions_directory_of_a_hub_is_compared(tmp_path):
    metadata = {"descent": {"role": "answer", "exercise": "proof"}}
    cell = {"cell_type": "markdown", "metadata": metadata, "source": PROOF}
    source_path = Course(tmp_path).get_source_notebook_path(LESSON)
    source_path.parent.mkdir(parents=True)
    source_path.write_text(json.dumps({"cells": [], "metadata": {}}))
    (tmp_path / "solutions").mkdir()
    (tmp_path / "solutions" / f"{LESSON}.ipynb").write_text(json.dumps({"cells": [cell]}))
    signs = find_signs(tmp_path, {"copier": {"proof": create_score(PROOF, "undecided")}})
    assert signs.solution_matches.keys() == {"copier"}


@pytest.mark.parametrize("path", SOLVED_PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_shipped_solution_is_listed_even_with_one_answer_rewritten(tmp_path, path):
    course = Course(tmp_path)
    course.get_source_notebook_path(path.stem).parent.mkdir(parents=True)
    released_path = course.catalog.notebook_directory / "en" / path.name
    shutil.copy(released_path, course.get_source_notebook_path(path.stem))
    scores = {
        cell["metadata"]["descent"]["exercise"]: create_score(
            "".join(cell["source"]), "right" if cell["cell_type"] == "code" else "undecided"
        )
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["metadata"].get("descent", {}).get("role") == "answer"
    }
    edited = scores | {next(iter(scores)): create_score("mine = 1")}
    signs = find_signs(tmp_path, {"unchanged": scores, "edited": edited}, path.stem)
    assert signs.solution_matches.keys() == {"unchanged", "edited"} and not signs.groups
    code = {id: score for id, score in edited.items() if not score.written}
    many = {f"sim{number}": code | {"own": create_score(f"{number}")} for number in range(6)}
    assert not find_signs(tmp_path, many, path.stem).students


def test_report_lists_copies_and_changes_no_score(course):
    own = {"sample-gradient": LOOP, "sample-proof": "The derivative vanishes at the mean."}
    submit_notebook(course.root, "solved", {})
    original = submit_notebook(course.root, "author", own)
    submit_notebook(course.root, "friend", {}).write_bytes(original.read_bytes())
    submit_notebook(course.root, "renamed", own)
    submit_notebook(course.root, "honest", {"sample-proof": PROOF})
    grade_submissions(LESSON)
    write_report(LESSON)
    page = parse_html_file(f"reports/{LESSON}.html")
    listed = {
        row["id"]: list(map(get_text, row.select(".who"))) for row in page.select(".signs tr")
    }
    assert listed == {
        "copied-solution": ["solved (Exercise 1, 2, 3, 4, 5, 6)"],
        "copied-classmate": ["author", "friend", "renamed"],
        "copied-id": ["friend (author)"],
    }
    with open_gradebook() as gradebook:
        assert {each.score for each in gradebook.assignment_submissions(LESSON)} == {8}


def test_long_prose_is_listed_despite_spacing_and_case(built_course):
    texts = {"a": PROOF, "b": PROOF.upper().replace(" ", "\n "), "c": "Trivial.", "d": "Trivial."}
    scores = {id: {"sample-proof": create_score(text, "undecided")} for id, text in texts.items()}
    assert find_signs(built_course, scores).groups == [[Match("long", "sample-proof", ("a", "b"))]]


@pytest.mark.parametrize(
    ("student_count", "exercise_count", "mistake", "is_listed"),
    [(2, 2, None, True), (2, 1, None, False), (2, 2, "off-by-one", False), (6, 2, None, False)],
)
def test_short_wrong_answers_must_be_several_rare_and_unexplained(
    built_course, student_count, exercise_count, mistake, is_listed
):
    scores = {
        f"sim{number}": {
            id: create_score(f"x = {' ' * number}41.5  # {number}", "wrong", mistake)
            for id in ("sample-constant", "sample-concave")[:exercise_count]
        }
        for number in range(student_count)
    }
    assert find_signs(built_course, scores).students == (set(scores) if is_listed else set())


def test_long_wrong_answer_is_listed_unless_others_make_same_error(built_course):
    wrong = LOOP.replace("total / len(y)", "total / (len(y) + 1) - theta * 0.5")
    scores = {id: {"sample-gradient": create_score(wrong, "wrong")} for id in ("a", "b")}
    assert find_signs(built_course, scores).students == {"a", "b"}
    scores["c"] = {"sample-gradient": create_score(wrong.replace("total", "g"), "wrong")}
    assert not find_signs(built_course, scores).students


def create_long_code(variant):
    return create_score(LOOP.replace("total", f"total_{variant}"))


@pytest.mark.parametrize(("student_count", "is_listed"), [(5, True), (6, False)])
def test_very_long_code_is_listed_only_if_few_wrote_it(built_course, student_count, is_listed):
    scores = {"sample-gradient": create_score(LOOP * 8)}
    signs = find_signs(built_course, {f"sim{number}": scores for number in range(student_count)})
    assert bool(signs.students) == is_listed


@pytest.mark.parametrize(("variant_count", "is_listed"), [(150, False), (10**9, True)])
def test_two_shared_answers_are_listed_only_if_coincidences_are_rare(
    built_course, variant_count, is_listed
):
    rng, exercise_ids = random.Random(0), ("sample-gradient", "sample-constant")
    scores = {
        f"sim{number}": {id: create_long_code(rng.randrange(variant_count)) for id in exercise_ids}
        for number in range(300)
    }
    scores["a"] = scores["b"] = dict.fromkeys(exercise_ids, create_long_code("own"))
    assert find_signs(built_course, scores).students == ({"a", "b"} if is_listed else set())


def test_output_is_linear_when_whole_class_shares_an_answer(built_course):
    scores = {f"sim{n}": {"sample-proof": create_score(PROOF, "undecided")} for n in range(5000)}
    [[match]] = find_signs(built_course, scores).groups
    assert len(match.students) == 5000
