import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import nbformat
import pytest

from descent_grader.authoring.course_sources import generate_assignments
from descent_grader.cli.grade import grade_submissions
from descent_grader.config.course import Course
from descent_grader.config.locking import acquire_grading_lock
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.errors import UserError
from descent_grader.gradebook.grade_status import get_grade_statuses
from descent_grader.gradebook.review import list_review_items
from descent_grader.result_store import read_result
from descent_grader.server.marking import leases
from descent_grader.server.marking.errors import ConflictError
from descent_grader.server.marking.scores import normalize_comment, parse_points
from tests.lms.course_helpers import (
    LESSON,
    append_config,
    open_gradebook,
    run_descent,
    set_manual_grade,
)
from tests.marking.marking_helpers import EQUAL_PROOF, PROOFS, Marker, read_grade
from tests.reports.class_helpers import submit_notebook


def list_open_kinds(root):
    """Return the kinds of open item by student, and check them against what exports hold."""
    settings, kinds = load_nbgrader_settings(root), {}
    with open_gradebook() as gradebook:
        statuses = get_grade_statuses(settings, gradebook, gradebook.find_assignment(LESSON))
    for student, status in statuses.items():
        items = list_review_items(status, read_result(root / "autograded" / student / LESSON))
        assert bool(items) == (status.score is None)
        kinds |= {student: [item.kind for item in items]} if items else {}
    return kinds


def test_worked_solution_is_read_from_the_solutions_directory_of_a_hub(root, create_marker):
    source_path = root / "source" / LESSON / f"{LESSON}.ipynb"
    solved_bytes, notebook = source_path.read_bytes(), nbformat.read(source_path, as_version=4)
    for cell in notebook.cells:
        cell.source = cell.metadata.descent.get("stub", cell.source)
    nbformat.write(notebook, source_path)
    marker = create_marker("ta")
    marker.open_task()
    assert not marker.select("#solution")
    (root / "solutions").mkdir()
    (root / "solutions" / source_path.name).write_bytes(solved_bytes)
    marker.open_task()
    assert marker.select("#solution math")


def test_queue_gives_each_reason_and_reaches_zero(root, create_marker):
    assert list_open_kinds(root) == {student: ["unmarked"] for student in PROOFS} | {
        "scan": ["undecided"],
        "package": ["undecided"],
        "copies": ["held"],
        "empty": ["failed"],
    }
    marker = create_marker("ta", "*")
    marker.open_task("copies")
    assert "z.ipynb has other answers" in marker.read_text(".reason")
    with pytest.raises(UserError, match="Press A"):
        marker.save_task()
    marker.save_task(accept_automatic=True)
    assert marker.read_text(".reason") == f"Could not be graded {LESSON}.ipynb is empty."
    with pytest.raises(UserError, match="each question"):
        marker.save_task(accept_automatic=True)
    marker.save_task(cell_scores={each["data-cell"]: "0" for each in marker.select("[data-cell]")})
    assert marker.view["task"] is None

    marker.question = "sample-concave"
    marker.open_task()
    assert "It may have worked for the student" in marker.read_text(".reason")
    marker.save_task(accept_automatic=True)
    assert read_grade("package", "sample-concave") == (None, False, None)

    marker.question, save_count = "sample-proof-answer", 0
    while marker.open_task():
        marker.save_task(rows=[0])
        save_count += 1
    assert save_count == len(PROOFS) - 1
    grade_submissions(LESSON, force=True)
    assert list_open_kinds(root) == {}


def test_save_scores_equal_answers_and_records_marker(create_marker):
    marker = create_marker("ta")
    marker.open_task("equal1")
    assert "equal1" not in str(marker.view) and "equal2" not in str(marker.view)
    with pytest.raises(UserError, match="Choose a rubric row"):
        marker.save_task()
    with pytest.raises(UserError, match="from 0 to 2, not 15"):
        marker.save_task(score="15")
    marker.save_task(score="1,5", comment=r"Why is \(J'' > 0\)?")
    assert read_grade("equal1") == read_grade("equal2") == (1.5, False, "Why is $J'' > 0$?")
    assert [each["data-comment"] for each in marker.select(".reusable")] == ["Why is $J'' > 0$?"]
    marker.open_task("equal2")
    assert marker.read_text("#history").startswith("ta marked · 1.5 · 20")


