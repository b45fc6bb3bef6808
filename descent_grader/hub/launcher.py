"""Prepare the Hub directory, then exec JupyterHub. `deploy/start` installs and runs this module."""

import argparse
import fcntl
import ipaddress
import json
import os
import pwd
import shutil
import socket
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from course_lib.language import LANGUAGES
from descent_grader.errors import UserError
from descent_grader.hub.accounts import (
    COURSE_ACCOUNT,
    PATH,
    PORTABLE_NAME,
    ensure_account,
    ensure_directory,
    run_as_account,
    switch_effective_user,
)
from descent_grader.hub.cgroups import Cgroup
from descent_grader.hub.hub_options import HubOptions, parse_domain_url
from descent_grader.hub.layout import INSTRUCTORS, STUDENTS, Layout, find_location_error
from descent_grader.hub.logins import LoginRegistry
from descent_grader.hub.server_settings import (
    create_default_workspace,
    write_exchange_config,
    write_server_settings,
)
from descent_grader.hub.users import User, get_login_error, read_users, write_users
from descent_grader.paths import SOLUTIONS_DIRECTORY

REVOCATION_TIMEOUT = 60


def main() -> None:
    options = _build_parser().parse_args()
    if os.geteuid():
        raise UserError("Run this as root: it creates an account for each student.")
    layout = Layout(options.directory.resolve())
    if location_error := find_location_error(layout.root, options.checkout):
        raise UserError(location_error)
    users = _apply_user_options(read_users(layout), options)
    os.umask(0o022)
    layout.root.mkdir(parents=True, exist_ok=True)
    ensure_directory(layout.hub, 0o700)
    is_running = not _acquire_lock(layout)
    hub_options = _update_hub_options(layout, options, is_running)
    owner = _prepare_course(layout, options)
    users = _enroll_students(layout, owner, users, options.checkout)
    _save_users(layout, users)
    _write_systemd_unit(layout, options.checkout)
    if is_running:
        _wait_for_revocation(layout)
        print("The Hub is already running, and has these changes now.")
        return
    diagnosis = run_as_account(owner, layout.course, "descent", "doctor")
    if diagnosis.returncode:  # Start anyway: instructors need the Hub to repair the course.
        print(diagnosis.stdout + diagnosis.stderr, end="")
    _exec_jupyterhub(layout, hub_options)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="deploy/start", description="Start the course's Hub.")
    add_argument = parser.add_argument
    repeatable: dict[str, Any] = {"action": "append", "default": [], "metavar": "LOGIN"}
    add_argument(
        "directory", type=Path, help="contains all of the Hub's data, such as /srv/descent"
    )
    add_argument("--checkout", type=Path, required=True, help=argparse.SUPPRESS)
    add_argument("--instructor", **repeatable, help="add an instructor")
    add_argument("--remove-instructor", **repeatable)
    add_argument("--new-password", **repeatable, help="replace someone's password")
    add_argument(
        "--roster", type=Path, metavar="FILE", help="add students, as `descent roster` does"
    )
    add_argument("--id-column", help="of the roster, where there is a doubt")
    add_argument("--encoding", help="of the roster, where there is a doubt")
    add_argument("--lang", choices=LANGUAGES, help="of a new course; default: en")
    add_argument("--timezone", help="of a new course; default: this machine's")
    add_argument = parser.add_argument_group("stored for later starts").add_argument
    add_argument("--ip", type=_parse_ip_address, help=f"default: {HubOptions.ip}")
    add_argument("--port", type=int, help=f"default: {HubOptions.port}")
    add_argument(
        "--domain",
        type=parse_domain_url,
        metavar="URL",
        help="give each user a subdomain of this public address, such as https://hub.example.edu",
    )
    add_argument(
        "--memory-limit",
        type=float,
        metavar="GB",
        help=f"for each student; 0 for none; default: {HubOptions.memory_limit}",
    )
    add_argument(
        "--process-limit",
        type=int,
        metavar="COUNT",
        help=f"for each student, with threads; 0 for none; default: {HubOptions.process_limit}",
    )
    return parser


