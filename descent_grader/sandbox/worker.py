"""The worker process: execute a `WorkerRequest` and write the results to the journal."""

import gc
import io
import json
import mmap
import os
import pickle
import random
import sys
import threading
from contextlib import suppress
from pathlib import Path
from time import process_time
from traceback import walk_tb
from typing import Any, NoReturn

import numpy.random

from descent_grader.catalog import load_catalog
from descent_grader.observation.execution import observe_answers
from descent_grader.plotting.interactive import switch_off
from descent_grader.runtime.session import Session, get_session, set_session
from descent_grader.sandbox.figure_capture import capture_figures
from descent_grader.sandbox.ipython_emulation import ShellEmulator
from descent_grader.sandbox.jobs import MB, Cell, Observe, Outcome
from descent_grader.sandbox.protocol import MAX_MESSAGE_CHARS, WorkerRequest, get_cpu_limit

HEADROOM_BYTES = 128 * MB
"""Memory that each statement must leave free, so that the next is not charged for its usage."""
RESERVED_THREAD_COUNT = 2
"""Threads that each statement must leave free: `observe_answers` starts a timeout thread."""

# Bound at import, so that a cell that patches `json` or `os` does not corrupt the journal.
_encode_json, _write, _exit = json.JSONEncoder().encode, os.write, os._exit


class _OutputCapture(io.RawIOBase):
    """Captures the first `max_chars` characters of output."""

    name = "<stdout>"

    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars
        self._buffer = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if (remaining_bytes := 4 * self._max_chars + 4 - len(self._buffer)) > 0:
            self._buffer += data[:remaining_bytes]
        return len(data)

    def close(self) -> None:
        """Do nothing: a discarded wrapper of `sys.stdout.buffer` would close it for later cells."""

    def drain_text(self, max_chars: int) -> tuple[str, bool]:
        text = self._buffer.decode("utf-8", "replace")
        self._buffer.clear()
        length = min(self._max_chars, max_chars)
        return text[:length], len(text) > length


def execute_request(request: WorkerRequest, journal_descriptor: int) -> NoReturn:
    """Run the job and exit. Call `prepare_process` first."""
    try:
        JobExecutor(request, journal_descriptor).run_steps()
    finally:
        # Neither return to the fork server's code nor run the student's atexit handlers.
        _exit(0)


def prepare_process(request: WorkerRequest) -> None:
    """Do the set-up whose failure is not the student's, in the scratch (working) directory."""
    for name, content in request.job.files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    switch_off()
    set_session(Session(load_catalog(), graded_as=request.job.student_id or ""))
    # Make answers that use unseeded generators deterministic across regrades.
    random.seed(0)
    numpy.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits  # `default_rng()`
    sys.argv = ["ipykernel_launcher.py"]
    # `traceback` lists each entry to describe a ModuleNotFoundError, and raises if it cannot.
    sys.path[:] = [*filter(_is_listable, sys.path), str(Path.cwd())]


def _is_listable(directory: str) -> bool:
    try:
        os.scandir(directory).close()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return True


