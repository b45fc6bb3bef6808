"""Parse a notebook file into plain cells. Of the outputs, only verdicts are kept."""

import base64
import binascii
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from descent_grader.reasons import Reason, create_reason
from descent_grader.submissions.saved_verdicts import (
    SavedVerdict,
    has_passed_silently,
    parse_saved_verdicts,
)

MAX_CELLS = 2000
MAX_IMAGES = 50
_IMAGE_LINK = re.compile(
    r"\]\((?:attachment:([^)\n]{1,300})|data:image/\w{1,9};base64,([A-Za-z0-9+/=]++))\)"
)
IMAGE_TYPES_BY_SIGNATURE = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
}


class InvalidSubmissionError(Exception):
    """The submission cannot be graded. The `reason` of a parse error lacks its `file` parameter."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class NotebookCell:
    is_code: bool
    source: str
    labels: tuple[str, ...] = ()
    """Identifiers from the cell's metadata and id, most reliable first."""
    images: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Attachments of a Markdown cell: (media type, base64 data) by name."""
    saved_verdicts: tuple[SavedVerdict, ...] = ()
    has_passed: bool = False


@dataclass(frozen=True)
class ParsedNotebook:
    cells: tuple[NotebookCell, ...]
    lesson: str
    language: str


def parse_notebook(content: bytes) -> ParsedNotebook:
    if not content or content.isspace():
        raise InvalidSubmissionError(create_reason("file-empty"))
    try:
        # Given bytes, `json` detects UTF-8, UTF-16 and UTF-32, with or without a byte order mark.
        data = json.loads(content, strict=False)
    except UnicodeDecodeError:
        raise InvalidSubmissionError(create_reason("file-not-utf8")) from None
    except ValueError, RecursionError:
        has_cells = '"cells"' in decode_prefix(content)
        raise InvalidSubmissionError(
            create_reason("file-truncated" if has_cells else "file-not-notebook")
        ) from None
    data = _as_dict(data)
    nodes, worksheets = data.get("cells"), data.get("worksheets")
    if nodes is None and isinstance(worksheets, list) and worksheets:
        nodes = _as_dict(worksheets[0]).get("cells")  # nbformat 3
    if not isinstance(nodes, list):
        raise InvalidSubmissionError(create_reason("file-unknown-format"))
    if len(nodes) > MAX_CELLS:
        raise InvalidSubmissionError(create_reason("too-many-cells", limit=MAX_CELLS))
    metadata = _as_dict(_as_dict(data.get("metadata")).get("descent"))
    return ParsedNotebook(
        tuple(_parse_cell_node(_as_dict(node)) for node in nodes),
        _coerce_text(metadata.get("lesson")),
        _coerce_text(metadata.get("lang")),
    )


def decode_prefix(content: bytes) -> str:
    """Decode the first 10,000 bytes of `content` with the encoding that `json.loads` would use."""
    return content[:10_000].decode(json.detect_encoding(content), errors="replace")


def get_cell_labels(node: Mapping[str, Any]) -> tuple[str, ...]:
    metadata = _as_dict(node.get("metadata"))
    descent_metadata = _as_dict(metadata.get("descent"))
    exercise = _coerce_text(descent_metadata.get("exercise"))
    role = exercise and _coerce_text(descent_metadata.get("role"))
    labels = (
        _coerce_text(_as_dict(metadata.get("nbgrader")).get("grade_id")),
        exercise and (exercise if role == "test" else f"{exercise}-{role}"),
        _coerce_text(node.get("id")),
        _coerce_text(metadata.get("id")),  # Colab stores the cell id here
    )
    return tuple(filter(None, labels))


def get_cell_source(node: Mapping[str, Any]) -> str:
    text = _coerce_text(node.get("source") or node.get("input"))  # "input" is nbformat 3
    if node.get("cell_type") == "heading" and (level := node.get("level", 0)) in range(1, 7):
        text = f"{'#' * int(level)} {text}"
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def normalize_image_names(cell: NotebookCell) -> NotebookCell:
    """Rename each image that `cell.source` references to a hash of its content.

    Editors name every pasted image `image.png`, or inline it as a data URL.
    """
    if cell.is_code and not cell.images:
        return cell
    referenced_images: dict[str, tuple[str, str]] = {}

    def rename_link(link: re.Match[str]) -> str:
        attachment = cell.images.get(link[1]) or cell.images.get(unquote(link[1] or ""))
        if not (image := attachment or decode_image({"": link[2]})):
            return link[0]
        name = f"picture-{hashlib.sha256(image[1].encode()).hexdigest()[:16]}"
        referenced_images[name] = image
        return f"](attachment:{name})"

    source = cell.source if cell.is_code else _IMAGE_LINK.sub(rename_link, cell.source, MAX_IMAGES)
    return replace(cell, source=source, images=referenced_images)


def _parse_cell_node(node: Mapping[str, Any]) -> NotebookCell:
    images = {
        _coerce_text(name): image
        for name, bundle in _as_dict(node.get("attachments")).items()
        if (image := decode_image(bundle))
    }
    cell_type, outputs = node.get("cell_type"), node.get("outputs")
    is_code = cell_type == "code" or (cell_type not in ("markdown", "raw") and outputs is not None)
    source = get_cell_source(node)
    saved_verdicts = tuple(parse_saved_verdicts(source, outputs)) if outputs else ()
    return NotebookCell(
        is_code, source, get_cell_labels(node), images, saved_verdicts, has_passed_silently(node)
    )


def decode_image(bundle: object) -> tuple[str, str] | None:
    """Return (media type, base64 data) of a raster image. SVG is excluded: it can run scripts."""
    for text in bundle.values() if isinstance(bundle, dict) else ():
        try:
            data = base64.b64decode(_coerce_text(text))
        except binascii.Error, ValueError:
            continue
        for signature, media_type in IMAGE_TYPES_BY_SIGNATURE.items():
            if data.startswith(signature):
                return media_type, base64.b64encode(data).decode()
    return None


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _coerce_text(value: object) -> str:
    if isinstance(value, list):
        value = "".join([line for line in value if isinstance(line, str)])
    if not isinstance(value, str):
        return ""
    # JSON allows lone surrogates, which cannot be encoded for HTML or the database.
    return value if value.isascii() else value.encode(errors="replace").decode()
