"""Find the families of the requested lessons, in the catalog and in the course's `families/`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from descent_grader.authoring.build_output import make_declaration_error
from descent_grader.config.course import Course
from descent_grader.errors import UserError
from descent_grader.questions.family import Family
from descent_grader.questions.homework import find_families
from descent_grader.questions.module_snapshot import (
    ModuleSnapshot,
    collect_sources,
    read_module_source,
)


@dataclass(frozen=True)
class FamilySource:
    family: Family
    module: str
    sources: Mapping[str, str]
    """The source of `module` and of the content modules that it imports."""
    is_custom: bool


def select_families(
    course: Course, lessons: Sequence[str], family_ids: Sequence[str], is_closed_book: bool
) -> list[FamilySource]:
    """Return the families of `lessons`; with `family_ids`, only those, in that order."""
    known_lessons = sorted({*course.catalog.lesson_packages, *_list_custom_lessons(course)})
    available: dict[str, FamilySource] = {}
    for lesson in dict.fromkeys(_resolve_lesson(name, known_lessons) for name in lessons):
        entries = list(_load_lesson_families(course, lesson, is_closed_book))
        if not entries:
            raise UserError(
                f"{lesson} has no families to set. Write some in families/{lesson}.py; those in "
                f"families/{lesson}.private.py need --closed-book."
            )
        for entry in entries:
            if available.setdefault(entry.family.id, entry).family is not entry.family:
                raise UserError(f"Two families have the id {entry.family.id}.")
    for family_id in family_ids:
        if family_id not in available:
            raise UserError(
                f"No family is called {family_id!r}. These lessons have: {', '.join(available)}."
            )
    return [available[family_id] for family_id in dict.fromkeys(family_ids or available)]


def _list_custom_lessons(course: Course) -> set[str]:
    return {path.name.partition(".")[0] for path in course.root.glob("families/[!._]*.py")}


def _resolve_lesson(name: str, lessons: Sequence[str]) -> str:
    matches = [lesson for lesson in lessons if f"{lesson}-".startswith(f"{name}-")]
    if len(matches) > 1:
        raise UserError(
            f"{name!r} could be any of {', '.join(matches)}. A file in families/ must have its "
            "lesson's full name."
        )
    if not matches:
        raise UserError(f"No lesson is called {name!r}. There are: {', '.join(lessons)}.")
    return matches[0]


def _load_lesson_families(
    course: Course, lesson: str, is_closed_book: bool
) -> Iterator[FamilySource]:
    packages = [name.partition(".")[0] for name in course.catalog.lesson_packages.values()]
    if course.catalog.get_families(lesson):
        module = f"{course.catalog.lesson_packages[lesson]}.families"
        yield from _load_module(module, read_module_source(module), packages, is_custom=False)
    for suffix in (".py", ".private.py") if is_closed_book else (".py",):
        if (path := course.root / "families" / f"{lesson}{suffix}").is_file():
            yield from _load_custom_file(path, packages)


def _load_custom_file(path: Path, packages: Sequence[str]) -> list[FamilySource]:
    try:
        source = path.read_text(encoding="utf-8-sig")
        entries = _load_module(path.stem, source, packages, is_custom=True)
    except Exception as error:
        raise make_declaration_error(path, error) from None
    if not entries:
        raise UserError(f"{path} declares no family. Decorate a function with `@family(...)`.")
    return entries


def _load_module(
    module: str, source: str, packages: Sequence[str], is_custom: bool
) -> list[FamilySource]:
    sources = collect_sources(module, source, packages)
    families = find_families(ModuleSnapshot(sources).import_module(module))
    return [FamilySource(family, module, sources, is_custom) for family in families]
