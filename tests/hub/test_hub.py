"""One lesson on a real JupyterHub, from release to feedback, with simulated users."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.hub import namespace
from tests.hub.conftest import HUB_DIRECTORY
from tests.hub.page_objects import (
    Formgrader,
    Notebook,
    call_api,
    disable_windowing,
    log_in,
    open_shortcut,
    read_nbgrader_menu,
    save_screenshot,
    select_tab,
)

LESSON = namespace.LESSON
CORRECT_STUDENT, INCORRECT_STUDENT = "00123", "Sim002"
CONCURRENT_STUDENTS = [f"sim{number}" for number in range(100, 200)]
HEADER, CHECK = "def ls_gradient(A, y, theta):", 'check("ls-gradient")'
GRADIENTS = {
    CORRECT_STUDENT: "A.T @ (A @ theta - y) / len(y)",
    INCORRECT_STUDENT: "A.T @ (A @ theta - y)",
}
VERDICTS = {CORRECT_STUDENT: "Right.", INCORRECT_STUDENT: "number of rows"}
# The gradient is worth 3 points, and the marker scores the proof.
PROOF_SCORES = {CORRECT_STUDENT: "2", INCORRECT_STUDENT: "1"}
TOTALS = {CORRECT_STUDENT: 5, INCORRECT_STUDENT: 1}
EXCHANGE = HUB_DIRECTORY / "exchange/descent"


@pytest.fixture(scope="module")
def running_hub(hub):
    (hub.root / "run/private/roster.csv").write_text(
        f"id\n{CORRECT_STUDENT}\n{INCORRECT_STUDENT}\n", encoding="utf-8"
    )
    hub.start("--instructor=teacher", "--instructor=marker", "--roster=/run/private/roster.csv")
    return hub


@pytest.fixture(scope="module")
def graded_lesson(running_hub, browser):
    """Release, submit, grade and return `LESSON`. The users remain logged in."""
    hub, passwords = running_hub, running_hub.read_passwords()
    disable_windowing(hub)
    pages = {
        student_id: log_in(browser, hub, student_id, passwords[student_id])
        for student_id in ("teacher", CORRECT_STUDENT, INCORRECT_STUDENT)
    }
    try:
        for page in pages.values():
            page.click("#start")
        for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT):
            expect(
                pages[student_id].get_by_text("There are no assignments to fetch")
            ).to_be_visible()
        formgrader = Formgrader(pages["teacher"])
        formgrader.click_action(LESSON, "release")
        for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT):
            fetch_assignment(pages[student_id])
        for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT):
            answer_exercises(pages[student_id], student_id)
        for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT):
            submit_assignment(pages[student_id])
        grade_submissions(formgrader, pages["teacher"])
        formgrader.page.close()
        feedback = {
            student_id: read_feedback(pages[student_id])
            for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT)
        }
    finally:
        for student_id, page in pages.items():
            save_screenshot(page, f"last-{student_id}")
    return SimpleNamespace(pages=pages, feedback=feedback)


def fetch_assignment(page):
    page.click("#refresh_assignments_list")
    button = page.get_by_role("button", name="Fetch", exact=True)
    expect(button).to_be_visible()
    save_screenshot(page, "student-first-login")
    button.click()
    page.locator("#fetched_assignments_list a", has_text=LESSON).first.click()
    page.locator("#fetched_assignments_list a", has_text=LESSON).nth(1).click()


def answer_exercises(page, student_id):
    notebook = Notebook(page)
    notebook.run_cell("course_lib.start")
    figure = notebook.run_cell("line_and_bowl")
    handle = figure.locator(".noUi-handle").first
    expect(handle).to_be_visible()
    image = figure.locator("img:visible").first
    expect(image).to_have_attribute("src", re.compile("^(data|blob):"))
    old_passwords = image.get_attribute("src")
    handle.press("ArrowRight")
    expect(image).not_to_have_attribute("src", old_passwords)
    save_screenshot(page, "student-slider")
    notebook.run_cell(HEADER, f"{HEADER}\n    return {GRADIENTS[student_id]}")
    expect(notebook.run_cell(CHECK).locator(".alert")).to_contain_text(VERDICTS[student_id])
    notebook.write_markdown("YOUR ANSWER HERE", f"The proof of {student_id}: $h^T A^T A h \\ge 0$.")
    notebook.panel.locator(".validate-button").click()  # It saves first.


def submit_assignment(page):
    # The other exercises are unanswered.
    dialog = page.locator(".jp-Dialog")
    expect(dialog).to_contain_text("Validation Results")
    expect(dialog).to_contain_text('check("ls-hessian")')
    assert (CHECK in dialog.inner_text()) == (INCORRECT_STUDENT.lower() in page.url)
    save_screenshot(page, "student-validate")
    dialog.get_by_role("button", name="OK").click()
    select_tab(page, "Assignments")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#submitted_assignments_list")).to_contain_text("UTC")


def grade_submissions(formgrader, lab_page):
    page = formgrader.page
    assert "Refused" not in formgrader.click_action(LESSON, "collect")
    formgrader.navigate(f"manage_submissions/{LESSON}")
    for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT):
        formgrader.click_action(student_id, "autograde")
    path = f"formgrader/api/submitted_notebooks/{LESSON}/{LESSON}"
    submissions = call_api(lab_page, "GET", path)[1]
    for submission in json.loads(submissions):
        student_id = submission["student"]
        formgrader.navigate(f"submissions/{submission['id']}")
        proof = page.locator(".nbgrader_cell", has_text=f"The proof of {student_id}")
        expect(proof.locator("math").first).to_be_visible()
        expect(proof.locator(".score")).to_have_class(re.compile("needs_manual_grade"))
        expect(proof.locator(".comment")).to_have_attribute("placeholder", re.compile("."))
        for field, text in (
            (".score", PROOF_SCORES[student_id]),
            (".comment", f"A comment for {student_id}."),
        ):
            with page.expect_response(lambda response: response.request.method == "PUT") as saved:
                proof.locator(field).fill(text)
                proof.locator(field).blur()
            assert saved.value.ok
        save_screenshot(page, "formgrader-marking")
    formgrader.navigate("manage_assignments")
    formgrader.click_action(LESSON, "generate-feedback")
    formgrader.click_action(LESSON, "release-feedback")


def read_feedback(page):
    page.click("#refresh_assignments_list")
    expect(page.locator("#submitted_assignments_list")).to_contain_text("feedback available")
    page.get_by_role("button", name="Fetch Feedback").click()
    page.get_by_text("view feedback").click()
    page.locator(".jp-DirListing-item", has_text=f"{LESSON}.html").dblclick()
    body = page.frame_locator(".jp-HTMLViewer iframe").locator("body")
    expect(body).to_contain_text("A comment for")
    save_screenshot(page, "student-feedback")
    return body.text_content()


def run_as_student(hub, student_id, *command):
    return hub.run(
        *command,
        account=f"descent-{student_id}",
        directory=HUB_DIRECTORY / "home" / f"descent-{student_id}",
    )


def get_namespace_path(hub, path):
    return "/" + str(path.relative_to(hub.root))


def test_students_receive_only_their_own_feedback(graded_lesson):
    for student_id, other in (
        (CORRECT_STUDENT, INCORRECT_STUDENT),
        (INCORRECT_STUDENT, CORRECT_STUDENT),
    ):
        assert f"A comment for {student_id}." in graded_lesson.feedback[student_id]
        assert other not in graded_lesson.feedback[student_id]
    assert VERDICTS[INCORRECT_STUDENT] in graded_lesson.feedback[INCORRECT_STUDENT]
    assert VERDICTS[INCORRECT_STUDENT] not in graded_lesson.feedback[CORRECT_STUDENT]


def test_gradebook_stores_scores_by_roster_id(graded_lesson):
    response = call_api(
        graded_lesson.pages["teacher"], "GET", f"formgrader/api/submissions/{LESSON}"
    )[1]
    assert {row["student"]: row["score"] for row in json.loads(response)} == TOTALS


def test_formgrader_is_restricted_to_instructors(graded_lesson):
    teacher, student = graded_lesson.pages["teacher"], graded_lesson.pages[CORRECT_STUDENT]
    menu_items = set(read_nbgrader_menu(student))
    assert {"Assignment List"} <= menu_items <= {"Assignment List", "Validate assignment"}
    for path in ("formgrader/api/assignments", "formgrader/manage_assignments"):
        assert call_api(teacher, "GET", path)[0] == 200
        assert call_api(student, "GET", path)[0] == 404
    assert call_api(student, "GET", "/user/teacher/api/contents")[0] == 403
    for page, group in ((teacher, "instructors"), (student, "students")):
        user = json.loads(call_api(page, "GET", "/hub/api/user")[1])
        assert (user["groups"], user["admin"]) == ([group], False)


def test_marking_page_is_restricted_to_instructors(graded_lesson):
    teacher, student = graded_lesson.pages["teacher"], graded_lesson.pages[CORRECT_STUDENT]
    marking_page = open_shortcut(teacher, "Mark by question")
    with marking_page.expect_navigation() as navigation:
        marking_page.locator(f"a[href*='{LESSON}']").click()
    assert navigation.value.status == 200
    save_screenshot(marking_page, "marking")
    assert call_api(student, "GET", "descent/mark/")[0] == 404
    student_page = student.context.new_page()
    assert student_page.goto(marking_page.url).status == 403
    student_page.close()
    marking_page.close()


def test_formgrader_links_open_the_directory_in_jupyterlab(graded_lesson):
    formgrader = Formgrader(graded_lesson.pages["teacher"])
    with formgrader.page.context.expect_page() as new_page:
        formgrader.find_row(LESSON).locator(".name a").click()
    expect(
        new_page.value.locator(".jp-DirListing-item", has_text=f"{LESSON}.ipynb")
    ).to_be_visible()
    new_page.value.close()
    formgrader.page.close()


def test_student_cannot_read_private_files(hub, graded_lesson):
    classmate = hub.get_path("home", f"descent-{CORRECT_STUDENT}", LESSON)
    files = [
        hub.get_path("course/source", LESSON, f"{LESSON}.ipynb"),
        hub.get_path("course/solutions", f"{LESSON}.ipynb"),
        hub.get_path("course/.descent/secret"),
        hub.get_path("course/gradebook.db"),
        hub.get_path("course/submitted", CORRECT_STUDENT, LESSON, f"{LESSON}.ipynb"),
        hub.get_path("course/feedback", CORRECT_STUDENT, LESSON, f"{LESSON}.html"),
        hub.get_path("hub/passwords.csv"),
        hub.get_path("hub/jupyterhub.sqlite"),
        classmate / f"{LESSON}.ipynb",
        next(classmate.glob("feedback/*/*.html")),
        next((hub.root / namespace.CHECKOUT.relative_to("/")).glob("notebooks/source/02-*")),
    ]
    for path in files:
        assert path.is_file()
        assert (
            "Permission denied"
            in run_as_student(hub, INCORRECT_STUDENT, "cat", get_namespace_path(hub, path)).stderr
        )
    for name in ("inbound", "feedback"):
        assert (
            "Permission denied"
            in run_as_student(hub, INCORRECT_STUDENT, "ls", EXCHANGE / name).stderr
        )
    released = EXCHANGE / "outbound" / LESSON / f"{LESSON}.ipynb"
    assert run_as_student(hub, INCORRECT_STUDENT, "cat", released).returncode == 0
    assert run_as_student(hub, INCORRECT_STUDENT, "touch", released).returncode == 1
    assert (
        run_as_student(
            hub, INCORRECT_STUDENT, "mv", EXCHANGE, EXCHANGE.with_name("moved")
        ).returncode
        == 1
    )


def test_kernels_run_as_student_and_use_ipc(hub, graded_lesson):
    for student_id in (CORRECT_STUDENT, INCORRECT_STUDENT):
        uid = run_as_student(hub, student_id, "id", "-u").stdout.strip()
        (connection_file,) = (hub.root / "run/descent" / uid).glob("kernel-*.json")
        assert connection_file.stat().st_uid == int(uid)
        assert json.loads(connection_file.read_bytes())["transport"] == "ipc"


def test_concurrent_submissions_are_collected_and_forged_one_is_rejected(hub, graded_lesson):
    (hub.root / "run/private/late.csv").write_text(
        "\n".join(["id", *CONCURRENT_STUDENTS]), encoding="utf-8"
    )
    hub.update("--roster=/run/private/late.csv")
    script = namespace.CHECKOUT / "tests/hub/submit_concurrently.py"
    submit_result = hub.run(
        sys.executable,
        "-B",
        script,
        HUB_DIRECTORY / "settings/students",
        LESSON,
        *CONCURRENT_STUDENTS,
    )
    assert submit_result.returncode == 0, submit_result.stderr
    settings = [
        f"JUPYTER_CONFIG_PATH={HUB_DIRECTORY}/settings/students",
        f"DESCENT_LOGIN={CORRECT_STUDENT}",
    ]
    forged = run_as_student(hub, INCORRECT_STUDENT, "env", *settings, "nbgrader", "submit", LESSON)
    assert "Submitted as" in forged.stderr

    output = hub.run_as_instructor("nbgrader", "collect", "--update", LESSON)
    assert f"it names {CORRECT_STUDENT} but is owned by descent-{INCORRECT_STUDENT}" in output
    submitted = hub.get_path("course/submitted")
    collected_notebook = submitted / CORRECT_STUDENT / LESSON / f"{LESSON}.ipynb"
    assert f"proof of {CORRECT_STUDENT}" in collected_notebook.read_text(encoding="utf-8")
    released = hub.get_path("course/release", LESSON, f"{LESSON}.ipynb").read_bytes()
    for student_id in CONCURRENT_STUDENTS:
        assert (submitted / student_id / LESSON / "mine.txt").read_text(
            encoding="utf-8"
        ) == student_id
        assert (submitted / student_id / LESSON / f"{LESSON}.ipynb").read_bytes() == released


def test_login_requires_own_password(running_hub, browser):
    passwords = running_hub.read_passwords()
    assert len(set(passwords.values())) == len(passwords)
    # `marker` has never logged in: a first login must not set the password.
    for login, password in (
        ("marker", passwords[INCORRECT_STUDENT]),
        ("marker", ""),
        ("root", "root"),
    ):
        page = log_in(browser, running_hub, login, password)
        expect(page.locator(".login_error")).to_contain_text("Invalid username or password")
        page.close()


def test_restart_applies_user_changes_and_preserves_grades(hub, graded_lesson, browser):
    old_passwords = hub.read_passwords()
    for page in graded_lesson.pages.values():
        page.close()
    hub.stop()
    hub.start("--remove-instructor=teacher", f"--new-password={INCORRECT_STUDENT}")
    new_passwords = hub.read_passwords()
    assert new_passwords[CORRECT_STUDENT] == old_passwords[CORRECT_STUDENT]
    for login, password, is_authorized in (
        ("teacher", old_passwords["teacher"], False),
        (INCORRECT_STUDENT, old_passwords[INCORRECT_STUDENT], False),
        (INCORRECT_STUDENT.upper(), new_passwords[INCORRECT_STUDENT], True),
    ):
        page = log_in(browser, hub, login, password)
        assert page.url.endswith("/hub/home") == is_authorized
        page.close()
    page = log_in(browser, hub, "marker", old_passwords["marker"])
    page.click("#start")
    expect(Formgrader(page).find_row(LESSON)).to_contain_text("released")
    response = call_api(page, "GET", f"formgrader/api/submission/{LESSON}/{CORRECT_STUDENT}")[1]
    assert json.loads(response)["score"] == TOTALS[CORRECT_STUDENT]
    assert "WRONG" not in hub.log_path.read_text(
        encoding="utf-8"
    )  # the failure label of `descent doctor`


@pytest.mark.parametrize(
    ("directory", "options", "expected_message"),
    [
        ("/srv/new", [], "needs an instructor"),
        ("/srv/new", ["--instructor=a b"], "cannot be a login"),
        ("/srv/new", ["--instructor=a", "--roster=/srv/none.csv"], "no file /srv/none.csv"),
        ("/run/private/hub", ["--instructor=a"], "Students cannot enter /run/private"),
        ("/srv/new", ["--instructor=a", "--id-column=id"], "need --roster"),
        ("/run", ["--instructor=a"], "contains unrelated files"),
    ],
)
def test_invalid_arguments_are_rejected_before_directories_are_created(
    hub, directory, options, expected_message
):
    result = hub.run(*hub.launch_command, directory, *options)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert not (hub.root / directory[1:] / "hub").exists()


def test_world_readable_checkout_is_rejected(hub):
    checkout = hub.root / "srv/checkout"
    (checkout / "notebooks/source").mkdir(parents=True)
    for directory in (checkout, checkout / "notebooks", checkout / "notebooks/source"):
        directory.chmod(0o755)
    hub.run("cp", "-r", namespace.CHECKOUT / "deploy", "/srv/checkout")
    hub.run(
        "cp", "-r", "--parents", "descent_grader/hub", "/srv/checkout", directory=namespace.CHECKOUT
    )
    result = hub.run("env", f"PYTHON={sys.executable}", "/srv/checkout/deploy/start", "/srv/new")
    assert result.returncode == 1
    assert "chmod 700 /srv/checkout" in result.stderr


def test_inaccessible_interpreter_is_rejected(hub):
    hub.run(sys.executable, "-m", "venv", "--without-pip", "--copies", "/run/private/venv")
    start = namespace.CHECKOUT / "deploy/start"
    result = hub.run("env", "PYTHON=/run/private/venv/bin/python", start, "/srv/new")
    assert result.returncode == 1
    assert "cannot run /run/private/venv/bin/python, because they cannot enter" in result.stderr


def test_outdated_environment_is_recreated_from_resolved_interpreter(hub):
    link, environment = "/run/private/python", "/srv/outdated/python"
    hub.run("ln", "-s", Path(sys.executable).resolve(), link)
    hub.run("install", "-D", "/dev/null", f"{environment}/installed")
    # An unusable NODE ends the script after it has created the environment.
    start_script = namespace.CHECKOUT / "deploy/start"
    result = hub.run("env", f"PYTHON={link}", "NODE=false", start_script, "/srv/outdated")
    assert f"Installing into {environment}" in result.stdout, result.stderr
    assert "must be Node.js 26 or newer" in result.stderr
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    result = hub.run(*as_nobody, f"{environment}/bin/python", "-c", "import sys; print(sys.prefix)")
    assert result.stdout.strip() == environment, result.stderr


def test_environment_of_running_hub_is_not_replaced(hub):
    for path in ("python/installed", "hub/lock"):
        hub.run("install", "-D", "/dev/null", f"/srv/locked/{path}")
    command = ["env", f"PYTHON={sys.executable}", namespace.CHECKOUT / "deploy/start"]
    result = hub.run("flock", "/srv/locked/hub/lock", *command, "/srv/locked")
    assert "Stop the Hub first" in result.stderr
    assert (hub.root / "srv/locked/python/installed").exists()
