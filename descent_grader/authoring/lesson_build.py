"""Generate and validate the outputs of one lesson of a course, without writing them."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
lazy from nbgrader.exchange.default import Exchange

from course_lib.language import use_language
from descent_grader.authoring.build_output import (
    OutputFiles,
    make_declaration_error,
    raise_if_errors,
    read_optional_file,
)
from descent_grader.authoring.lesson_parser import Block, LessonSource, read_source
from descent_grader.authoring.notebook_generation import generate_exercise_cells, generate_notebook
from descent_grader.authoring.point_overrides import apply_point_overrides
from descent_grader.authoring.validation import find_exercise_errors, find_lesson_errors
from descent_grader.config.course import Course
from descent_grader.errors import UserError
from descent_grader.questions.exercise import Exercise
from descent_grader.questions.loader import (
    PRIVATE_MANIFEST_FILE,
    PUBLIC_EXERCISES_FILE,
    load_exercises,
)
from descent_grader.questions.private_manifest import build_manifest


@dataclass(frozen=True)
class LessonBuild:
    """The outputs of one lesson, in memory."""

    lesson: str
    notebook: NotebookNode
    files: OutputFiles
    exercises: dict[str, Exercise]
    has_markdown: bool


def find_custom_lessons(course: Course) -> set[str]:
    """Return the names of the lessons that have a file in `lessons/`."""
    source_paths = [*course.root.glob("lessons/[!._]*.py"), *course.root.glob("lessons/[!._]*.md")]
    return {path.name.partition(".")[0] for path in source_paths}


def prepare_build(course: Course, lesson: str) -> LessonBuild:
    if course.find_homework_path(lesson):
        return _prepare_homework_build(course, lesson)
    markdown_path, public_path, private_path = (
        course.root / "lessons" / f"{lesson}{suffix}" for suffix in (".md", ".py", ".private.py")
    )
    public_exercises, private_exercises = (
        _load_declarations(public_path),
        _load_declarations(private_path),
    )
    custom_exercises = {exercise.id: exercise for exercise in public_exercises + private_exercises}
    duplicate_ids = [name for name in custom_exercises if course.catalog.find_exercise(name)]
    duplicate_ids += (
        list(custom_exercises)
        if len(custom_exercises) < len(public_exercises + private_exercises)
        else []
    )
    raise_if_errors([f"{name}: another exercise has this id" for name in duplicate_ids[:1]])
    catalog = course.catalog.with_exercises(lesson, custom_exercises.values())
    exercises = catalog.get_exercises(lesson)

    heading = Block("title", "markdown", {"": f"# {lesson}"})
    source = (
        read_source(markdown_path) if markdown_path.exists() else LessonSource(lesson, [heading])
    )
    raise_if_errors(
        [
            *find_lesson_errors(source, exercises),
            *_find_incompatible_changes(course, lesson, custom_exercises),
        ]
    )
    solutions = {name: source.get_solution(name, course.language) for name in exercises}
    for name in custom_exercises:
        with chdir(public_path.parent):  # A solution may read a data file.
            raise_if_errors(list(find_exercise_errors(catalog, exercises[name], solutions[name])))

    notebook_path = course.get_source_notebook_path(lesson)
    with use_language(course.language):
        if notebook_path.exists() and not markdown_path.exists():
            notebook = _replace_custom_exercises(
                nbformat.read(notebook_path, as_version=4), custom_exercises
            )
        else:
            notebook = generate_notebook(source, exercises, course.language)
        manifest = json.dumps([build_manifest(exercise) for exercise in private_exercises]).encode()
    for cell in notebook.cells:
        descent_metadata = cell.metadata.get("descent", {})
        if descent_metadata.get("role") == "answer":
            cell.source = solutions.get(descent_metadata.exercise) or cell.source
        if descent_metadata.get("exercise") in custom_exercises:
            descent_metadata.own = True
    apply_point_overrides(notebook, course.points)
    files = {
        notebook_path.with_name(PUBLIC_EXERCISES_FILE.format(lesson=lesson)): read_optional_file(
            public_path
        ),
        notebook_path.with_name(PRIVATE_MANIFEST_FILE.format(lesson=lesson)): manifest
        if private_exercises
        else None,
        course.get_private_exercises_path(lesson): private_path.read_bytes()
        if private_exercises
        else None,
    }
    # Only what students can see counts: a data file of the solutions must not be released.
    student_texts = [
        cell.metadata.get("descent", {}).get("stub", cell.source) for cell in notebook.cells
    ]
    student_texts += [text for exercise in custom_exercises.values() for text in exercise.hints]
    for directory, text in (
        (notebook_path.parent, "\n".join([*student_texts, _read_optional_text(public_path)])),
        (course.get_private_exercises_path(lesson).parent, _read_optional_text(private_path)),
    ):
        files |= _copy_named_files(public_path.parent, text, directory)
    return LessonBuild(lesson, notebook, files, exercises, markdown_path.exists())


def _read_optional_text(path: Path) -> str:
    return (read_optional_file(path) or b"").decode(errors="replace")


def _copy_named_files(source_directory: Path, text: str, output_directory: Path) -> OutputFiles:
    """Return the data files and images in `source_directory` whose paths `text` contains."""
    files, text = {}, unquote(text)
    for path in filter(Path.is_file, source_directory.rglob("[!.]*")):
        name = path.relative_to(source_directory).as_posix()
        is_lesson_source = path.parent == source_directory and path.suffix in (".py", ".md")
        if not is_lesson_source and re.search(
            rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.ASCII
        ):
            files[output_directory / name] = path.read_bytes()
    return files


def _prepare_homework_build(course: Course, name: str) -> LessonBuild:
    """Apply `[points]`; nothing else about a homework changes after it is set."""
    if name in find_custom_lessons(course):
        raise UserError(f"{name} is a homework, so lessons/{name}.* cannot add to it.")
    notebook = nbformat.read(course.get_source_notebook_path(name), as_version=4)
    apply_point_overrides(notebook, course.points)
    return LessonBuild(name, notebook, {}, {}, has_markdown=False)


def _load_declarations(path: Path) -> list[Exercise]:
    try:
        exercises = load_exercises(path) if path.exists() else []
    except Exception as error:
        raise make_declaration_error(path, error) from None
    if path.exists() and not exercises:
        raise UserError(f"{path} declares no exercise. Write `name = Exercise(...)` in it.")
    return exercises


def _replace_custom_exercises(
    notebook: NotebookNode, custom_exercises: Mapping[str, Exercise]
) -> NotebookNode:
    """Replace only the custom exercises' cells, because the instructor may have edited the rest."""
    cells = [cell for cell in notebook.cells if not cell.metadata.get("descent", {}).get("own")]
    roles = [cell.metadata.get("descent", {}).get("role") for cell in cells]
    summary_index = roles.index("summary") if "summary" in roles else len(cells)
    cells[summary_index:summary_index] = [
        cell
        for number, exercise in enumerate(
            custom_exercises.values(), start=roles.count("statement") + 1
        )
        for cell in generate_exercise_cells(exercise, number, None)
    ]
    notebook.cells = cells
    return notebook


def is_distributed(course: Course, lesson: str) -> bool:
    """Return True if `lesson` is in the exchange or has submissions."""
    config = course.load_nbgrader_config()
    exchange = Path(config.Exchange.get("root", Exchange.root.default_value))
    outbound = exchange / config.CourseDirectory.get("course_id", "") / "outbound" / lesson
    return outbound.exists() or any(course.root.glob(f"submitted/*/{lesson}"))


def _find_incompatible_changes(
    course: Course, lesson: str, custom_exercises: Mapping[str, Exercise]
) -> Iterator[str]:
    """Yield an error for each change to the variants or answer names of a released exercise."""
    if not is_distributed(course, lesson):
        return
    for name, previous in course.load_exercises(lesson).items():
        current = custom_exercises.get(name, previous)
        if (
            list(map(repr, current.variant_pool)) != list(map(repr, previous.variant_pool))
            or current.names != previous.names
        ):
            yield (
                f"{name}: students already have it, and new variants or answer names would void "
                "their work. Give it 0 points, and declare the new version under a new id."
            )
