"""The messages between the grader, the fork server and a worker process.

A worker receives a pickled `WorkerRequest` and appends to a journal, one JSON array per line:

    ["at", step, statement, line]     before each top-level statement
    ["end", step, outcome, output, output_truncated, error_name, error_message, line, observation]
    ["quit", outcome]                 the worker exceeded a limit and exits

The journal is a file, so a write never blocks on the reader and survives a crash.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from descent_grader.sandbox.jobs import MB, Job, Limits, Observe, Outcome, Step, StepResult

MAX_MESSAGE_CHARS = 1000
MAX_PACKET_BYTES = 65536
"""The size limit of a message on the fork server's sockets."""
READY = b"ready"
SCRATCH_DIRECTORY = Path("/descent-scratch")


@dataclass(frozen=True)
class WorkerRequest:
    """One attempt at a job."""

    job: Job
    first_step_index: int
    """Earlier steps already have results; their cells are replayed to rebuild the namespace."""
    replay_limits: Mapping[int, int]
    """By index of a fatal step, the number of its leading statements to replay."""


@dataclass(frozen=True)
class StatementStarted:
    step: int
    statement: int
    line: int | None


@dataclass(frozen=True)
class StepFinished:
    step: int
    result: StepResult


@dataclass(frozen=True)
class LimitExceeded:
    outcome: Outcome


def get_cpu_limit(step: Step, limits: Limits) -> float:
    """An `Observe` step enforces its own timeout, and gets one extra second to report it."""
    return limits.cpu_seconds + (1.0 if isinstance(step, Observe) else 0.0)


def get_max_journal_bytes(job: Job) -> int:
    """Return an upper bound on the size of a well-formed journal of `job`."""
    observation_count = sum(_returns_observation(step) for step in job.steps)
    return 32 * MB + observation_count * _get_max_line_bytes(job.limits)


def _returns_observation(step: Step) -> bool:
    return isinstance(step, Observe) or step.keep_figures


def _get_max_line_bytes(limits: Limits) -> int:
    # JSON escapes double an observation, and make at most 12 bytes of a character.
    return 2 * limits.observation_bytes + 12 * (limits.output_chars + 3 * MAX_MESSAGE_CHARS)


class JournalReader:
    """Reads a growing journal. Student code can write to it, so every record is validated."""

    def __init__(self, file: BinaryIO, job: Job) -> None:
        self._file = file
        self._job = job
        self._remaining_bytes = get_max_journal_bytes(job)
        self._partial_line = b""

    def read_records(self) -> Iterator[StatementStarted | StepFinished | LimitExceeded]:
        """Yield the new records. Raise ValueError for an oversized or malformed line."""
        max_line_bytes = _get_max_line_bytes(self._job.limits)
        while chunk := self._file.readline(max_line_bytes):
            self._remaining_bytes -= len(chunk)
            line = self._partial_line + chunk
            if self._remaining_bytes < 0 or len(line) >= max_line_bytes:
                raise ValueError("the journal or one of its lines exceeds its size limit")
            self._partial_line = b"" if line.endswith(b"\n") else line
            if not self._partial_line:
                yield self._parse_record(line)

    def _parse_record(self, text: bytes) -> StatementStarted | StepFinished | LimitExceeded:
        try:
            fields = json.loads(text.decode("ascii"))
        except RecursionError as error:
            raise ValueError("journal record is nested too deeply") from error
        steps, limits = self._job.steps, self._job.limits
        match fields:
            case ["at", int(step), int(statement), line] if 0 <= step < len(steps):
                return StatementStarted(int(step), max(statement, 0), _validate_line_number(line))
            case ["quit", Outcome.OUT_OF_CPU | Outcome.OUT_OF_MEMORY | Outcome.CRASHED as outcome]:
                return LimitExceeded(Outcome(outcome))
            case [
                "end",
                int(step),
                Outcome.OK | Outcome.ERROR as outcome,
                str(output),
                bool(truncated),
                str(name),
                str(message),
                line,
                str(observation),
            ] if 0 <= step < len(steps) and len(observation) <= limits.observation_bytes:
                is_observation = _returns_observation(steps[step]) and observation.isascii()
                result = StepResult(
                    Outcome(outcome),
                    _sanitize_text(output, limits.output_chars),
                    truncated or len(output) > limits.output_chars,
                    _sanitize_text(name, MAX_MESSAGE_CHARS),
                    _sanitize_text(message, MAX_MESSAGE_CHARS),
                    _validate_line_number(line),
                    observation if is_observation and observation else None,
                )
                return StepFinished(step, result)
        raise ValueError("malformed journal record")


def _validate_line_number(value: object) -> int | None:
    return value if type(value) is int and 0 < value < 2**31 else None


def _sanitize_text(text: str, max_length: int) -> str:
    """Truncate `text`; remove lone surrogates (invalid UTF-8) and NUL (invalid in PostgreSQL)."""
    return text and text[:max_length].encode("utf-8", "replace").decode("utf-8").replace("\0", "")