def test_rubric_change_rescores_only_students_with_row(create_marker):
    marker = create_marker("ta")
    for student, fields in {
        "equal1": {"rows": [0, 1]},
        "late": {"rows": [0]},
        "photo": {"rows": [1]},
        "markup": {"rows": [0], "score": "1.25"},
        "scan": {"rows": [0]},
    }.items():
        marker.open_task(student)
        marker.save_task(**fields)
    set_manual_grade("scan", 2)
    marker.open_task("late")
    first, second = marker.read_rubric()
    marker.save_rubric([first | {"points": "0.5"}, second, {"points": "-1", "text": "Circular."}])
    scores = {student: read_grade(student)[0] for student in PROOFS}
    assert scores == {
        "equal1": 1.5, "equal2": 1.5, "late": 0.5, "photo": 1, "markup": 0.75, "scan": 2,
    }  # fmt: skip
    with open_gradebook() as gradebook:
        assert gradebook.find_submission(LESSON, "late").late_submission_penalty == 8.5 / 2
    marker.save_rubric([row for row in marker.read_rubric() if row["id"] != second["id"]])
    assert [read_grade(student)[0] for student in ("equal1", "photo", "late")] == [0.5, 0, 0.5]


def test_scores_follow_random_marks_and_rubric_edits(create_marker):
    rng, marker, points, chosen = random.Random(0), create_marker("ta"), [1.0, 1.0], {}
    for _step in range(16):
        marker.open_task(student := rng.choice(["late", "markup", "scan"]))
        if rng.random() < 0.5:
            chosen[student] = rng.sample(range(2), rng.randint(1, 2))
            marker.save_task(rows=chosen[student])
        else:
            points[rng.randrange(2)] = rng.randint(-4, 8) / 4
            rubric = zip(marker.read_rubric(), points, strict=True)
            marker.save_rubric([row | {"points": str(value)} for row, value in rubric])
        for student, rows in chosen.items():
            assert read_grade(student)[0] == min(2, max(0, sum(points[row] for row in rows)))


def test_stale_save_is_refused(root, create_marker):
    first, second = create_marker("first"), create_marker("second")
    first.open_task("late")
    set_manual_grade("late", 2)
    with pytest.raises(ConflictError):
        first.save_task(score="0")
    assert read_grade("late")[0] == 2

    second.open_task("photo")
    first.save_rubric([first.read_rubric()[0]])
    with pytest.raises(ConflictError, match="rubric"):
        second.save_rubric(second.read_rubric())
    with pytest.raises(ConflictError, match="rubric"):
        second.save_task(rows=[1])
    with acquire_grading_lock(Course.open()), pytest.raises(UserError, match="Grading is running"):
        second.save_task(score="1")
    assert read_grade("photo") == (None, True, None)


def test_regrading_refuses_open_answer_and_returns_marked_answer(root, create_marker):
    marker = create_marker("ta")
    for student in ("equal1", "late"):
        marker.open_task(student)
        marker.save_task(rows=[0], comment="Is it a minimum?")
    marker.open_task("markup")
    for student, proof in {"markup": "New.", "late": "Better.", "new": EQUAL_PROOF}.items():
        submit_notebook(root, student, {"sample-proof": proof}, "2027-03-02 09:00:00")
    grade_submissions(LESSON)
    with pytest.raises(ConflictError):
        marker.save_task(score="0")

    marker.open_task("late")
    assert marker.read_text(".reason") == "Changed The answer changed after it was marked."
    assert marker.read_text("#earlier") == "Complete the square."
    assert marker.view["marks"]["current"]["score"] is None
    assert marker.view["marks"]["earlier"]["comment"] == "Is it a minimum?"
    marker.save_task(rows=[0, 1])
    assert read_grade("late") == (2, False, None)
    marker.open_task("new")
    assert marker.view["marks"]["same"]["score"] == 1


