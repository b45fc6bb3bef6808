"""`descent mark`."""

from urllib.parse import quote

from jupyter_server.serverapp import ServerApp
from traitlets.config import Config

from descent_grader.cli.browser import has_display
from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import load_nbgrader_settings
from descent_grader.errors import UserError
from descent_grader.server import marking


def open_marking_page(
    lesson: str, marker: str | None = None, port: int | None = None, no_browser: bool = False
) -> None:
    """Serve the marking page on localhost, behind Jupyter's token, until interrupted."""
    course = Course.open()
    name = course.resolve_lesson_name(lesson)
    if not load_nbgrader_settings(course.root).list_student_ids("autograded", name):
        raise UserError(f"Nothing of {name} is graded yet. Run `descent grade {name}` first.")
    options = {
        "root_dir": str(course.root),
        "default_url": f"/{marking.URL_PATH}{quote(name)}/",
        "jpserver_extensions": {marking.__name__: True},
        "tornado_settings": {"descent_marker": marker},
        "open_browser": not no_browser and has_display(),
        "allow_root": True,
        "answer_yes": True,
        "log_level": "WARN",
    }
    server = ServerApp.instance(
        config=Config({"ServerApp": options | ({"port": port} if port else {})})
    )
    server.initialize(argv=[], find_extensions=False)
    print(f"The marking page is {server.display_url.split()[0]}\nCtrl+C stops it.", flush=True)
    server.start()
