"""Time the marking page in Chromium: from Enter, which saves, to the next answer's frame."""

import argparse
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import sync_playwright

from descent_grader.config.course import Course
from descent_grader.simulation.generator import simulate_class

LESSON, QUESTION = "02-normal-equations", "definite-hessian-answer"
DESCENT = Path(sys.executable).with_name("descent")
MARK_ONE_ANSWER = """async () => {
  const workspace = document.querySelector("#workspace");
  const press = (key, code) => workspace.dispatchEvent(
    new KeyboardEvent("keydown", { key, code, bubbles: true }));
  const previousTask = workspace.dataset.task;
  press("1", "Digit1");
  const start = performance.now();
  press("Enter", "Enter");
  do await new Promise(requestAnimationFrame); while (workspace.ariaBusy === "true");
  await new Promise((resolve) => setTimeout(resolve));
  if (workspace.dataset.task === previousTask) throw new Error("the save failed");
  return performance.now() - start;
}"""


def create_graded_course(directory: Path, student_count: int) -> None:
    subprocess.run([DESCENT, "init", directory], check=True, capture_output=True)
    simulate_class(Course.open(directory), LESSON, student_count)
    subprocess.run([DESCENT, "grade", LESSON], cwd=directory, check=True, capture_output=True)


def time_saves(directory: Path, save_count: int) -> tuple[list[float], float]:
    """Return the wall time of each save, and the server's mean CPU time, in milliseconds."""
    command = [DESCENT, "mark", LESSON, "--no-browser"]
    with (
        subprocess.Popen(
            command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"{server.stdout.readline().split()[-1]}&question={QUESTION}")
            page.wait_for_selector("#answer", timeout=120_000)
            start = sum(psutil.Process(server.pid).cpu_times()[:2])
            times = [page.evaluate(MARK_ONE_ANSWER) for _ in range(save_count)]
            cpu_seconds = sum(psutil.Process(server.pid).cpu_times()[:2]) - start
        finally:
            server.terminate()
    return times, 1000 * cpu_seconds / save_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    student_count = parser.parse_args().students
    with TemporaryDirectory() as name:
        create_graded_course(Path(name), student_count)
        times, cpu_time = time_saves(Path(name), student_count // 5)
    print("| Students | Median, ms | 95th percentile, ms | Server CPU, ms |\n|" + " ---: |" * 4)
    print(
        f"| {student_count} | {statistics.median(times):.0f} | "
        f"{statistics.quantiles(times, n=20)[-1]:.0f} | {cpu_time:.0f} |"
    )


if __name__ == "__main__":
    main()
