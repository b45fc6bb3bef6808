"""The settings and the file layout of a course directory."""

import difflib
import hmac
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

lazy from jupyter_core.paths import jupyter_config_path
lazy from traitlets.config.loader import Config, PyFileConfigLoader

from course_lib.language import LANGUAGES
from descent_grader.catalog import Catalog, load_catalog
from descent_grader.config.categories import Category, parse_categories
from descent_grader.config.migration import migrate_course
from descent_grader.errors import UserError
from descent_grader.file_transaction import complete_file_transaction
from descent_grader.paths import SOLUTIONS_DIRECTORY
lazy from descent_grader.questions import loader
lazy from descent_grader.questions.exercise import Exercise
lazy from descent_grader.questions.homework import Homework

SETTINGS_FILE = "descent.toml"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Course:
    root: Path
    format: int = FORMAT_VERSION
    language: str = "en"
    timezone: str = "UTC"
    cpu_seconds: float = 10
    """The CPU time limit per cell."""
    memory_gb: float = 2
    """The memory limit per submission."""
    check_attempts: int = 3
    """The distinct answers to a closed-book exercise that the Hub checks for each student."""
    points: Mapping[str, float] = field(default_factory=dict)
    """Overrides of the declared points, by exercise id."""
    categories: Mapping[str, Category] = field(default_factory=dict)

    @classmethod
    def open(cls, root: Path | str = ".") -> Course:
        """Load `descent.toml` from `root`, and migrate the course if its format is older."""
        root = Path(root).resolve()
        path = root / SETTINGS_FILE
        if not path.is_file():
            raise UserError(
                f"{root} is not a course folder: it has no {SETTINGS_FILE}. "
                "Change to one, or make one with `descent init DIR`."
            )
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            _validate_settings(settings)
            settings["categories"] = parse_categories(settings.get("categories", {}))
        except ValueError as error:
            raise UserError(f"{path}: {error}") from None
        if settings.get("format", 1) < FORMAT_VERSION:
            migrate_course(path, has_format_key="format" in settings)
        settings["format"] = FORMAT_VERSION
        complete_file_transaction(root)
        return cls(root, **settings)

    @property
    def catalog(self) -> Catalog:
        return load_catalog()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def secret_file(self) -> Path:
        return self.root / ".descent" / "secret"

    def derive_secret_seed(self, lesson: str) -> int:
        """Return the seed of the test inputs of `lesson`: an HMAC keyed with the secret."""
        if not self.secret_file.is_file():
            raise UserError(f"{self.secret_file} is missing. `descent init .` makes a new one.")
        return int.from_bytes(hmac.digest(self.secret_file.read_bytes(), lesson.encode(), "sha256"))

    def load_nbgrader_config(self) -> Config:
        """Load nbgrader's configuration for `root`. Unlike nbgrader, raise if a file fails."""
        config = Config()
        for directory in [*reversed(jupyter_config_path()), str(self.root)]:
            if (path := Path(directory, "nbgrader_config.py")).is_file():
                try:
                    config.merge(PyFileConfigLoader(path.name, directory).load_config())
                except Exception as error:
                    raise UserError(f"{path} is broken: {error!r}") from None
        config.CourseDirectory.root = str(self.root)
        return config

    def list_lessons(self) -> list[str]:
        names = (directory.name for directory in (self.root / "source").glob("*/"))
        return sorted(name for name in names if self.get_source_notebook_path(name).is_file())

    def resolve_lesson_name(self, name: str) -> str:
        """Return the lesson for `name`: `02`, `02-normal-equations`, or a path to either."""
        lessons, stem = self.list_lessons(), Path(name).name.removesuffix(".ipynb")
        matches = [lesson for lesson in lessons if lesson.startswith(f"{stem}-")]
        if stem in lessons or len(matches) == 1:
            return stem if stem in lessons else matches[0]
        raise UserError(f"No lesson is called {name!r}. This course has: {', '.join(lessons)}.")

    def resolve_assignment_name(self, name: str) -> str:
        """Like `resolve_lesson_name`, but also accept an ordinary nbgrader assignment."""
        stem = Path(name).name
        is_assignment = stem not in ("", "..") and (self.root / "source" / stem).is_dir()
        return stem if is_assignment else self.resolve_lesson_name(name)

    def get_source_notebook_path(self, lesson: str) -> Path:
        """Return the path of the built notebook, which may contain worked solutions."""
        return self.root / "source" / lesson / f"{lesson}.ipynb"

    def get_solved_notebook_path(self, lesson: str) -> Path:
        """Return the path of the solved notebook on a Hub, where `source/` has no solutions."""
        return self.root / SOLUTIONS_DIRECTORY / f"{lesson}.ipynb"

    def get_released_notebook_path(self, lesson: str) -> Path:
        return self.root / "release" / lesson / f"{lesson}.ipynb"

    def get_private_exercises_path(self, lesson: str) -> Path:
        """Return the path of the private exercises that the last build of `lesson` stored."""
        return self.root / ".descent" / "private" / f"{lesson}.py"

    def get_private_homework_path(self, name: str) -> Path:
        """Return the path of the seed and families of a closed-book homework."""
        return self.root / ".descent" / "private" / loader.HOMEWORK_FILE.format(lesson=name)

    def find_homework_path(self, name: str) -> Path | None:
        """Return the file that defines the homework `name`; None if `name` is not a homework."""
        private = self.get_private_homework_path(name)
        public = self.get_source_notebook_path(name).with_name(private.name)
        return next(filter(Path.is_file, (private, public)), None)

    def list_exercise_files(self, lesson: str) -> list[Path]:
        """Return the files that `load_exercises` may read, with the data beside them."""
        paths = [
            *self.get_source_notebook_path(lesson).parent.rglob("*"),
            self.get_private_exercises_path(lesson),
            self.get_private_homework_path(lesson),
        ]
        return [path for path in paths if path.is_file() and path.suffix != ".ipynb"]

    def load_exercises(self, lesson: str) -> dict[str, Exercise]:
        """Return exercises by id: the catalog's, then the instructor's public and private."""
        if homework_path := self.find_homework_path(lesson):
            if not (exercises := Homework.read(homework_path).load_exercises()):
                private_path = self.get_private_homework_path(lesson)
                raise UserError(f"{private_path} is missing. Restore it from a backup.")
            return self.catalog.with_exercises(lesson, exercises).get_exercises(lesson)
        name = loader.PUBLIC_EXERCISES_FILE.format(lesson=lesson)
        public = self.get_source_notebook_path(lesson).with_name(name)
        files = filter(Path.is_file, (public, self.get_private_exercises_path(lesson)))
        added = [exercise for path in files for exercise in loader.load_exercises(path)]
        return self.catalog.with_exercises(lesson, added).get_exercises(lesson)