def _apply_user_options(users: dict[str, User], options: argparse.Namespace) -> dict[str, User]:
    if options.roster and not options.roster.is_file():
        raise UserError(f"There is no file {options.roster}.")
    if not options.roster and (options.id_column or options.encoding):
        raise UserError("--id-column and --encoding need --roster FILE.")
    for login in options.instructor:
        if login_error := get_login_error(login):
            raise UserError(f"{login!r} cannot be a login: it {login_error}.")
        existing = users.get(login.lower())
        # Reset the password: a student with the same login may know the current one.
        if not existing or existing.group != INSTRUCTORS:
            users[login.lower()] = User(login, INSTRUCTORS)
    for login in options.remove_instructor:
        if users.pop(login.lower(), User(login, STUDENTS)).group != INSTRUCTORS:
            raise UserError(f"{login} is not an instructor.")
    for login in options.new_password:
        if login.lower() not in users:
            raise UserError(f"No user has the login {login}.")
        users[login.lower()] = replace(users[login.lower()], password_hash="")
    if not any(user.group == INSTRUCTORS for user in users.values()):
        raise UserError("The course needs an instructor: add --instructor LOGIN.")
    return users


def _acquire_lock(layout: Layout) -> bool:
    descriptor = os.open(layout.lock_file, os.O_CREAT | os.O_RDWR, 0o600)
    os.set_inheritable(descriptor, True)  # JupyterHub holds the lock until it exits
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _parse_ip_address(text: str) -> str:
    return str(ipaddress.ip_address(text))


def _update_hub_options(
    layout: Layout, options: argparse.Namespace, is_running: bool
) -> HubOptions:
    """Store the options that were given. Unless `is_running`, verify that the Hub can start."""
    stored_options = HubOptions.load(layout)
    hub_options = stored_options.with_overrides(vars(options))
    if is_running and hub_options != stored_options:
        raise UserError("Stop the Hub before you change its address or its limits.")
    if not is_running:
        # Processes that survived the previous Hub may hold its port or a user's files.
        Cgroup(hub_options.cgroup_name).remove()
        _check_address(hub_options)
        if hub_options.has_limits:
            Cgroup(hub_options.cgroup_name).verify_support()
        hub_options.save(layout)
    return hub_options


def _check_address(options: HubOptions) -> None:
    ip, port = ipaddress.ip_address(options.ip), options.port
    family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
    try:
        socket.create_server((str(ip), port), family=family).close()
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {ip}, port {port}: {error}. See --ip, --port.") from None
    if not ip.is_loopback:
        print(f"The Hub speaks plain HTTP on {ip}. Let only an HTTPS proxy reach it.")
    if not options.domain:
        print("All users share one origin. Before a real class, set --domain: docs/jupyterhub.md.")


def _prepare_course(layout: Layout, options: argparse.Namespace) -> pwd.struct_passwd:
    ensure_directory(layout.homes, 0o711)
    owner = ensure_account(layout, COURSE_ACCOUNT)
    ensure_directory(layout.course, 0o700, owner)
    # nbgrader requires a world-writable exchange. The sticky bit protects the course's entry.
    ensure_directory(layout.exchange, 0o1777)
    write_exchange_config(layout, owner)
    init_options = _format_options(options, "lang", "timezone")
    if init_options or not read_users(layout):
        print(f"Preparing the course in {layout.course} ...", flush=True)
        _run_descent(layout, owner, "init", ".", *init_options)
    if options.roster:
        with TemporaryDirectory() as temporary_directory:
            copy = shutil.copyfile(options.roster, Path(temporary_directory, options.roster.name))
            os.chown(temporary_directory, owner.pw_uid, owner.pw_gid)
            roster_options = _format_options(options, "id_column", "encoding")
            print(_run_descent(layout, owner, "roster", str(copy), *roster_options), end="")
    return owner


def _format_options(options: argparse.Namespace, *names: str) -> list[str]:
    values = {name.replace("_", "-"): vars(options)[name] for name in names}
    return [f"--{name}={value}" for name, value in values.items() if value]


def _run_descent(layout: Layout, owner: pwd.struct_passwd, *arguments: str) -> str:
    result = run_as_account(owner, layout.course, "descent", *arguments)
    if result.returncode:
        raise UserError(result.stderr.strip().removeprefix("descent: "))
    print(result.stderr, end="")  # such as the report of a migration
    return result.stdout


def _enroll_students(
    layout: Layout, owner: pwd.struct_passwd, existing: dict[str, User], checkout: Path
) -> dict[str, User]:
    """Return the instructors in `existing` and the students in the gradebook, by login.

    Reading the course migrates it, so this must run before any server starts.
    """
    result = run_as_account(
        owner, layout.course, sys.executable, "-P", "-m", "descent_grader.hub.course_info"
    )
    if result.returncode:
        if not read_users(layout):
            raise UserError(result.stderr.strip())
        print(f"The student list is unchanged. {result.stderr.strip()}")
        return existing
    *messages, course_json = result.stdout.splitlines()
    for message in (*messages, *result.stderr.splitlines()):  # such as the report of a migration
        print(message)
    course = json.loads(course_json)
    _create_exchange(layout, owner, course["id"])
    _copy_solutions(layout, owner, course["lang"], checkout)
    write_server_settings(layout, course["id"], course["lang"])
    users = {name: user for name, user in existing.items() if user.group == INSTRUCTORS}
    existing_by_id = {user.id: user for user in existing.values()}
    for student_id in sorted(
        course["students"], key=lambda student_id: student_id not in existing_by_id
    ):
        if student_id in course["withdrawn"] and student_id not in existing_by_id:
            continue
        if login_error := get_login_error(student_id):
            print(f"The student {student_id!r} has no login: the id {login_error}.")
        elif conflicting_user := users.get(student_id.lower()):
            print(
                f"The student {student_id} has no login: it is that of "
                f"{conflicting_user.id}, in {conflicting_user.group}."
            )
        else:
            users[student_id.lower()] = existing_by_id.get(student_id, User(student_id, STUDENTS))
    return users


