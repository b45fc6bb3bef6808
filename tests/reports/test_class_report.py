import stat
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from descent_grader.cli.feedback import write_feedback
from descent_grader.cli.grade import grade_submissions
from descent_grader.cli.report import write_report
from descent_grader.config.course import Course
from descent_grader.errors import UserError
from descent_grader.gradebook.queries import CellScore, SubmissionScores, query_submission_scores
from descent_grader.reports.statistics import ScoreDistribution
from descent_grader.result_store import FILE_NAME, read_result
from descent_grader.verdict import Verdict
from tests.lms.course_helpers import LESSON, open_gradebook, set_manual_grade
from tests.reports.class_helpers import SCRIPT_MARKUP, get_text, parse_html_file, submit_notebook


def generate_report_page():
    write_report("99")
    return parse_html_file(f"reports/{LESSON}.html")


def get_queue_students(page, kind):
    return [get_text(each) for each in page.select(f"#{kind} .who")]


def test_distribution_excludes_pending_points(graded_course):
    """Of 8 marked points: 8, 4, 5, 5, 7 and 7; of 10: 4.5. The empty notebook has no score."""
    page = generate_report_page()
    tiles = [get_text(each) for each in page.select(".tiles b")]
    assert tiles == ["8 / 9", "62%", "71%", "1", "6"]
    assert [get_text(each) for each in page.select(".histogram span")] == [
        "", "", "", "", "1", "1", "2", "", "2", "1",
    ]  # fmt: skip


def test_distribution_puts_boundary_score_in_upper_bin():
    scores = [CellScore(0.1 * 3, automatic, pending=False) for automatic in (0, 0.21, 0.3, 0.6)]
    submissions = [SubmissionScores({"a": score}, {}, None, 0) for score in scores]
    assert ScoreDistribution.from_scores(submissions).bin_counts == [1, 0, 0, 0, 0, 0, 0, 1, 0, 2]


def test_report_shows_status_counts_and_mean_per_exercise(graded_course):
    rows = generate_report_page().select(".results tr")[1:]
    actual = [
        ([s["title"] for s in row.select(".fill")], get_text(row.select("td")[2])) for row in rows
    ]
    assert actual[0] == (["Right: 3", "Not right: 4"], "43%")
    assert actual[2] == (["Right: 5", "Not right: 1", "Not answered: 1"], "71%")
    assert actual[4] == (["Partly right: 1", "Not marked yet: 6"], "75%")


def test_report_clusters_mistakes_by_code_and_behaviour(graded_course):
    page = generate_report_page()
    [known] = page.select("#mistakes .cluster")
    assert get_text(known).startswith("2 of 7 students missing-mean")
    assert "An example, from slips" in get_text(known) and "A.T @ (A @ theta - y)" in get_text(
        known
    )
    assert "missing-mean" in get_text(page.select_one("#next"))
    groups = [
        [get_text(who) for who in each.select(".who")] for each in page.select("#unknown .card")
    ]
    assert groups[0] == ["odd1", "odd2"]
    assert [len(group) for group in groups] == [2, 1, 1]


def test_cluster_falls_back_to_verdict_message(graded_course):
    directory = graded_course / "autograded" / "odd1" / LESSON
    result, verdict = read_result(directory), Verdict("wrong", "A root has gone.", "lost-root")
    changed = replace(
        result.marks["sample-gradient"], verdict=replace(verdict, parts={"f": verdict})
    )
    result = replace(result, marks={**result.marks, "sample-gradient": changed})
    (directory / FILE_NAME).write_text(result.to_json(), encoding="utf-8")
    assert "lost-root A root has gone." in get_text(generate_report_page().select_one("#mistakes"))


