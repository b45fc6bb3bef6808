"""`descent doctor`: diagnose an installation and suggest fixes, without modifying it."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy import pwd

import psutil
from jupyter_core.paths import jupyter_runtime_dir
from traitlets.config.loader import PyFileConfigLoader
from traitlets.utils.importstring import import_item
lazy from nbgrader.exchange.default import Exchange

from descent_grader import paths
from descent_grader.config.course import Course
from descent_grader.config.course_directory import PRIVATE_DIRECTORIES
from descent_grader.errors import UserError
from descent_grader.sandbox import Cell, Job, Outcome, open_runner
from descent_grader.submissions.storage import REPLACED_DIRECTORY

EXECUTE, WRITE, READ = 0o1, 0o2, 0o4
SANDBOX_CHECKS = {
    "import the standard library's extension modules": "import pyexpat, sqlite3, ssl, zlib",
    "use NumPy": "import numpy\nnumpy.linalg.eigvalsh(numpy.eye(2))",
    "import the course": "from course_lib import check, datasets, exercises, formulas, plots",
    "import ipywidgets": "import ipywidgets",
    "plot with Matplotlib": (
        "import matplotlib.pyplot as plt\n"
        "plt.plot([0, 1])\n"
        "plt.title('$x^2$')\n"
        "plt.savefig('figure.png')"
    ),
}
"""By the action that it tests, the source of a cell that must succeed in the sandbox."""


@dataclass(frozen=True)
class Diagnostic:
    message: str
    fix: str = ""


def diagnose_course() -> int:
    course = Course.open()
    checks: dict[str, Callable[[Course], Iterator[Diagnostic]]] = {
        "configuration": _check_configuration,
        "course folder": _check_permissions,
        "exchange": _check_exchange,
        "Formgrader": _check_formgrader,
        "confinement": _check_sandbox,
    }
    reported: set[Diagnostic] = set()
    for name, check in checks.items():
        try:
            diagnostics = list(check(course))
        except (UserError, OSError) as error:
            diagnostics = [Diagnostic(str(error))]
        if not diagnostics:
            print(f"ok     {name}")
        for diagnostic in diagnostics:
            message = (
                "not checked until the above is put right."
                if diagnostic in reported
                else diagnostic.message
            )
            print(
                f"WRONG  {name}: {message}"
                + (f"\n       Fix: {diagnostic.fix}" if diagnostic.fix else "")
            )
            reported.add(diagnostic)
    return 1 if reported else 0


def _check_configuration(course: Course) -> Iterator[Diagnostic]:
    if not course.secret_file.is_file():
        yield Diagnostic(f"{course.secret_file} is missing.", "`descent init .` makes a new one.")
    config_file = course.root / paths.CONFIG.name
    for path in (config_file, config_file.with_suffix(".json")):
        if not path.is_file():
            consequence = "so nbgrader can run student code unconfined"
            yield Diagnostic(f"{path} is missing, {consequence}.", "`descent init .` puts it back.")
    if not config_file.is_file():
        return
    config = course.load_nbgrader_config()
    default_config = PyFileConfigLoader(paths.CONFIG.name, str(paths.CONFIG.parent)).load_config()
    for section, settings in default_config.items():
        for name, expected in settings.items():
            if set(_find_course_class_names(expected)) - set(
                _find_course_class_names(config[section].get(name))
            ):
                yield Diagnostic(
                    f"{config_file.name} is outdated, or {section}.{name} was changed.",
                    f"add this line to its end: c.{section}.{name} = {expected!r}",
                )
    for name in sorted(set(_find_course_class_names(config))):
        try:
            import_item(name)
        except ImportError as error:
            fix = f"copy that setting from {paths.CONFIG}, or install Descent again."
            yield Diagnostic(
                f"{config_file.name} names {name}, which cannot be loaded: {error}.", fix
            )


def _find_course_class_names(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.startswith(
        tuple(f"{package}." for package in paths.get_package_names())
    ):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_course_class_names(item)


def _check_permissions(course: Course) -> Iterator[Diagnostic]:
    if sys.platform == "win32":  # Mode bits do not describe Windows ACLs.
        return
    fix = f"chmod 700 {_quote_path(course.root)}"
    names = (*PRIVATE_DIRECTORIES, REPLACED_DIRECTORY, "solutions", "gradebook.db")
    # Execute permission on a directory suffices, because its file names are predictable.
    exposed_names = [
        name
        for name in names
        if (path := course.root / name).exists()
        and _is_accessible_to_others(EXECUTE if path.is_dir() else READ, path)
    ]
    if exposed_names:
        yield Diagnostic(f"students with an account here can read {', '.join(exposed_names)}.", fix)
    for path in (course.root, course.root / paths.CONFIG.name):
        if path.exists() and _is_accessible_to_others(WRITE, path):
            yield Diagnostic(f"students with an account here can change {path}.", fix)


def _is_accessible_to_others(permission: int, path: Path) -> bool:
    path = path.resolve()
    return all(
        _grants_permission(EXECUTE, directory) for directory in path.parents
    ) and _grants_permission(permission, path)


def _grants_permission(permission: int, path: Path) -> bool:
    """Return True if `path` grants `permission` to others or to another user's primary group."""
    status = path.stat()
    if status.st_mode & permission:
        return True
    return bool(status.st_mode & permission << 3) and any(
        account.pw_gid == status.st_gid and account.pw_uid not in (0, status.st_uid)
        for account in pwd.getpwall()
    )


