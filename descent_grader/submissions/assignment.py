"""Load an assignment's specification: its source notebook, exercises and points."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from nbgrader.api import Notebook
from nbgrader.utils import find_all_files

from course_lib.language import LANGUAGES
from descent_grader import paths
from descent_grader.catalog import Catalog
from descent_grader.config.course import Course
from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.errors import UserError
from descent_grader.package_fingerprint import compute_package_fingerprint
from descent_grader.questions.exercise import Exercise
from descent_grader.result_store import RESULT_FORMAT_VERSION
from descent_grader.sandbox import Limits
from descent_grader.submissions.notebook_reader import get_cell_labels, get_cell_source
from descent_grader.submissions.reader import Submission

REBUILD_HINT = "Run `descent build`, or `nbgrader generate_assignment --force`, and grade again."


@dataclass(frozen=True, eq=False)
class ReleasedCell:
    """A cell of the assignment as it was released to students."""

    key: str
    role: str
    """`metadata.descent.role`; plain nbgrader cells add "assertion", "task" and "given"."""
    item_id: str
    """The id of its `GradedItem`, or ""."""
    source: str
    node: Mapping[str, Any]
    """The JSON of the source notebook's cell, which may contain the solution."""
    language: str
    """The language of the notebook that the cell comes from."""

    @property
    def is_code(self) -> bool:
        return bool(self.node["cell_type"] == "code")


@dataclass(frozen=True, eq=False)
class GradedItem:
    """An exercise, nbgrader test cell or task that has a grade in the gradebook."""

    id: str
    kind: Literal["checked", "written", "assertion", "task"]
    grade_id: str
    answer_key: str
    max_points: float
    exercise: Exercise | None = None

    @cached_property
    def answer_names(self) -> frozenset[str]:
        return frozenset(self.exercise.names if self.exercise else ())


@dataclass(frozen=True, eq=False)
class AssignmentSpec:
    name: str
    notebook_name: str
    language: str
    metadata: Mapping[str, Any]
    released_cells: Mapping[str, ReleasedCell]
    """By cell key, in notebook order."""
    cells_by_source: Mapping[str, ReleasedCell]
    """The non-answer cells of every language's notebook, by whitespace-normalized source."""
    items: Mapping[str, GradedItem]
    files: Mapping[str, bytes]
    secret_seed: int
    limits: Limits
    fingerprint: str
    own_variant_only: bool = False
    """If True, answers are scored against the submitter's variant alone."""

    @property
    def filename(self) -> str:
        return f"{self.notebook_name}.ipynb"

    @cached_property
    def items_by_answer_name(self) -> dict[str, GradedItem]:
        """The item that owns each answer variable."""
        return {name: item for item in self.items.values() for name in item.answer_names}

    def compute_submission_fingerprint(self, submission: Submission) -> str:
        """Return a hash that changes whenever `submission` must be regraded."""
        return hashlib.sha256(f"{self.fingerprint}{submission.digest}".encode()).hexdigest()


def normalize_whitespace(text: str) -> str:
    """Strip the whitespace that editors change: at line ends and around the cell."""
    return "\n".join(map(str.rstrip, text.strip().splitlines()))


def load_assignment(
    course: Course, settings: NbgraderSettings, notebook: Notebook
) -> AssignmentSpec:
    name = notebook.assignment.name
    directory = settings.get_directory("source", ".", name)
    path = directory / f"{notebook.name}.ipynb"
    try:
        content = path.read_bytes()
        data = json.loads(content)
        nodes, metadata = data["cells"], data["metadata"]
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{path} cannot be read as a notebook: {error}") from None
    if metadata.get("kernelspec", {}).get("language", "python").lower() != "python":
        raise UserError(f"{path} is not in Python, and only Python can run in the sandbox.")

    released_sources = {cell.name: cell.source for cell in notebook.source_cells}
    points = {cell.name: cell.max_score for cell in (*notebook.grade_cells, *notebook.task_cells)}
    language = metadata.get("descent", {}).get("lang", course.language)
    released_cells = {
        cell.key: cell for cell in _parse_released_cells(nodes, released_sources, language)
    }
    items = {
        item.id: item
        for item in _build_graded_items(released_cells, points, course.load_exercises(name))
    }
    if {item.grade_id for item in items.values()} != points.keys():
        raise UserError(f"{path} and the gradebook have different cells. {REBUILD_HINT}")
    for item in items.values():
        if item.exercise and course.points.get(item.id, item.max_points) != item.max_points:
            raise UserError(f"descent.toml gives {item.id} new points. Run `descent build` first.")

    student_owned_files = settings.config.Autograde.get("exclude_overwriting", {}).get(name, ())
    supporting_paths = map(
        Path, sorted(find_all_files(str(directory), [*settings.coursedir.ignore, "*.ipynb"]))
    )
    files = {
        relative_path: file_path.read_bytes()
        for file_path in supporting_paths
        if (relative_path := file_path.relative_to(directory).as_posix()) not in student_owned_files
        and not relative_path.startswith(".")
        and relative_path != paths.FORMULA_PAGE
    }
    limits = Limits(cpu_seconds=course.cpu_seconds, memory_bytes=int(course.memory_gb * 2**30))
    secret_seed, private_path = (
        course.derive_secret_seed(name),
        course.get_private_exercises_path(name),
    )
    homework_path = course.find_homework_path(name)
    private_path = homework_path or private_path
    private_source = private_path.read_bytes() if private_path.is_file() else b""
    fingerprint_inputs = (
        RESULT_FORMAT_VERSION,
        compute_package_fingerprint(),
        sorted(points.items()),
        sorted(released_sources.items()),
        limits,
    )
    digest = hashlib.sha256(
        content + ascii((fingerprint_inputs, files, private_source, secret_seed)).encode()
    )
    return AssignmentSpec(
        name=name,
        notebook_name=notebook.name,
        language=language,
        metadata={key: value for key, value in metadata.items() if key != "widgets"},
        released_cells=released_cells,
        cells_by_source=_index_cells_by_source(course.catalog, name, released_cells),
        items=items,
        files=files,
        secret_seed=secret_seed,
        limits=limits,
        fingerprint=digest.hexdigest(),
        own_variant_only=homework_path is not None,
    )


