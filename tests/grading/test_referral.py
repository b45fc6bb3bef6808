"""A right answer earns its points or goes to a person; a stored output never earns points."""

import os
import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell

from descent_grader.authoring.course_sources import generate_assignments
from descent_grader.cli.feedback import write_feedback
from descent_grader.cli.grade import grade_submissions
from descent_grader.runtime import cpu_usage
from descent_grader.simulation.coding_patterns import CODING_PATTERNS
from descent_grader.submissions.saved_verdicts import SavedVerdict, parse_saved_verdicts
from tests.grading.submission_helpers import (
    FULL_SCORES,
    GRADIENT,
    LESSON,
    PROOF,
    copy_course,
    get_autograded_path,
    get_student_directory,
    grade_course,
    load_solved_notebook,
    open_gradebook,
    read_grades,
    read_pending_grades,
    read_student_result,
    set_manual_grade,
    submit_notebook,
)
from tests.sandbox.job_helpers import CHECKOUT, create_virtual_environment

STUB = "YOUR ANSWER HERE / 在此作答"
PDF = b"%PDF-1.7 a scanned proof"
HELPER_NOTEBOOK = CODING_PATTERNS["runs a notebook"].files["HELPER.ipynb"]("").encode()
LABELLED_OUTPUT = {"metadata": {"descent": {"exercise": "sample-concave", "credit": 1}}}
RELEASED_OUTPUT = {
    "output_type": "display_data",
    "metadata": {},
    "data": {
        "text/markdown": [
            '<div class="alert alert-success" style="color: #212121">\n',
            "\n",
            "**✓ 正确。**\n",
        ]
    },
}


def add_to_gradient(line):
    return GRADIENT.replace("    return", f"    {line}\n    return")


def save_output(output):
    return lambda n: n.set_answer("concave", "t_concave = 9")["sample-concave"].update(
        outputs=[output]
    )


FULL_SCORE_CASES = {
    "plots when called": lambda n: n.set_answer(
        "gradient", add_to_gradient("import matplotlib.pyplot as plt, ssl; plt.plot(y)")
    ),
    "asserts a check": lambda n: n.set_answer(
        "concave", 'assert course_lib.check("sample-gradient")\nt_concave = 0.5'
    ),
    "runs a notebook": lambda n: n.set_answer(
        "concave", "%run helpers.ipynb\nt_concave = HELPER / 2"
    ),
    "own attribute": lambda n: n.set_answer(
        "concave", "class opts:\n    checking = 0.5\nt_concave = opts.checking"
    ),
    "docstring": lambda n: n.set_answer(
        "gradient", add_to_gradient('"""See course_lib.checking and descent_lessons."""')
    ),
}
# By case name: the mutation, the exercise that loses its points, and the reason code.
REFERRAL_CASES = {
    "package missing when called": (
        lambda n: n.set_answer("gradient", add_to_gradient("import not_installed")),
        "gradient",
        "environment-error",
    ),
    "file missing in a helper": (
        lambda n: n.add_cells("setup", "half = 9", "half = np.loadtxt('half.csv')").set_answer(
            "concave", "t_concave = half"
        ),
        "concave",
        "environment-error",
    ),
    "output history": (
        lambda n: n.set_answer("concave", "t_concave = Out[3]"),
        "concave",
        "kernel-feature",
    ),
    "slow cell": (
        lambda n: n.set_answer(
            "concave", "import time\nwhile time.process_time() < 12: pass\nt_concave = 0.5"
        ),
        "concave",
        "cpu-limit",
    ),
    "misspelt name": (
        lambda n: n.set_answer("concave", "t_concav = 0.5"),
        "concave",
        "unexplained-zero",
    ),
    "full-width bracket": (
        lambda n: n.set_answer("concave", "t_concave = （0.5)"),
        "concave",
        "unreadable",
    ),
    "answered in prose": (
        lambda n: n.set_answer("concave", "t_concave = ...").add_cells(
            "sample-concave", "Take one half.", kind="markdown"
        ),
        "concave",
        "text-elsewhere",
    ),
    "declaration under an alias": (
        lambda n: n.add_cells("setup", "import course_lib as lib").set_answer(
            "concave", "t_concave = 0.5 if lib.exercises else 9"
        ),
        "concave",
        "reads-declaration",
    ),
    "saved verdict": (save_output(LABELLED_OUTPUT), "concave", "self-check-disagrees"),
    "saved verdict of the release": (
        save_output(RELEASED_OUTPUT),
        "concave",
        "self-check-disagrees",
    ),
}
ATTACHMENT_CASES = {
    "proof.pdf": PDF,
    "IMG_1.HEIC": b"a photograph",
    "page.svg": b"<svg/>",
    "large.pdf": PDF * 900_000,
}


