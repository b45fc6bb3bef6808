"""The distinct answers that each student has had checked, stored in the course directory."""

import hashlib
import json
import sqlite3
from pathlib import Path
from typing import NamedTuple

from descent_grader.observation.serialization import JsonValue

# Source locations: moving an answer within its cell does not make it a new attempt.
_LOCATION_KEYS = frozenset({"at", "returned_at", "changed_at"})


class AttemptKey(NamedTuple):
    student: str
    assignment: str
    exercise: str


class CheckAttemptStore:
    def __init__(self, course_root: Path) -> None:
        path = course_root / ".descent" / "check-attempts.db"
        self._connection = sqlite3.connect(path, autocommit=True)
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute(
            "CREATE TABLE IF NOT EXISTS attempt (student, assignment, exercise, digest,"
            " time DEFAULT CURRENT_TIMESTAMP, UNIQUE (student, assignment, exercise, digest))"
        )

    def query_digests(self, key: AttemptKey) -> set[str]:
        query = "SELECT digest FROM attempt WHERE (student, assignment, exercise) = (?, ?, ?)"
        return {digest for (digest,) in self._connection.execute(query, key)}

    def insert_attempt(self, key: AttemptKey, digest: str) -> None:
        self._connection.execute(
            "INSERT OR IGNORE INTO attempt (student, assignment, exercise, digest)"
            " VALUES (?, ?, ?, ?)",
            (*key, digest),
        )

    def close(self) -> None:
        self._connection.close()


def compute_answer_digest(observation: dict[str, JsonValue]) -> str:
    """Hash all in `observation` that a verdict's status depends on."""

    def remove_locations(record: JsonValue) -> JsonValue:
        if not isinstance(record, dict):
            return record
        fields = {key: value for key, value in record.items() if key not in _LOCATION_KEYS}
        if isinstance(fields.get("calls"), list):
            fields["calls"] = [remove_locations(call) for call in fields["calls"]]
        return fields

    answers = {name: remove_locations(record) for name, record in observation.items()}
    return hashlib.sha256(json.dumps(answers, sort_keys=True).encode()).hexdigest()
