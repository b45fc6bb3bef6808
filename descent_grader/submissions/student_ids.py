"""Map a directory or account name to the roster's spelling of the id."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from nbgrader.api import Gradebook, Student
from sqlalchemy import select

from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.errors import UserError


class StudentIdResolver:
    """JupyterHub lowercases login names, so `ab12cd` is the roster's `AB12CD`."""

    def __init__(self, enrolled_ids: Iterable[str]) -> None:
        self.enrolled_ids = frozenset(enrolled_ids)
        counts = Counter(id.casefold() for id in self.enrolled_ids)
        self._ids_by_folded_id = {
            id.casefold(): id for id in self.enrolled_ids if counts[id.casefold()] == 1
        }

    def resolve_id(self, name: str) -> str:
        """Return the one enrolled id that equals `name` except for letter case, or else `name`."""
        return self._ids_by_folded_id.get(name.casefold(), name)

    def resolve_enrolled_id(self, name: str) -> str:
        """Like `resolve_id`, but raise `UserError` if no enrolled id matches."""
        if (student_id := self.resolve_id(name)) not in self.enrolled_ids:
            raise UserError(f"No student has the id {name!r}. `descent roster` adds students.")
        return student_id


def query_id_resolver(gradebook: Gradebook) -> StudentIdResolver:
    return StudentIdResolver(gradebook.db.scalars(select(Student.id)))


def rename_to_enrolled_ids(
    settings: NbgraderSettings, lesson: str, names: Sequence[str], enrolled_ids: Iterable[str]
) -> list[str]:
    """Give the directories of `names` in `submitted/` their enrolled ids; return those ids."""
    resolver = StudentIdResolver(enrolled_ids)
    for name in names:
        if (student := resolver.resolve_id(name)) != name:
            old, new = (settings.get_directory("submitted", id, lesson) for id in (name, student))
            if not new.exists():
                new.parent.mkdir(parents=True, exist_ok=True)
                old.rename(new)
                with suppress(OSError):  # it may hold other lessons
                    old.parent.rmdir()
            elif not new.samefile(old):  # they are the same on a case-insensitive file system
                raise UserError(
                    f"{old} and {new} belong to one student. "
                    f"Run `descent attempts {lesson}`, which keeps both and counts the later."
                )
    return list(dict.fromkeys(map(resolver.resolve_id, names)))