@pytest.fixture(scope="module")
def graded_course(built_course, tmp_path_factory):
    course = copy_course(built_course, tmp_path_factory)
    settings = course.root / "descent.toml"
    settings.write_text(
        settings.read_text("utf-8").replace("cpu_seconds = 10", "cpu_seconds = 2"), "utf-8"
    )
    cases = FULL_SCORE_CASES | {name: case[0] for name, case in REFERRAL_CASES.items()}
    cases["asked for a hint"] = lambda n: n.set_answer("concave", "t_concave = ...").add_cells(
        "sample-concave", 'course_lib.hint("sample-concave")'
    )
    for name, mutation in cases.items():
        submit_notebook(course, name, load_solved_notebook(course).apply_mutation(mutation))
    directory = get_student_directory(course, "runs a notebook")
    (directory / "helpers.ipynb").write_bytes(HELPER_NOTEBOOK)
    for name, content in (ATTACHMENT_CASES | {"helpers.py": b"x = 1"}).items():
        notebook = load_solved_notebook(course).set_source(PROOF, STUB)
        (submit_notebook(course, name, notebook) / name).write_bytes(content)
    grade_course(course)
    return course


@pytest.mark.parametrize("case", FULL_SCORE_CASES)
def test_right_answer_earns_full_score(graded_course, case):
    assert read_grades(graded_course, case) == FULL_SCORES
    assert read_student_result(graded_course, case).review_reasons == []


@pytest.mark.parametrize("case", REFERRAL_CASES)
def test_unexplained_zero_is_referred(graded_course, case):
    _mutation, exercise, code = REFERRAL_CASES[case]
    item_id = f"sample-{exercise}"
    assert read_student_result(graded_course, case).marks[item_id].needs_person.code == code
    assert read_grades(graded_course, case) == FULL_SCORES | {item_id: 0}
    assert read_pending_grades(graded_course, case) == {PROOF, item_id}


def test_blank_answer_is_not_referred(graded_course):
    assert read_pending_grades(graded_course, "asked for a hint") == {PROOF}
    assert read_pending_grades(graded_course, "helpers.py") == set()


@pytest.mark.parametrize("name", ATTACHMENT_CASES)
def test_blank_answer_with_attachment_is_referred(graded_course, name):
    result = read_student_result(graded_course, name)
    assert read_pending_grades(graded_course, name) == {PROOF}
    assert name in str(result.marks["sample-proof"].needs_person)
    copies = list(get_student_directory(graded_course, name, "autograded").glob("attachment-*"))
    assert [path.read_bytes() for path in copies] == [PDF] * (name == "proof.pdf")
    notes = nbformat.read(get_autograded_path(graded_course, name), 4).cells[0].source
    assert ("](attachment-1.pdf)" in notes) == (name == "proof.pdf")


def test_installed_package_is_found_without_force(course, tmp_path, monkeypatch, capsys):
    python, site_directory = create_virtual_environment(tmp_path / "venv", sys.executable, CHECKOUT)
    monkeypatch.setattr(sys, "executable", os.fspath(python))
    notebook = load_solved_notebook(course).set_answer("gradient", add_to_gradient("import extra"))
    submit_notebook(course, "ann", notebook)
    grade_course(course)
    assert "No module named 'extra'" in capsys.readouterr().out
    (site_directory / "extra.py").touch()
    grade_course(course)
    assert read_grades(course, "ann") == FULL_SCORES
    assert read_pending_grades(course, "ann") == {PROOF}


def test_change_after_marking_is_recorded_in_course_language(course, capsys):
    source_path = course.get_source_notebook_path(LESSON)
    notebook = load_solved_notebook(course).set_source(PROOF, "See the file.").set_student_id("ann")
    scan = submit_notebook(course, "ann", notebook) / "proof.pdf"
    scan.write_bytes(PDF)
    grade_course(course)
    set_manual_grade(course, "ann", PROOF, 1, "Why a minimum?")
    scan.write_bytes(PDF + b", revised")
    settings = course.root / "descent.toml"
    settings.write_text(settings.read_text("utf-8").replace('"en"', '"zh"'), "utf-8")
    source_path.write_text(
        source_path.read_text("utf-8").replace('"lang": "en"', '"lang": "zh"'), "utf-8"
    )
    for force in (False, True):
        grade_course(course, force=force)
        marking = read_student_result(course, "ann").marks["sample-proof"].earlier_marking
        assert vars(marking) == {
            "is_answer_changed": True,
            "answer": "See the file.",
            "manual_score": 1,
            "comment": "Why a minimum?",
        }
        assert read_pending_grades(course, "ann") == {PROOF}
        assert "答案在批改之后有改动" in capsys.readouterr().out
        notes = nbformat.read(get_autograded_path(course, "ann"), 4).cells[0].source
        assert "答案在批改之后有改动" in notes


