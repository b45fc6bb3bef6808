"""The content that the engine works on: a subject's lessons, exercises and notebooks."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from course_lib.language import _
from descent_grader.paths import LESSON_PATTERN, START_PAGE, find_catalog_entry_point
lazy from descent_grader.questions.exercise import Exercise
lazy from descent_grader.questions.family import Family


class UnknownExerciseError(LookupError):
    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython shows instead of a traceback."""
        return [str(self)]


@dataclass(frozen=True, eq=False)
class Catalog:
    """Immutable. A lesson's exercises are imported when they are first requested."""

    lesson_packages: Mapping[str, str]
    """By lesson name, a package with `exercises` (`EXERCISES`), `figures` and maybe `families`."""
    root: Path
    """The directory that contains `notebooks/`."""
    mistake_messages: Mapping[str, str] = field(default_factory=dict)
    """By mistake code, the message for any exercise that has none of its own."""
    added_exercises: Mapping[str, Mapping[str, Exercise]] = field(default_factory=dict)
    """An instructor's exercises, by lesson name and exercise id."""
    _imported: dict[str, dict[str, Exercise]] = field(default_factory=dict, repr=False)

    @property
    def notebook_directory(self) -> Path:
        return self.root / "notebooks"

    @property
    def source_directory(self) -> Path:
        return self.notebook_directory / "source"

    @property
    def solution_directory(self) -> Path:
        return self.notebook_directory / "solutions"

    @property
    def has_sources(self) -> bool:
        """Only a checkout has `source_directory` and `solution_directory`."""
        return (self.source_directory / START_PAGE).with_suffix(".md").is_file()

    def list_shipped_lessons(self, language: str) -> list[str]:
        paths = (self.notebook_directory / language).glob(f"{LESSON_PATTERN}.ipynb")
        return sorted(path.stem for path in paths)

    def get_lesson_directory(self, lesson: str) -> Path:
        return Path(import_module(self.lesson_packages[lesson]).__path__[0])

    def get_exercises(self, lesson: str) -> dict[str, Exercise]:
        """Return the exercises of `lesson` by id, in order; none if the lesson is unknown."""
        if lesson in self.lesson_packages and lesson not in self._imported:
            module = import_module(f"{self.lesson_packages[lesson]}.exercises")
            self._imported[lesson] = self._index_exercises(module.EXERCISES)
        return {**self._imported.get(lesson, {}), **self.added_exercises.get(lesson, {})}

    def get_families(self, lesson: str) -> dict[str, Family]:
        """Return the `FAMILIES` of the module `families` of `lesson` by id, in order."""
        package = self.lesson_packages.get(lesson)
        if package is None or find_spec(f"{package}.families") is None:
            return {}
        return {
            family.id: replace(family, default_wording=self.mistake_messages)
            for family in import_module(f"{package}.families").FAMILIES
        }

    def find_exercise(self, exercise_id: str, likely_lesson: str = "") -> Exercise | None:
        """Search `likely_lesson` first, which saves importing the other lessons."""
        lessons = (likely_lesson, *self.added_exercises, *self.lesson_packages)
        matches = (self.get_exercises(lesson).get(exercise_id) for lesson in lessons)
        return next(filter(None, matches), None)

    def get_exercise(self, exercise_id: str, likely_lesson: str = "") -> Exercise:
        """Like `find_exercise`, but raise `UnknownExerciseError` with a message for a student."""
        if exercise := self.find_exercise(exercise_id, likely_lesson):
            return exercise
        lessons = (*self.lesson_packages, *self.added_exercises)
        known_ids = [known_id for lesson in lessons for known_id in self.get_exercises(lesson)]
        close_matches = difflib.get_close_matches(str(exercise_id), known_ids, n=1)
        suggestions = [_("Did you mean {id}?").format(id=repr(match)) for match in close_matches]
        advice = _(
            "If your instructor wrote it, put all the files that came with this notebook in the "
            "same folder, under their own names, and run the notebook again from the top."
        )
        error = _("No exercise is called {id}.").format(id=repr(exercise_id))
        raise UnknownExerciseError("\n".join([error, *suggestions, advice]))

    def with_exercises(self, lesson: str, exercises: Iterable[Exercise]) -> Catalog:
        """Return a copy in which `lesson` also has `exercises`, replacing those with equal ids."""
        added = {**self.added_exercises.get(lesson, {}), **self._index_exercises(exercises)}
        return replace(self, added_exercises={**self.added_exercises, lesson: added})

    def _index_exercises(self, exercises: Iterable[Exercise]) -> dict[str, Exercise]:
        return {each.id: each.with_default_wording(self.mistake_messages) for each in exercises}


@cache
def load_catalog() -> Catalog:
    """Return the installed catalog; see `find_catalog_entry_point`."""
    catalog: Catalog = find_catalog_entry_point().load()
    return catalog
