"""A course's directories and gradebook, as its nbgrader configuration defines them."""

import glob
import sys
from dataclasses import dataclass
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import inspect, text
from sqlalchemy.engine import make_url
from sqlalchemy.exc import SQLAlchemyError
from traitlets import TraitError
from traitlets.config import Config

from descent_grader.config.course import Course
from descent_grader.errors import UserError

_STUDENT_PLACEHOLDER = "\0"
# nbgrader indexes none of these, so reading one student's rows would scan those of the whole class.
_INDEXED_COLUMNS = {
    "grade": "notebook_id",
    "comment": "notebook_id",
    "submitted_notebook": "assignment_id",
    "submitted_assignment": "student_id",
}


@dataclass(frozen=True)
class NbgraderSettings:
    config: Config
    coursedir: CourseDirectory

    @property
    def excluded_ids(self) -> set[str]:
        return {id.strip() for id in self.coursedir.student_id_exclude.split(",")}

    def get_directory(self, step: str, student: str, lesson: str) -> Path:
        """`step` is "source", "submitted", "autograded" or "feedback"."""
        directory = getattr(self.coursedir, f"{step}_directory")
        return Path(self.coursedir.format_path(directory, student, lesson))

    def list_student_ids(self, step: str, lesson: str) -> list[str]:
        """Return the students who have a directory or symbolic link for `lesson` in `step`."""
        template = str(self.get_directory(step, _STUDENT_PLACEHOLDER, lesson))
        prefix, _, suffix = template.partition(_STUDENT_PLACEHOLDER)
        matches = glob.glob(f"{glob.escape(prefix)}*{glob.escape(suffix)}")  # noqa: PTH207
        return sorted(path.removeprefix(prefix).removesuffix(suffix) for path in matches)

    def open_gradebook(self) -> Gradebook:
        try:
            gradebook = Gradebook(self.coursedir.db_url, self.coursedir.course_id)
            _create_missing_indexes(gradebook)
        except ImportError as error:
            raise UserError(
                f"The gradebook's database needs a driver: {error}. "
                'For PostgreSQL, run this in the checkout: pip install ".[postgres]"'
            ) from None
        except SQLAlchemyError as error:
            raise self.wrap_database_error(error) from None
        return gradebook

    def wrap_database_error(self, error: SQLAlchemyError) -> UserError:
        try:
            url = make_url(self.coursedir.db_url).render_as_string(hide_password=True)
        except SQLAlchemyError:
            url = "that db_url names"
        return UserError(f"The gradebook {url} failed: {getattr(error, 'orig', error)}")


def _create_missing_indexes(gradebook: Gradebook) -> None:
    with gradebook.engine.begin() as connection:
        for table, column in _INDEXED_COLUMNS.items():
            # On PostgreSQL the statement waits for writers, even if the index exists.
            if not inspect(connection).has_index(table, name := f"descent_{table}_by_{column}"):
                connection.execute(text(f"CREATE INDEX IF NOT EXISTS {name} ON {table} ({column})"))


def load_nbgrader_settings(root: Path) -> NbgraderSettings:
    config = Course.open(root).load_nbgrader_config()
    # As nbgrader does, so that a late-penalty plugin can be imported from the course directory.
    if config.CourseDirectory.root not in sys.path:
        sys.path.append(config.CourseDirectory.root)
    try:
        return NbgraderSettings(config, CourseDirectory(config=config))
    except TraitError as error:
        raise UserError(f"nbgrader_config.py: {error}") from None