def _validate_settings(settings: Mapping[str, Any]) -> None:
    names = [setting.name for setting in fields(Course) if setting.name != "root"]
    for name in settings.keys() - names:
        suggestions = difflib.get_close_matches(name, names, n=1) or names
        raise ValueError(f"there is no setting {name!r}; try {', '.join(suggestions)}")
    version = settings.get("format", 1)
    if not isinstance(version, int | float) or version < 1:
        raise ValueError(f"format must be an integer from 1 to {FORMAT_VERSION}, not {version!r}")
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError("a newer Descent made this course folder; upgrade the package")
    if settings.get("language", "en") not in LANGUAGES:
        raise ValueError(f"language must be one of {', '.join(LANGUAGES)}")
    validate_timezone(settings.get("timezone", "UTC"))
    for name in ("cpu_seconds", "memory_gb"):
        if not _is_valid_quantity(settings.get(name, 1)) or not settings.get(name, 1):
            raise ValueError(f"{name} must be a positive number")
    attempt_count = settings.get("check_attempts", 0)
    if not _is_valid_quantity(attempt_count) or not isinstance(attempt_count, int):
        raise ValueError("check_attempts must be an integer, 0 or more")
    points = settings.get("points", {})
    if not isinstance(points, dict):
        raise ValueError("points must be a table: [points], then lines such as ls-gradient = 2")
    for name, value in points.items():
        if not _is_valid_quantity(value):
            raise ValueError(f"points: {name} must be a number, 0 or more")


def validate_timezone(name: object) -> None:
    try:
        ZoneInfo(str(name))
    except KeyError, ValueError, OSError:
        raise ValueError(f"timezone {name!r} is unknown; write it like Asia/Shanghai") from None


def _is_valid_quantity(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e6
