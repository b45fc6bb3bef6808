"""Find the files beside a notebook that may hold an answer, such as a scanned proof."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from descent_grader.paths import FORMULA_PAGE
from descent_grader.submissions.assignment import AssignmentSpec
from descent_grader.submissions.notebook_reader import IMAGE_TYPES_BY_SIGNATURE
from descent_grader.submissions.reader import (
    NBGRADER_METADATA_FILES,
    Submission,
    has_notebook_extension,
)

MAX_ATTACHMENTS = 50
COPY_PREFIX = "attachment-"
# A denylist, so that a document in an unforeseen format is not overlooked.
_NON_DOCUMENT_SUFFIXES = frozenset(
    {".py", ".pyc", ".csv", ".tsv", ".npy", ".npz", ".pkl", ".json", ".db", ".ini", ".log"}
)
_SUFFIXES_BY_SIGNATURE = {b"%PDF-": ".pdf"} | {
    signature: media_type.replace("image/", ".").replace("jpeg", "jpg")
    for signature, media_type in IMAGE_TYPES_BY_SIGNATURE.items()
}
_SAVED_FIGURE = re.compile(r"""\bsavefig\(\s*['"]([^'"\n]{1,200})['"]""")


def find_attachments(
    assignment: AssignmentSpec, submission: Submission, sources: Iterable[str]
) -> dict[str, bytes]:
    """Return the content by path; it is empty for a file that was too large to read.

    The course's own files, and figures that the cell `sources` save, are excluded.
    """
    candidates = dict.fromkeys(submission.rejected_files, b"") | dict(submission.files)
    names = [
        name
        for name in sorted(candidates.keys() - {*NBGRADER_METADATA_FILES})
        if PurePosixPath(name).suffix.lower() not in _NON_DOCUMENT_SUFFIXES
        and not has_notebook_extension(name)
        and (candidates[name] or name in submission.rejected_files)
    ]
    if not names:
        return {}
    saved_figures = [name for source in sources for name in _SAVED_FIGURE.findall(source)]
    ignored_names = {PurePosixPath(name).name for name in (FORMULA_PAGE, *saved_figures)}
    released_contents = set(assignment.files.values())
    names = [
        name
        for name in names
        if PurePosixPath(name).name not in ignored_names
        and candidates[name] not in released_contents - {b""}
    ]
    return {name: candidates[name] for name in names[:MAX_ATTACHMENTS]}


def hash_attachments(attachments: Mapping[str, bytes]) -> str:
    """Return a digest of the contents, whatever their names; empty if there are none."""
    digests = (hashlib.sha256(content).hexdigest() for content in attachments.values())
    return "".join(sorted(digests))


def assign_copy_names(attachments: Mapping[str, bytes]) -> dict[str, str]:
    """Return each file's name in the autograded directory; empty if it is unsafe to serve."""
    return {
        name: next(
            (
                f"{COPY_PREFIX}{index}{suffix}"
                for signature, suffix in _SUFFIXES_BY_SIGNATURE.items()
                if content.startswith(signature)
            ),
            "",
        )
        for index, (name, content) in enumerate(attachments.items(), start=1)
    }
