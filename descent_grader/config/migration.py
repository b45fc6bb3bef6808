"""Upgrade a course directory from format 1 to format 2.

Format 1 named the nbgrader plugins by the modules that defined them. Format 2 names only
`descent_grader.plugins`. Files are edited as bytes, so that everything else in them is preserved.
"""

import codecs
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from descent_grader.errors import UserError
from descent_grader.filesystem import write_atomically

PLUGIN_MODULE = b"descent_grader.plugins."

PLUGIN_NAMES = {
    b"course_lib.grading.guard.refuse_broken_config": b"reject_invalid_config",
    b"course_lib.grading.plugin.DescentGrader": b"DescentGrader",
    b"course_lib.grading.plugin.Refuse": b"UnsandboxedExecutionGuard",
    b"course_lib.teaching.collecting.SafeCollect": b"SafeCollect",
    b"course_lib.teaching.deadlines.LatePolicy": b"LatePolicy",
    b"course_lib.teaching.export.SafeExport": b"SafeExport",
    b"course_lib.teaching.feedback.FeedbackExporter": b"FeedbackExporter",
    b"course_lib.teaching.generating.ClearOutput": b"ClearOutput",
    b"course_lib.teaching.generating.ClearSolutions": b"ClearSolutions",
    b"course_lib.teaching.generating.ReleaseKeeper": b"ReleaseRollbackExporter",
    b"course_lib.teaching.generating.SaveCells": b"SaveCells",
    b"course_lib.teaching.pages.formgrader.Offline": b"OfflineMathPreprocessor",
}
_OLD_PLUGIN_PATH = re.compile(rb"(?<![\w.])(%b)\b" % b"|".join(map(re.escape, PLUGIN_NAMES)))
_FORMAT_ASSIGNMENT = re.compile(rb"""^([ \t]*["']?format["']?[ \t]*=[ \t]*)[^\s#]+""", re.MULTILINE)


def migrate_course(settings_path: Path, has_format_key: bool) -> None:
    """Migrate the course whose valid format 1 `descent.toml` is at `settings_path`.

    Each step is atomic and idempotent, and the version is written last, so the next call completes
    an interrupted migration.
    """
    root = settings_path.parent
    migrate_nbgrader_config(root)
    _rewrite_file(settings_path, lambda content: _set_format_version(content, has_format_key))
    print(f"descent: upgraded {root} to course format 2.", file=sys.stderr)


def migrate_nbgrader_config(root: Path) -> None:
    """Replace the format 1 plugin paths in the nbgrader configuration files in `root`."""
    for path in (root / "nbgrader_config.py", root / "nbgrader_config.json"):
        if path.is_file():
            _rewrite_file(path, _replace_plugin_paths)


def _replace_plugin_paths(content: bytes) -> bytes:
    return _OLD_PLUGIN_PATH.sub(lambda match: PLUGIN_MODULE + PLUGIN_NAMES[match[0]], content)


def _set_format_version(content: bytes, has_format_key: bool) -> bytes:
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    body = content.removeprefix(bom)
    if has_format_key:
        # Top-level keys precede all tables, so the first match is not an exercise id in [points].
        return bom + _FORMAT_ASSIGNMENT.sub(rb"\g<1>2", body, count=1)
    return bom + b"format = 2" + (b"\r\n" if b"\r\n" in body else b"\n") + body


def _rewrite_file(path: Path, transform: Callable[[bytes], bytes]) -> None:
    """Apply `transform` to the file, or to a link's target, preserving its mode and owner."""
    target = path.resolve()
    try:
        status, content = target.stat(), target.read_bytes()
        if (new_content := transform(content)) == content:
            return
        write_atomically(target, new_content)
        if hasattr(os, "chown"):
            # Only root can restore the owner; a member of the group can restore the group.
            for uid, gid in ((-1, status.st_gid), (status.st_uid, -1)):
                with suppress(PermissionError):
                    os.chown(target, uid, gid)
    except OSError as error:
        raise UserError(
            f"{path} cannot be upgraded to course format 2: {error.strerror}. Run `descent doctor` "
            f"in {path.parent} with write access to it; the upgrade resumes where it stopped."
        ) from None