def test_flag_is_cleared_when_its_reason_is_gone(course):
    timestamp, flags = submit_notebook(course, "ann") / "timestamp.txt", []
    for text in ("soon", "2027-03-01 10:00:00 UTC"):
        timestamp.write_text(text, "utf-8")
        grade_course(course)
        with open_gradebook(course) as gradebook:
            flags.append(gradebook.find_submission_notebook(LESSON, LESSON, "ann").flagged)
    assert flags == [True, False]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ([LABELLED_OUTPUT], [SavedVerdict("sample-concave", 1)]),
        (
            [{"data": {"text/markdown": "**✗ Not right yet.**"}}, RELEASED_OUTPUT],
            [SavedVerdict("a", 0), SavedVerdict("b", 1)],
        ),
        ([None, 7, {"data": 7}, {"data": {"text/markdown": ["x", 7]}}, {"metadata": []}], []),
        ("text", []),
    ],
)
def test_parse_saved_verdicts(outputs, expected):
    assert list(parse_saved_verdicts('check("a"); check("b")', outputs)) == expected


def test_cpu_warning_follows_variables_of_slow_cell(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(cpu_usage, "process_time", lambda: clock[0])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell(user_ns={"clock": clock})
    tracker = cpu_usage.CellCpuTracker(shell)
    for source in ("clock[0] += 12\ntable = [1]", "answer = table[0]", "other = 2", "pass"):
        shell.run_cell(source)
    assert "12 s" in tracker.format_warning(["answer"])
    assert tracker.format_warning(["other"]) == ""
    shell.run_cell("answer = 1")
    assert tracker.format_warning(["answer"]) == ""


def test_feedback_says_that_comment_is_about_earlier_answer(course):
    submit_notebook(
        course, "ann", load_solved_notebook(course).set_answer("concave", "t_concave = 9")
    )
    grade_course(course)
    set_manual_grade(course, "ann", "sample-concave", 0.5)
    with open_gradebook(course) as gradebook:
        gradebook.find_comment(
            "sample-concave-answer", LESSON, LESSON, "ann"
        ).manual_comment = "No."
        gradebook.db.commit()
    submit_notebook(course, "ann")
    grade_course(course)
    notes = ["Your answer changed after it was marked.", "written about your earlier answer"]
    for expected in ([True, True], [False, True]):
        write_feedback(LESSON)
        page = (get_student_directory(course, "ann", "feedback") / f"{LESSON}.html").read_text(
            "utf-8"
        )
        assert [note in page for note in notes] == expected
        set_manual_grade(course, "ann", "sample-concave", 1)


def test_plain_assignment_refers_saved_pass_and_keeps_figure(course):
    def create_cell(source, grade_id, points, is_solution):
        fields = {"grade": True, "solution": is_solution, "locked": False, "schema_version": 3}
        metadata = {"nbgrader": fields | {"grade_id": grade_id, "points": points}}
        return nbformat.v4.new_code_cell(source, metadata=metadata)

    cells = [
        create_cell("### BEGIN SOLUTION\nx = 1\n### END SOLUTION", "plot", 1, True),
        create_cell("assert x == 1", "test", 2, False),
    ]
    (course.root / "source" / "ps1").mkdir()
    nbformat.write(nbformat.v4.new_notebook(cells=cells), course.root / "source/ps1/ps1.ipynb")
    generate_assignments(course, ["ps1"])
    for student, execution_count in {"ran": 2, "unrun": None}.items():
        notebook = nbformat.read(course.root / "release/ps1/ps1.ipynb", 4)
        notebook.cells[0].source = "import matplotlib.pyplot as plt\nplt.plot([1])\nx = deleted"
        notebook.cells[1].execution_count = execution_count
        (directory := get_student_directory(course, student, lesson="ps1")).mkdir(parents=True)
        nbformat.write(notebook, directory / "ps1.ipynb")
    grade_submissions("ps1")
    assert [
        read_grades(course, student, "needs_manual_grade", "ps1")["test"]
        for student in ("ran", "unrun")
    ] == [True, False]
    outputs = nbformat.read(course.root / "autograded/unrun/ps1/ps1.ipynb", 4).cells[0].outputs
    assert outputs[0].data["image/png"].startswith("iVBOR")