def test_lease_excludes_other_markers_until_released_or_expired(create_marker, monkeypatch):
    first, second = create_marker("first"), create_marker("second")
    first.open_task("equal1")
    with pytest.raises(UserError, match="first has this open"):
        second.open_task("equal2")
    first.send("lease")
    monkeypatch.setattr(leases, "LEASE_DURATION", timedelta(seconds=-1))
    second.open_task("equal2")
    first.open_task("equal1")
    first.save_task(score="2")
    with pytest.raises(ConflictError):
        second.save_task(score="0")


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_concurrent_markers_never_share_an_answer(root, create_marker, database, request):
    if database == "postgresql":
        url = request.getfixturevalue("database_url").render_as_string(hide_password=False)
        append_config(f"c.CourseDirectory.db_url = {url!r}")
        generate_assignments(Course.open(), [LESSON])
        grade_submissions(LESSON)

    def mark_all(marker):
        tasks = []
        marker.open_task()
        while task := marker.view["task"]:
            tasks.append(task)
            marker.save_task(rows=[0], comment=marker.name)
        marker.service.close()
        return tasks

    markers = [create_marker(f"ta{number}") for number in range(4)]
    with ThreadPoolExecutor(len(markers)) as executor:
        tasks = [task for tasks in executor.map(mark_all, markers) for task in tasks]
    assert len(tasks) == len(set(tasks)) == len(PROOFS) - 1
    markers[0].open_task("late")
    markers[0].save_rubric([markers[0].read_rubric()[0] | {"points": "2"}])
    assert {read_grade(student)[:2] for student in PROOFS} == {(2, False)}
    markers[1].question = "*"
    markers[1].open_task("copies")
    markers[1].save_task(accept_automatic=True)
    assert list_open_kinds(root).keys() == {"empty", "package"}


def test_removed_submission_leaves_queue(root, create_marker):
    shutil.rmtree(root / "submitted" / "copies")
    marker = create_marker("ta", "*")
    marker.open_task()
    assert marker.read_text("#student, #progress") == "0 of 1 done empty"


def test_homework_shows_own_statement_and_does_not_group(course):
    assert run_descent("homework", "hw", "--lessons", "00") == 0
    exercise = next(iter(Course.open().load_exercises("hw").values()))
    notebook = nbformat.read("release/hw/hw.ipynb", as_version=4)
    answer_cell = next(cell for cell in notebook.cells if cell.id == f"{exercise.id}-answer")
    answer_cell.source = f"import no_such_package as {exercise.names[0]}"
    for student in ("sim1", "sim2"):
        (course.root / "submitted" / student / "hw").mkdir(parents=True)
        nbformat.write(notebook, f"submitted/{student}/hw/hw.ipynb")
    grade_submissions("hw")
    marker, statements = Marker(course.root, "ta", exercise.id, "hw"), set()
    while marker.open_task():
        statements.add(marker.read_text("#statement"))
        assert marker.select("#solution math")
        marker.save_task(score="0")
    marker.service.close()
    assert len(statements) == 2


def test_equal_text_with_different_numbers_is_not_grouped(root, create_marker):
    exercise = Course.open().load_exercises(LESSON)["sample-constant"]
    students = [f"sim{number}" for number in range(6)]
    for student in students:
        submit_notebook(root, student, {"sample-constant": "c_star = J_star = 1000"})
    grade_submissions(LESSON, students)
    marker = create_marker("ta", "sample-constant")
    marker.open_task("sim0")
    marker.save_task(score="1")
    same = {id for id in students if exercise.select_variant(id) is exercise.select_variant("sim0")}
    assert {id for id in students if read_grade(id, "sample-constant")[0]} == same != {*students}


@pytest.mark.parametrize("text", ["1.5", "1,5", " 3/2 ", "１．５", "1。5", "+1.50"])
def test_parse_points_accepts_usual_forms(text):
    assert parse_points(text) == 1.5


@pytest.mark.parametrize("text", ["", "nan", "1e999999999", "1/0", "1,5,5", "1_0", "two"])
def test_parse_points_rejects_other_text(text):
    with pytest.raises(UserError, match="not a number"):
        parse_points(text)


def test_normalize_comment_rewrites_only_latex_delimiters():
    assert normalize_comment(r" \(a\), \[b\] and $c \\[2pt] d$ ") == r"$a$, $$b$$ and $c \\[2pt] d$"