def test_report_lists_students_in_review_queues(graded_course):
    constant = Course.open().load_exercises(LESSON)["sample-constant"]
    other_id = next(
        id
        for id in ("a", "b", "c", "d")
        if constant.select_variant(id) is not constant.select_variant()
    )
    answer = constant.get_reference_answer(constant.select_variant())
    defaults = "\n".join(f"{name} = {float(value)}" for name, value in answer.items())
    private = Course.open().load_exercises(LESSON)["sample-private"].format_stub()
    submit_notebook(
        graded_course, other_id, {"sample-constant": defaults, "sample-private": private}
    )
    submit_notebook(graded_course, "renamed", {}, name="copy")
    submit_notebook(
        graded_course, "package", {"sample-concave": "import no_such_package as p\nt_concave = p.t"}
    )
    submit_notebook(
        graded_course, "slips", {"sample-proof": "Changed."}, timestamp="2027-03-01 10:00:00"
    )
    grade_submissions(LESSON)
    submit_notebook(graded_course, "new", {})
    submit_notebook(graded_course, "solved", {}, timestamp="2027-03-01 11:00:00")
    set_manual_grade("odd1", 2)
    page = generate_report_page()
    assert {
        row["id"]: sorted(get_queue_students(page, row["id"])) for row in page.select(".people tr")
    } == {
        "failed": ["empty"],
        "ungraded": ["new", "solved"],
        "undecided": ["package"],
        "changed": ["slips"],
        "unmarked": sorted(
            [
                other_id,
                "chinese",
                "late",
                f"markup {SCRIPT_MARKUP}",
                "odd2",
                "package",
                "renamed",
            ]
        ),
        "held": [other_id],
        "repaired": ["renamed"],
        "late": ["late (3 hours, −3.5)"],
        "absent": ["absent"],
    }


def test_settled_items_leave_report_and_summary(graded_course, capsys):
    submit_notebook(graded_course, "package", {"sample-concave": "import no_such as t_concave"})
    submit_notebook(graded_course, "copies", {})
    submit_notebook(graded_course, "copies", {"sample-concave": "t_concave = 0"}, name="other")
    grade_submissions(LESSON)
    summary, page = capsys.readouterr().out, generate_report_page()
    assert "copies  " in summary and "package  sample-concave: " in summary
    assert get_queue_students(page, "held") == ["copies"]
    assert get_queue_students(page, "undecided") == ["package"]

    set_manual_grade("package", 1, cell="sample-concave")
    with open_gradebook() as gradebook:
        gradebook.find_submission_notebook(LESSON, LESSON, "copies").flagged = False
        gradebook.find_submission_notebook(LESSON, LESSON, "odd1").flagged = True
    grade_submissions(LESSON, ["copies", "package", "odd1"], force=True)
    summary, page = capsys.readouterr().out, generate_report_page()
    assert "copies  " not in summary and "package  " not in summary
    assert "odd1  Flagged in Formgrader." in summary
    assert not page.select("#held, #undecided")
    assert get_queue_students(page, "flagged") == ["odd1"]


def test_report_is_sanitized_self_contained_and_owner_only(graded_course):
    page = generate_report_page()
    assert SCRIPT_MARKUP in get_text(page) and not page.select("script, link, [onerror], [src]")
    assert stat.S_IMODE((graded_course / "reports").stat().st_mode) == 0o700
    (graded_course / "open.html").touch(mode=0o644)
    write_report(LESSON, Path("open.html"))
    assert stat.S_IMODE((graded_course / "open.html").stat().st_mode) == 0o600


@pytest.mark.parametrize("output", ["gradebook.db", "gradebook.db/report.html"])
def test_write_report_rejects_invalid_output_path(graded_course, output):
    before = (graded_course / "gradebook.db").read_bytes()
    with pytest.raises(UserError, match=r"should end in \.html|cannot be written"):
        write_report(LESSON, Path(output))
    assert (graded_course / "gradebook.db").read_bytes() == before


def test_report_uses_course_language(graded_course):
    settings = graded_course / "descent.toml"
    settings.write_text(settings.read_text("utf-8").replace('"en"', '"zh"'), "utf-8")
    page = generate_report_page()
    assert get_text(page.select_one("#next h2")) == "下次课的重点"
    assert "示例（chinese）" in get_text(page)


def test_queried_scores_match_nbgrader(graded_course):
    with open_gradebook() as gradebook:
        scores_by_student = query_submission_scores(gradebook, LESSON)
        for submission in gradebook.assignment_submissions(LESSON):
            scores = scores_by_student.pop(submission.student_id)
            assert (scores.earned_points, scores.max_points) == (
                submission.score,
                submission.max_score,
            )
            assert scores.penalty == submission.late_submission_penalty
            assert scores.lateness.total_seconds() == submission.total_seconds_late
    assert not scores_by_student


def test_query_count_is_independent_of_student_count(graded_course):
    def count_queries():
        executed_queries = []

        def record_query(*details):
            executed_queries.append(details)

        event.listen(Engine, "before_cursor_execute", record_query)
        write_report(LESSON)
        write_feedback(LESSON)
        event.remove(Engine, "before_cursor_execute", record_query)
        return len(executed_queries)

    before = count_queries()
    for student in ("more1", "more2"):
        submit_notebook(graded_course, student, {})
    grade_submissions(LESSON)
    assert count_queries() == before > 0
