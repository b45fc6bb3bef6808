"""`descent homework`: write a homework to `source/`, and generate `release/`."""

import ast
import json
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from nbformat import NotebookNode

from course_lib.language import LANGUAGES, _, use_language
from descent_grader.authoring.build_output import raise_if_errors
from descent_grader.authoring.course_build import install_build
from descent_grader.authoring.family_validation import find_family_errors
from descent_grader.authoring.lesson_build import LessonBuild, is_distributed
from descent_grader.authoring.lesson_parser import Block, LessonSource
from descent_grader.authoring.notebook_generation import generate_notebook
from descent_grader.authoring.point_overrides import apply_point_overrides
from descent_grader.config.course import Course
from descent_grader.errors import UserError
from descent_grader.homework.selection import FamilySource
from descent_grader.questions.exercise import Exercise
from descent_grader.questions.homework import Homework, compute_checksum
from descent_grader.questions.loader import HOMEWORK_FILE, PRIVATE_MANIFEST_FILE
from descent_grader.questions.private_manifest import build_manifest

CUSTOM_FAMILY_INSTANCE_COUNT = 20


def create_homework(
    course: Course,
    name: str,
    entries: Sequence[FamilySource],
    language: str,
    is_closed_book: bool = False,
    replace_existing: bool = False,
) -> None:
    previous_path = course.find_homework_path(name)
    if previous_path is None:
        _validate_name(course, name)
    elif not replace_existing:
        raise UserError(f"{name} is already set. Choose another name, or add --replace.")
    elif is_distributed(course, name):
        raise UserError(
            f"Students already have {name}, and replacing it would void their work. Give a "
            "problem 0 points in descent.toml, or set another homework."
        )
    raise_if_errors(list(_find_errors(course, entries)))
    previous = Homework.read(previous_path) if previous_path else None
    # A seed that was released must not become the secret seed of a closed-book homework.
    keeps_seed = previous and previous.is_closed_book == is_closed_book
    sources = {module: text for entry in entries for module, text in entry.sources.items()}
    homework = Homework(
        seed=previous.seed if previous and keeps_seed else secrets.token_hex(16),
        is_closed_book=is_closed_book,
        family_modules={entry.family.id: entry.module for entry in entries},
        sources=sources,
        translations=_collect_translations(sources.values()),
        checksums={entry.family.id: compute_checksum(entry.family) for entry in entries},
    )
    exercises = course.catalog.with_exercises(name, homework.load_exercises()).get_exercises(name)
    with use_language(language):
        notebook = _generate_homework_notebook(name, exercises, language, is_closed_book)
        manifest = [build_manifest(each) for each in exercises.values() if is_closed_book]
    apply_point_overrides(notebook, course.points)
    directory = course.get_source_notebook_path(name).parent
    released = Homework(is_closed_book=True) if is_closed_book else homework
    files = {
        directory / HOMEWORK_FILE.format(lesson=name): released.to_bytes(),
        directory / PRIVATE_MANIFEST_FILE.format(lesson=name): json.dumps(manifest).encode()
        if is_closed_book
        else None,
        course.get_private_homework_path(name): homework.to_bytes() if is_closed_book else None,
    }
    try:
        install_build(course, LessonBuild(name, notebook, files, exercises, has_markdown=False))
    except BaseException:
        if previous is None:
            shutil.rmtree(directory, ignore_errors=True)
        raise


def _validate_name(course: Course, name: str) -> None:
    if not re.fullmatch(r"[^\W_][\w-]{0,59}", name):
        raise UserError(f"{name!r} cannot name a homework. Use up to 60 letters, digits, - and _.")
    directories = [path.name for path in course.root.glob("source/*")]
    for other in sorted({*directories, *course.catalog.lesson_packages}):
        number = other.partition("-")[0]
        if name.casefold() == other.casefold() or (
            number.isdigit() and name.partition("-")[0] == number
        ):
            raise UserError(f"{name} could be taken for {other}. Choose a name such as hw1.")


def _find_errors(course: Course, entries: Sequence[FamilySource]) -> Iterator[str]:
    errors = [
        error
        for entry in entries
        if entry.is_custom
        for error in find_family_errors(course.catalog, entry.family, CUSTOM_FAMILY_INSTANCE_COUNT)
    ]
    yield from errors
    instances = [] if errors else [entry.family.generate_instance("") for entry in entries]
    names = Counter(name for instance in instances for name in instance.names)
    for name in (name for name, use_count in names.items() if use_count > 1):
        yield f"{name}: more than one answer in the homework has this name"


def _collect_translations(sources: Iterable[str]) -> dict[str, dict[str, str]]:
    literals = {
        node.value
        for source in sources
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    translations = {}
    for language in LANGUAGES:
        with use_language(language):
            translations[language] = {text: _(text) for text in sorted(literals) if _(text) != text}
    return translations


def _generate_homework_notebook(
    name: str, exercises: dict[str, Exercise], language: str, is_closed_book: bool
) -> NotebookNode:
    instructions = _(
        "Put your student id between the quotes in the next cell, and run the whole notebook to "
        "see your problems. Everyone has different ones, and only your own count. Keep the files "
        "that came with this notebook beside it."
    )
    checks = (
        _("This homework is closed book: each check uses one of a limited number of attempts.")
        if is_closed_book
        else _("Check each answer as often as you like. Save the notebook before you hand it in.")
    )
    introduction = Block("title", "markdown", {"": f"# {name}\n\n{instructions}\n\n{checks}"})
    return generate_notebook(LessonSource(name, [introduction]), exercises, language)
