"""End-to-end tests of `descent learn` in JupyterLab."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect

from descent_grader.authoring.notebook_generation import KERNELSPEC, SETUP_TEMPLATE

LESSON = "02-normal-equations"
TIMEOUT_MS = 120_000
# Disabling windowing there keeps off-screen cells in the DOM.
TRACKER_SETTINGS_FILE = "@jupyterlab/notebook-extension/tracker.jupyterlab-settings"


@contextmanager
def launch_learn(browser, directory, *options):
    settings = directory / "settings" / TRACKER_SETTINGS_FILE
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')
    environment = os.environ | {"JUPYTERLAB_SETTINGS_DIR": str(directory / "settings")}
    command = [
        sys.executable,
        "-m",
        "descent_grader.cli.main",
        "learn",
        directory / "work",
        "--no-browser",
    ]
    log_path = directory / "log"
    with log_path.open("w") as file:
        server = subprocess.Popen([*command, *options], stdout=file, stderr=file, env=environment)
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    page.set_default_timeout(TIMEOUT_MS)
    expect.set_options(timeout=TIMEOUT_MS)
    try:
        for _ in range(TIMEOUT_MS // 200):
            url_match = re.search(r"http://127\.0\.0\.1:\d+/\S+token=\w+", log_path.read_text())
            if url_match or server.poll() is not None:
                break
            page.wait_for_timeout(200)
        assert url_match, log_path.read_text()
        page.goto(url_match[0])
        yield page
    finally:
        page.close()
        server.terminate()
        server.wait()


def test_check_diagnoses_mistake_and_scores_right_answer(browser, tmp_path):
    with launch_learn(browser, tmp_path) as page:
        page.locator(f'.jp-Notebook a[href*="{LESSON}"]').click()
        expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text(LESSON)
        cells = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-CodeCell")

        def find_cell(text):
            return cells.filter(has=page.locator(".cm-content", has_text=text))

        def run_cell(text, source=None):
            find_cell(text).locator(".cm-content").click()
            if source:
                page.keyboard.press("Control+a")
                page.keyboard.insert_text(source)
            page.keyboard.press("Control+Enter")

        header, check = "def ls_gradient(A, y, theta):", 'check("ls-gradient")'
        # JupyterLab drops a key press that comes before the kernel has connected.
        setup = SETUP_TEMPLATE.format(lesson=LESSON, lang="en").replace('id=""', 'id="sim001"')
        for _ in range(TIMEOUT_MS // 2000):
            output = find_cell("course_lib.start").inner_text()
            if "those of sim001" in output:
                break
            if "[*]" not in output:
                run_cell("course_lib.start", setup)
            page.wait_for_timeout(2000)
        for body, expected_message in [
            ("A.T @ (A @ theta - y)", "number of rows"),
            ("(A @ theta - y) @ A / len(y)", "Right."),
        ]:
            run_cell(header, f"{header}\n    return {body}")
            run_cell(check)
            expect(find_cell(check).locator(".alert")).to_contain_text(expected_message)
        run_cell("course_lib.summary()")
        expect(find_cell("course_lib.summary()")).to_contain_text(re.compile("You have [1-9]"))
    # JupyterLab restores no widget of an untrusted notebook after a reload.
    assert "is not trusted" not in (tmp_path / "log").read_text()


def test_chinese_edition_sets_jupyterlab_locale(browser, tmp_path):
    with launch_learn(browser, tmp_path, "--lang", "zh") as page:
        expect(page.locator("#jp-MainMenu")).to_contain_text("文件")
        expect(page.locator(".jp-Notebook")).to_contain_text("学习方法")


FIGURE_CELL = """\
import course_lib
course_lib.plots.lesson04.directions()"""
CHECK_CELL = """\
terms = " + ".join(f"(1 - eta mu)^{k}" for k in range(1, 9))
course_lib.check("gap-factor", f"1/({terms})")"""
CONTRAST_SCRIPT = """alert => {
    const style = getComputedStyle;
    const toGrey = colour => colour.match(/[\\d.]+/g).slice(0, 3).reduce((a, b) => +a + +b) / 3;
    return Math.min(...[...alert.querySelectorAll("p, code, mjx-container")].map(element => {
        let parent = element;
        while (style(parent).backgroundColor.endsWith(" 0)")) parent = parent.parentElement;
        return Math.abs(toGrey(style(element).color) - toGrey(style(parent).backgroundColor));
    }));
}"""


def test_page_stays_usable_after_reload_in_a_narrow_dark_window(browser, tmp_path):
    (tmp_path / "work").mkdir()
    cells = [nbformat.v4.new_code_cell(source) for source in (FIGURE_CELL, CHECK_CELL)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC})
    nbformat.write(notebook, tmp_path / "work/start.ipynb")
    theme = tmp_path / "settings/@jupyterlab/apputils-extension/themes.jupyterlab-settings"
    theme.parent.mkdir(parents=True)
    theme.write_text('{"theme": "JupyterLab Dark"}')
    with launch_learn(browser, tmp_path) as page:
        page.set_viewport_size({"width": 700, "height": 1100})
        expect(page.locator('.jp-Notebook-ExecutionIndicator[data-status="idle"]')).to_be_attached()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu-itemLabel").get_by_text("Run All Cells", exact=True).click()
        alert = page.locator(".jp-OutputArea .alert")
        expect(alert.locator("mjx-container").first).to_be_visible()
        with page.expect_response(
            lambda response: response.request.method == "PUT" and "/contents/" in response.url
        ):
            page.keyboard.press("Control+s")
        page.reload()

        image = page.locator(".jp-CodeCell").first.locator("img:visible")
        expect(page.locator(".noUi-handle")).to_be_visible()
        expect(image).to_have_count(1)
        before = image.get_attribute("src")
        page.locator(".noUi-handle").press("ArrowRight")
        expect(image).not_to_have_attribute("src", before)
        expect(alert.locator("mjx-container").first).to_be_visible()
        page.screenshot(path=tmp_path / "page.png")
        assert image.bounding_box()["width"] >= 0.75 * 840
        assert alert.evaluate(CONTRAST_SCRIPT) > 128
        assert alert.evaluate(
            "e => e.scrollWidth <= e.clientWidth || getComputedStyle(e).overflowX == 'auto'"
        )
