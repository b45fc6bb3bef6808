import subprocess
import sys

import pytest

import course_lib
from course_lib.language import set_language
from descent_grader.runtime import session
from descent_grader.verdict import format_code_span


@pytest.fixture
def started_lesson(course, monkeypatch):
    """A new session in the release directory of the sample lesson."""
    monkeypatch.chdir(course.root / "release" / "99-sample")
    monkeypatch.setattr(session, "_current_session", None)
    course_lib.start("99-sample")
    yield
    set_language("en")


def test_check_returns_score_and_summary_totals_scores(started_lesson, capsys):
    assert course_lib.check("sample-constant", 3, 14 / 3) == 1
    assert course_lib.check("sample-concave", t_concave=0, points=4) == 4
    course_lib.summary()
    output = capsys.readouterr().out
    assert "twice too large" in output
    assert "You have 5 of 11 points" in output


def test_hint_reveals_one_level_per_call(started_lesson, capsys):
    course_lib.hint("sample-gradient")
    assert "shapes" not in capsys.readouterr().out
    course_lib.hint("sample-gradient")
    assert "shapes" in capsys.readouterr().out


def test_entered_student_id_overrides_hub_user(started_lesson, monkeypatch):
    exercise = session.get_session().get_exercise("sample-constant")
    ids = {exercise.select_variant(f"sim{n}").y: f"sim{n}" for n in range(40)}
    monkeypatch.setenv("JUPYTERHUB_USER", ids[0, 3, 4])
    assert course_lib.given("sample-constant").y.tolist() == [0, 3, 4]
    course_lib.start("99-sample", student_id=ids[2, 5, 12])
    assert course_lib.given("sample-constant").y.tolist() == [2, 5, 12]


def test_private_check_validates_only_format(started_lesson):
    right = course_lib.assess("sample-private", lambda mu, L: 2 / (mu + L), 0.4)
    wrong = course_lib.assess("sample-private", lambda mu, L: 1 / L, 0.25)
    assert right == wrong
    assert (right.status, right.credit) == ("undecided", 0)
    malformed = course_lib.assess("sample-private", lambda L: 1 / L, [1, 2])
    assert {part.status for part in malformed.parts.values()} == {"unreadable"}


def test_messages_use_selected_language(started_lesson):
    course_lib.start("99-sample", lang="zh")
    assert "两倍" in course_lib.assess("sample-constant", 3, 14 / 3).message


def test_unknown_exercise_id_suggests_close_match(started_lesson):
    with pytest.raises(LookupError, match="sample-gradient"):
        course_lib.hint("sample-gradeint")


def test_unknown_exercise_error_mentions_missing_files():
    with pytest.raises(LookupError) as caught:
        course_lib.check("written-by-an-instructor")
    assert "files that came with this notebook" in caught.value._render_traceback_()[0]


def test_format_code_span_escapes_markup():
    assert format_code_span("a`` <b>\n\n# c") == "``` a`` <b> # c ```"


def test_cli_import_loads_no_heavy_dependency():
    code = (
        "import sys, descent_grader.cli.main; print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "nbformat", "nbgrader", "sympy", "z3", "IPython"} & set(loaded)