class JobExecutor:
    def __init__(self, request: WorkerRequest, journal_descriptor: int) -> None:
        self.request, self.journal_descriptor = request, journal_descriptor
        self.limits = request.job.limits
        self.output = _OutputCapture(self.limits.output_chars)
        self.remaining_output_chars = self.limits.job_output_chars
        self.shell = ShellEmulator()
        self.cpu_deadline = 0.0
        self.pid = os.getpid()
        self.recursion_limit = sys.getrecursionlimit()
        sys.stdin = io.StringIO()
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(self.output, "utf-8", "replace", "\n", write_through=True)
            for _ in range(2)
        )

    def run_steps(self) -> None:
        for index, step in enumerate(self.request.job.steps):
            is_replay = index < self.request.first_step_index
            if is_replay and (
                isinstance(step, Observe) or self.request.replay_limits.get(index) == 0
            ):
                continue
            self.write_position(index, 0, "null")
            self.cpu_deadline = process_time() + get_cpu_limit(step, self.limits)
            try:
                if isinstance(step, Cell):
                    max_bytes = self.limits.observation_bytes if step.keep_figures else 0
                    with capture_figures(max_bytes) as figures:
                        error = self.run_cell(index, step)
                    observation = _encode_json(figures) if figures else ""
                else:
                    error, observation = self.run_observation(step)
            except MemoryError:
                self.exit_with_outcome(Outcome.OUT_OF_MEMORY)
            name, message, line = _describe_error(error, _get_cell_filename(index))
            del error
            self.check_limits()
            output, truncated = self.output.drain_text(self.remaining_output_chars)
            if not is_replay:
                self.remaining_output_chars -= len(output)
                outcome = Outcome.ERROR if name else Outcome.OK
                self.write_record(
                    "end", index, outcome, output, truncated, name, message, line, observation
                )

    def run_cell(self, index: int, cell: Cell) -> BaseException | None:
        def should_execute(statement_index: int, line: int) -> bool:
            if statement_index:
                self.check_limits()
            if statement_index == self.request.replay_limits.get(index):
                return False
            self.write_position(index, statement_index, line)
            return True

        error = self.shell.execute_cell(cell.source, _get_cell_filename(index), should_execute)
        # A lower recursion limit could make later `Observe` steps fail.
        sys.setrecursionlimit(max(self.recursion_limit, sys.getrecursionlimit()))
        return error

    def run_observation(self, step: Observe) -> tuple[BaseException | None, str]:
        try:
            request = pickle.loads(step.pickled)
            session = get_session()
            exercise = session.catalog.find_exercise(request.exercise_id, session.lesson)
            references = exercise.get_reference_functions() if exercise else []
            text = _encode_json(
                observe_answers(request, self.shell.user_ns, self.limits.cpu_seconds, references)
            )
        except MemoryError:
            raise
        except BaseException as error:
            return error, ""
        if len(text) > self.limits.observation_bytes:
            return ValueError("the answer is too large to be checked"), ""
        return None, text

    def check_limits(self) -> None:
        """Check limits in-process too, so that results do not depend on supervisor polling."""
        if os.getpid() != self.pid:
            _exit(0)  # a cell forked (--unconfined); only the parent may write the journal
        if process_time() > self.cpu_deadline:
            self.exit_with_outcome(Outcome.OUT_OF_CPU)
        if threading.active_count() > self.limits.threads - RESERVED_THREAD_COUNT:
            self.exit_with_outcome(Outcome.CRASHED)
        if not _has_headroom():
            gc.collect()
            if not _has_headroom():
                self.exit_with_outcome(Outcome.OUT_OF_MEMORY)

    def write_position(self, step_index: int, statement_index: int, line: int | str) -> None:
        _write(self.journal_descriptor, f'["at",{step_index},{statement_index},{line}]\n'.encode())

    def write_record(self, *fields: object) -> None:
        _write(self.journal_descriptor, _encode_json(fields).encode("ascii") + b"\n")

    def exit_with_outcome(self, outcome: Outcome) -> NoReturn:
        _write(self.journal_descriptor, _QUIT_RECORDS[outcome])
        _exit(0)


# Preallocated, because they are written when memory may be exhausted.
_QUIT_RECORDS = {outcome: f'["quit", "{outcome}"]\n'.encode("ascii") for outcome in Outcome}


def _has_headroom() -> bool:
    try:
        mmap.mmap(-1, HEADROOM_BYTES, access=mmap.ACCESS_COPY).close()
    except OSError, MemoryError:
        return False
    return True


def _get_cell_filename(index: int) -> str:
    return f"<cell {index + 1}>"


def _describe_error(error: BaseException | None, filename: str) -> tuple[str, str, int | None]:
    """Return the type name, the message, and the innermost traceback line in `filename`."""
    if error is None:
        return "", "", None
    frames = walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == filename]
    line = lines[-1] if lines else None
    message = ""
    with suppress(Exception):
        message = str(error)
    if isinstance(error, SyntaxError) and error.filename == filename:
        message, line = error.msg, error.lineno
    return type(error).__name__[:MAX_MESSAGE_CHARS] or "Error", message[:MAX_MESSAGE_CHARS], line
