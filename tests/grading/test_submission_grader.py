"""What lets a submission be graded in another process."""

import pickle

import pytest

from descent_grader.cli.grade import grade_submissions
from descent_grader.cli.main import main
from descent_grader.result_store import read_results
from descent_grader.sandbox import runners
from descent_grader.simulation.generator import simulate_class


@pytest.mark.parametrize("options", [[], ["--closed-book"]])
def test_pickled_grader_gives_same_homework_results(course, monkeypatch, options):
    assert main(["homework", "hw", "--lessons", "00", *options]) == 0
    simulate_class(course, "hw", 2)
    grade_submissions("hw")
    expected = read_results(course.root / "autograded", "hw")
    assert any(score.points for each in expected.values() for score in each.marks.values())

    monkeypatch.setattr(runners._LocalRunner, "is_local", False)
    run_tasks = runners._LocalRunner.run_tasks
    monkeypatch.setattr(
        runners._LocalRunner,
        "run_tasks",
        lambda runner, function, arguments: run_tasks(
            runner, pickle.loads(pickle.dumps(function)), arguments
        ),
    )
    grade_submissions("hw", force=True)
    assert read_results(course.root / "autograded", "hw") == expected
