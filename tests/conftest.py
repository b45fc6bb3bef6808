import os
import shutil
import sysconfig
from pathlib import Path

import pytest
lazy from playwright.sync_api import sync_playwright

lazy from descent_grader.authoring.course_build import build_course
lazy from descent_grader.config.course import Course
lazy from descent_grader.config.course_directory import create_course_directory

# The test workers and their kernels already use every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
os.environ.pop("JUPYTERHUB_USER", None)


@pytest.fixture(scope="session")
def built_course(tmp_path_factory):
    course = create_course_directory(tmp_path_factory.mktemp("built") / "course", timezone="UTC")
    (course.root / "exchange").mkdir(exist_ok=True)
    (course.root / "exchange").chmod(0o1777)
    for path in Path(__file__).with_name("sample_lesson").glob("99-*"):
        shutil.copy(path, course.root / "lessons")
    build_course(course)
    return course.root


@pytest.fixture
def course(built_course, tmp_path, monkeypatch):
    """A fresh course with the lesson `99-sample`, as the working directory.

    The notebook in `source/` is solved: 8 autograded points, and 2 for a written answer.
    """
    root = shutil.copytree(built_course, tmp_path / "course")
    monkeypatch.chdir(root)
    return Course.open(root)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


def _fail_skip_in_ci(report):
    """CI installs all but the NIST files, so any other skip there hides a failure."""
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and os.environ.get("DESCENT_TEST_NO_SKIPS") and "test_nist" not in report.nodeid:
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
