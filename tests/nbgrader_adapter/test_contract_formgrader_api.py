"""What `nbgrader_adapter/formgrader_api.py` assumes of nbgrader, and its voided points."""

import inspect
from pathlib import Path

import pytest
from nbconvert.exporters import HTMLExporter
from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader import base
from nbgrader.server_extensions.formgrader.formgrader import FormgradeExtension
from sqlalchemy import event, text

from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.nbgrader_adapter.formgrader_api import DeductingAPI
from tests.lms.course_helpers import (
    LESSON,
    append_config,
    enroll_students,
    read_solved_notebook,
    run_descent,
    set_manual_grade,
    submit_notebook,
)


def test_handler_creates_api_from_module_attribute():
    assert "NbGraderAPI" in inspect.getattr_static(base.BaseHandler, "api").fget.__code__.co_names


def test_formgrader_creates_preprocessors_at_startup():
    assert "HTMLExporter" in FormgradeExtension.init_tornado_settings.__code__.co_names
    instances = []
    preprocessor_class = type("Recorder", (), {"__call__": id})
    preprocessor_class.__init__ = lambda self, **options: instances.append(self)
    HTMLExporter(preprocessors=[preprocessor_class])
    assert len(instances) == 1


def test_only_stock_total_includes_penalty_and_dropped_exercise(course):
    append_config("c.LatePolicy.percent_per_day = 25")
    enroll_students("id,first name,last name\nsim002,Simulated,Absent")
    run_descent("deadline", "99", "2026-03-01 12:00")
    submit_notebook("sim001", read_solved_notebook(), at="2026-03-01 13:00:00")
    run_descent("grade", "99")
    set_manual_grade("sim001", 2)
    with Path("descent.toml").open("a", encoding="utf-8") as file:
        file.write("sample-proof = 0\n")
    assert run_descent("build") == run_descent("grade", "99") == 0
    settings = load_nbgrader_settings(course.root)
    keys = "score", "code_score", "written_score"
    for api_class, expected_scores in ((NbGraderAPI, [10, 8, 2]), (DeductingAPI, [6, 6, 0])):
        api = api_class(settings.coursedir, config=settings.config)
        for record in (
            *api.get_submissions(LESSON),
            *api.get_student_submissions("sim001"),
            *api.get_notebook_submissions(LESSON, LESSON),
            *api.get_student_notebook_submissions("sim001", LESSON),
        ):
            assert [record[key] for key in keys] == expected_scores
        for record in (api.get_assignment(LESSON), *api.get_notebooks(LESSON)):
            assert [record[f"average_{key}"] for key in keys] == expected_scores
        assert api.get_student("sim001")["score"] == expected_scores[0]
        assert api.get_submission(LESSON, "sim002")["last_name"] == "Absent"
        assert api.get_submission("unknown", "unknown")["last_name"] is None


def test_navigation_equals_stock_without_a_query_for_each_submission(course):
    student_ids = [f"sim{number}" for number in range(12)]
    settings = load_nbgrader_settings(course.root)
    with settings.open_gradebook() as gradebook:
        for number, student_id in enumerate(student_ids):
            gradebook.add_student(student_id)
            for grade in gradebook.add_submission(LESSON, student_id).notebooks[0].grades:
                grade.auto_score = grade.max_score * (number % 2)
            (directory := Path("autograded", student_id, LESSON)).mkdir(parents=True)
            (directory / (f"{LESSON}.ipynb" if number else "other.ipynb")).touch()
        gradebook.db.commit()

    def list_notebooks(api_class):
        api, statements = api_class(settings.coursedir, config=settings.config), []
        with settings.open_gradebook() as gradebook:
            notebooks = gradebook.notebook_submissions(LESSON, LESSON)
            event.listen(gradebook.engine, "before_execute", lambda *each: statements.append(each))
            existing = api._filter_existing_notebooks(LESSON, notebooks)
            return [(each.id, each.failed_tests) for each in existing], len(statements)

    (expected, _), (actual, query_count) = map(list_notebooks, (NbGraderAPI, DeductingAPI))
    assert actual == expected and len(actual) == 11 and query_count <= 2


@pytest.mark.parametrize("table", ["grade", "comment"])
def test_rows_of_one_submission_are_found_by_index(course, table):
    with load_nbgrader_settings(course.root).open_gradebook() as gradebook:
        query = text(f"EXPLAIN QUERY PLAN SELECT * FROM {table} WHERE notebook_id = 'a'")
        assert gradebook.db.execute(query).one().detail.startswith("SEARCH")