def _parse_released_cells(
    nodes: list[Any], released_sources: Mapping[str, str], language: str
) -> Iterator[ReleasedCell]:
    for index, node in enumerate(nodes):
        descent_metadata, nbgrader_metadata = (
            node["metadata"].get(tool, {}) for tool in ("descent", "nbgrader")
        )
        key = (*get_cell_labels(node), f"cell-{index}")[0]
        role = descent_metadata.get("role") or _infer_nbgrader_role(
            node["cell_type"], nbgrader_metadata
        )
        is_graded = nbgrader_metadata.get("grade") or nbgrader_metadata.get("task")
        if role != "explanation":
            # The gradebook stores an answer cell's stub, and a test cell with its hidden tests.
            source = (
                descent_metadata.get("stub") or released_sources.get(key) or get_cell_source(node)
            )
            if role == "answer" and not (descent_metadata.get("stub") or released_sources.get(key)):
                source = ""
            item_id = descent_metadata.get("exercise") or (key if is_graded else "")
            yield ReleasedCell(key, role, item_id, source, node, language)


def _infer_nbgrader_role(cell_type: str, nbgrader: Mapping[str, Any]) -> str:
    if nbgrader.get("solution"):
        return "answer"
    if nbgrader.get("task") or nbgrader.get("grade"):
        return "assertion" if cell_type == "code" and not nbgrader.get("task") else "task"
    return "given" if cell_type == "code" else "prose"


def _build_graded_items(
    released_cells: Mapping[str, ReleasedCell],
    points: Mapping[str, float],
    exercises: Mapping[str, Exercise],
) -> Iterator[GradedItem]:
    last_answer_key = ""
    for key, cell in released_cells.items():
        last_answer_key = key if cell.role == "answer" else last_answer_key
        nbgrader_metadata = cell.node["metadata"].get("nbgrader", {})
        if not (nbgrader_metadata.get("grade") or nbgrader_metadata.get("task")):
            continue
        exercise = exercises.get(cell.item_id) if "descent" in cell.node["metadata"] else None
        if "descent" in cell.node["metadata"] and not exercise:
            raise UserError(f"The exercise {cell.item_id} is no longer declared. {REBUILD_HINT}")
        max_points = points.get(key, 0)
        if cell.role == "test":
            yield GradedItem(
                cell.item_id, "checked", key, f"{cell.item_id}-answer", max_points, exercise
            )
        elif cell.role == "answer":
            yield GradedItem(cell.item_id, "written", key, key, max_points, exercise)
        elif cell.role == "assertion":
            yield GradedItem(key, "assertion", key, last_answer_key, max_points)
        else:
            yield GradedItem(key, "task", key, key, max_points)


def _index_cells_by_source(
    catalog: Catalog, lesson: str, released_cells: Mapping[str, ReleasedCell]
) -> dict[str, ReleasedCell]:
    cells: list[ReleasedCell] = []
    for language in LANGUAGES:
        path = catalog.notebook_directory / language / f"{lesson}.ipynb"
        if path.is_file():
            cells += _parse_released_cells(json.loads(path.read_bytes())["cells"], {}, language)
    cells = [cell for cell in cells if not cell.item_id or cell.key in released_cells]
    cells += released_cells.values()
    # A packaged statement shows the default points, which the course may have overridden.
    return {
        normalize_whitespace(cell.source): _strip_foreign_points(cell, released_cells)
        for cell in cells
        if cell.role not in ("answer", "test", "assertion", "task") and cell.source.strip()
    }


def _strip_foreign_points(
    cell: ReleasedCell, released_cells: Mapping[str, ReleasedCell]
) -> ReleasedCell:
    if cell.role != "statement" or cell is released_cells[cell.key]:
        return cell
    return replace(cell, source=re.sub(r"\s*[(（][^(（\n]*[)）]\n", "\n", cell.source, count=1))