def _check_exchange(course: Course) -> Iterator[Diagnostic]:
    if sys.platform == "win32":  # nbgrader has no exchange there.
        return
    config = course.load_nbgrader_config()
    root = Path(config.Exchange.get("root", Exchange.root.default_value)).resolve()
    is_group_shared = config.CourseDirectory.get("groupshared", False)
    course_id = config.CourseDirectory.get("course_id", "")
    if not course_id:
        yield Diagnostic("the course has no id.", 'set c.CourseDirectory.course_id = "descent".')
        return
    if not root.is_dir():
        fix = f"install -d -m 1777 {_quote_path(root)}, or correct c.Exchange.root."
        yield Diagnostic(f"{root} is not a folder.", fix)
        return
    # Without a Hub, the exchange that `descent init` creates has a single user.
    if root.is_relative_to(course.root) and "JUPYTERHUB_USER" not in os.environ:
        return
    inaccessible_parents = [
        directory for directory in root.parents if not _grants_permission(EXECUTE, directory)
    ]
    if inaccessible_parents or root.is_relative_to(course.root):
        yield Diagnostic(
            f"students cannot reach {root}, as it lies in "
            f"{(inaccessible_parents or [course.root])[-1]}.",
            "make one elsewhere (install -d -m 1777 /srv/exchange), and set c.Exchange.root to it "
            "at the end of nbgrader_config.py and for every student.",
        )
    mode = root.stat().st_mode
    if not is_group_shared and mode & 0o777 != 0o777:
        yield Diagnostic(
            f"nbgrader needs everyone to write to {root}.", f"chmod 1777 {_quote_path(root)}"
        )
    elif mode & WRITE and not mode & 0o1000:
        yield Diagnostic(
            f"any student can replace the course in {root}.", f"chmod +t {_quote_path(root)}"
        )
    yield from _check_exchange_directories(root / course_id, is_group_shared)


def _check_exchange_directories(directory: Path, is_group_shared: bool) -> Iterator[Diagnostic]:
    for path, permissions, purpose in (
        (directory, "rx", "find the course"),
        (directory / "outbound", "rx", "fetch lessons but not change them"),
        (directory / "inbound", "wx", "hand in but not list each other's work"),
        (directory / "feedback", "x", "fetch their own feedback but not list the rest"),
    ):
        if not path.exists():  # nbgrader creates it at the first release
            continue
        status = path.stat()
        if not is_group_shared and status.st_uid != os.geteuid():
            fix = f"see who made it; then, as root, chown {os.geteuid()} {_quote_path(path)}"
            yield Diagnostic(f"{path} belongs to another account.", fix)
        if status.st_mode & 0o7 != sum(
            {"r": READ, "w": WRITE, "x": EXECUTE}[letter] for letter in permissions
        ):
            fix = f"chmod o={permissions} {_quote_path(path)}"
            yield Diagnostic(f"{path} has the wrong mode: students must {purpose}.", fix)


def _check_formgrader(course: Course) -> Iterator[Diagnostic]:
    """Check this account's running Jupyter servers whose `root_dir` contains the course."""
    config_file = course.root / paths.CONFIG.name
    for server_info_file in sorted(Path(jupyter_runtime_dir()).glob("jpserver-*.json")):
        try:
            server = json.loads(server_info_file.read_bytes())
            process = psutil.Process(server["pid"])
            start_time, directory, environment = (
                process.create_time(),
                process.cwd(),
                process.environ(),
            )
            # A killed server leaves its info file behind, and its PID may have been reused.
            is_stale = start_time > server_info_file.stat().st_mtime + 2
            if is_stale or not course.root.is_relative_to(Path(server["root_dir"]).resolve()):
                continue
        except psutil.Error, OSError, ValueError, KeyError:
            continue
        config_directories = [
            directory,
            *environment.get("JUPYTER_CONFIG_PATH", "").split(os.pathsep),
        ]
        server_description = f"the server at {server['url']}"
        if course.root not in [Path(directory, item).resolve() for item in config_directories]:
            yield Diagnostic(
                f"{server_description} was started in {directory}, so it has not loaded "
                f"the course's {config_file.name} and would run student code unconfined.",
                f"stop it, and start it again in {course.root}.",
            )
        elif (
            config_file.exists() and config_file.stat().st_mtime > server_info_file.stat().st_mtime
        ):
            yield Diagnostic(
                f"{server_description} has not loaded the latest {config_file.name}.",
                "restart that server.",
            )


def _check_sandbox(course: Course) -> Iterator[Diagnostic]:
    """Run `SANDBOX_CHECKS` as a submission would be run."""
    job = Job("doctor", tuple(map(Cell, SANDBOX_CHECKS.values())))
    try:
        with open_runner(worker_count=1, private_paths=[course.root]) as runner:
            (result,) = runner.run([job])
    except UserError as error:
        yield Diagnostic(str(error), 'see "What confinement needs" in docs/security.md.')
        return
    for action, step in zip(SANDBOX_CHECKS, result.steps, strict=True):
        if step.outcome != Outcome.OK:
            yield Diagnostic(
                f"student code cannot {action} in the sandbox, so a right answer could lose marks "
                f"({step.error_name or step.outcome}: {step.error_message}).",
                'see "What the sandbox can import" in docs/security.md.',
            )


def _quote_path(path: Path) -> str:
    return shlex.quote(str(path))