def _create_exchange(layout: Layout, owner: pwd.struct_passwd, course_id: str) -> None:
    """Create `exchange/<course_id>` before a student can create an entry with that name."""
    directory = layout.exchange / course_id
    if not PORTABLE_NAME.fullmatch(course_id):
        raise UserError(f"The course_id {course_id!r} in nbgrader_config.py is not a valid name.")
    if os.path.lexists(directory) and directory.lstat().st_uid != owner.pw_uid:
        raise UserError(
            f"{directory} belongs to another account than {owner.pw_name}. Move it away."
        )
    with switch_effective_user(owner):
        # inbound and feedback are not listable, and their entries have random names.
        for name, mode in (
            (".", 0o755),
            ("outbound", 0o755),
            ("inbound", 0o3733),
            ("feedback", 0o711),
        ):
            (directory / name).mkdir(mode=0o700, exist_ok=True)
            (directory / name).chmod(mode)


def _copy_solutions(layout: Layout, owner: pwd.struct_passwd, lang: str, checkout: Path) -> None:
    """Copy the worked solutions from `checkout` for instructors; the wheel has none."""
    source_paths = (checkout / "notebooks" / "solutions").glob("*/*.ipynb")
    notebooks = {path.name: path.read_bytes() for path in source_paths if path.parent.name == lang}
    directory = layout.course / SOLUTIONS_DIRECTORY
    with switch_effective_user(owner):
        directory.mkdir(mode=0o700, exist_ok=True)
        for name, content in notebooks.items():
            if not (directory / name).exists():
                (directory / name).write_bytes(content)


def _save_users(layout: Layout, users: dict[str, User]) -> None:
    for user in users.values():
        create_default_workspace(layout, user, ensure_account(layout, user.account))
    issued_count = write_users(layout, users.values())
    student_count = sum(user.group == STUDENTS for user in users.values())
    print(f"Instructors: {len(users) - student_count}. Students: {student_count}.")
    if issued_count:
        print(
            f"New passwords: {issued_count}. "
            f"Distribute {layout.hub / 'passwords.csv'}, then delete it."
        )


def _wait_for_revocation(layout: Layout) -> None:
    """Return when the running Hub has ended the sessions of changed and removed logins."""
    deadline = time.monotonic() + REVOCATION_TIMEOUT
    while LoginRegistry(layout).find_changed_logins():
        if time.monotonic() > deadline:
            raise UserError("The changes are saved, but the Hub has not applied them. Restart it.")
        time.sleep(0.1)


def _write_systemd_unit(layout: Layout, checkout: Path) -> None:
    template = Path(__file__).with_name("descent-hub.service")
    paths = {"python": sys.executable, "checkout": checkout, "directory": layout.root}
    # systemd reads C-style quoting, and expands % and $.
    arguments = {
        name: json.dumps(str(path), ensure_ascii=False).replace("%", "%%").replace("$", "$$")
        for name, path in paths.items()
    }
    unit = template.read_text(encoding="utf-8").format(**arguments)
    (layout.hub / template.name).write_text(unit, encoding="utf-8")


def _exec_jupyterhub(layout: Layout, options: HubOptions) -> None:
    print(f"Starting the Hub at {options.domain or options.bind_url}. Ctrl-C stops it.", flush=True)
    os.chdir(layout.hub)
    # The proxy never outlives the Hub, and JupyterHub would kill whichever process has its pid now.
    Path("jupyterhub-proxy.pid").unlink(missing_ok=True)
    os.environ.update(PATH=PATH, DESCENT_HUB_DIRECTORY=str(layout.root))
    config = Path(__file__).with_name("jupyterhub_config.py")
    command = [sys.executable, "-Pm", "descent_grader.hub.application", "--config", str(config)]
    os.execv(sys.executable, command)


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(f"deploy/start: {error}")
