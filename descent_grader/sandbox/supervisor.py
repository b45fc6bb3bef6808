"""Run one job: monitor its worker, kill it at a limit, and restart without the fatal statement.

Time limits are enforced from outside the worker, so student code cannot disable them and they
also apply to loops in C.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import BinaryIO, Protocol

lazy import psutil

from descent_grader.sandbox.jobs import MB, Job, JobResult, Outcome, StepResult
from descent_grader.sandbox.protocol import (
    JournalReader,
    LimitExceeded,
    StatementStarted,
    StepFinished,
    WorkerRequest,
    get_cpu_limit,
)

POLL_INTERVAL_SECONDS = 0.05
SIGKILL_RETRY_COUNT = 2
INTERPRETER_OVERHEAD_BYTES = 384 * MB
_SIGKILL = 9


class WorkerProcess(Protocol):
    journal: BinaryIO

    def wait(self, timeout: float) -> bool:
        """Wait at most `timeout` seconds, and return True if the process has exited."""

    def get_pids(self) -> list[int]:
        """Return the ids of the process and its descendants."""

    def stop(self) -> int:
        """Kill the process if it is running. Return its exit code, or the negated signal."""


type WorkerFactory = Callable[[WorkerRequest], AbstractContextManager[WorkerProcess]]


def run_job(job: Job, start_worker: WorkerFactory) -> JobResult:
    progress = _JobProgress(job)
    while not progress.is_complete and progress.remaining_seconds > 0:
        request = WorkerRequest(replace(job, key=""), len(progress.results), progress.replay_limits)
        with start_worker(request) as process:
            _run_attempt(process, progress)
    skipped_results = [StepResult(Outcome.NOT_RUN)] * (len(job.steps) - len(progress.results))
    return JobResult(job.key, (*progress.results, *skipped_results))


class _JobProgress:
    """The state of a job across attempts. Only the first result of each step is kept."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.results: list[StepResult] = []
        self.replay_limits: dict[int, int] = {}
        self.position: StatementStarted | None = None
        self.remaining_seconds = job.limits.job_seconds
        self.remaining_retries = SIGKILL_RETRY_COUNT
        self._remaining_output_chars = job.limits.job_output_chars

    @property
    def is_complete(self) -> bool:
        return len(self.results) == len(self.job.steps)

    def read_journal(self, journal: JournalReader) -> Outcome | None:
        """Apply the new records. Return the outcome if they show that the worker failed."""
        try:
            for record in journal.read_records():
                current_step = self.position.step if self.position else 0
                match record:
                    case StatementStarted(step) if current_step <= step <= len(self.results):
                        self.position = record
                    case StepFinished(step, result) if step == len(self.results):
                        self._add_result(result)
                    case LimitExceeded(outcome):
                        return outcome
                    case _:
                        return Outcome.CRASHED
        except ValueError:
            return Outcome.CRASHED
        return None

    def record_failure(self, outcome: Outcome, message: str) -> None:
        """Record `outcome`; exclude the running statement and the rest of its cell from replay."""
        position = self.position
        if position is None or self.replay_limits.get(position.step) == 0:
            position = StatementStarted(len(self.results), 0, None)
        self.replay_limits[position.step] = (
            0 if position.step in self.replay_limits else position.statement
        )
        if position.step == len(self.results):
            self._add_result(StepResult(outcome, error_message=message, line=position.line))

    def _add_result(self, result: StepResult) -> None:
        if len(result.output) > self._remaining_output_chars:
            result = replace(
                result, output=result.output[: self._remaining_output_chars], output_truncated=True
            )
        self._remaining_output_chars -= len(result.output)
        self.results.append(result)


def _run_attempt(process: WorkerProcess, progress: _JobProgress) -> None:
    progress.position = None
    progress.remaining_seconds -= POLL_INTERVAL_SECONDS
    outcome = _monitor_process(process, progress)
    exit_code = process.stop()
    if progress.is_complete or outcome is Outcome.NOT_RUN:
        return
    if outcome is None and exit_code == -_SIGKILL and progress.remaining_retries:
        # The OOM killer may have chosen this worker because of another process.
        progress.remaining_retries -= 1
        return
    limits = progress.job.limits
    exit_description = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
    messages = {
        Outcome.OUT_OF_CPU: f"used more than {limits.cpu_seconds:g} CPU-seconds",
        Outcome.OUT_OF_TIME: f"waited for more than {limits.wall_seconds:g} seconds",
        Outcome.OUT_OF_MEMORY: f"needed more than {limits.memory_bytes / MB:.0f} MB of memory",
        Outcome.CRASHED: "started too many threads, or broke the process that ran it",
        None: f"ended the process with {exit_description}",
    }
    progress.record_failure(outcome or Outcome.CRASHED, messages[outcome])


def _monitor_process(process: WorkerProcess, progress: _JobProgress) -> Outcome | None:
    """Block until the worker exits or completes (None), or must be killed (the outcome)."""
    job, limits = progress.job, progress.job.limits
    journal = JournalReader(process.journal, job)
    step: int | None = None
    cpu_seconds = step_start_cpu = idle_seconds = 0.0
    while True:
        has_exited = process.wait(POLL_INTERVAL_SECONDS)
        # Measured before reading, so that a later step's usage is not charged to an earlier one.
        usage = _ResourceUsage() if has_exited else _measure_usage(process.get_pids())
        if failure := progress.read_journal(journal):
            return failure
        if has_exited or progress.is_complete:
            return None
        cpu_delta, cpu_seconds = max(usage.cpu_seconds - cpu_seconds, 0.0), usage.cpu_seconds
        # Count polls rather than clock time, which advances during system suspend.
        idle_delta = POLL_INTERVAL_SECONDS if not cpu_delta and not usage.is_runnable else 0.0
        progress.remaining_seconds -= cpu_delta + idle_delta
        idle_seconds += idle_delta
        running_step = progress.position.step if progress.position else None
        if running_step != step:
            step, idle_seconds = running_step, 0.0
            step_start_cpu = _measure_usage(process.get_pids()).cpu_seconds
        elif step is not None and cpu_seconds - step_start_cpu > get_cpu_limit(
            job.steps[step], limits
        ):
            return Outcome.OUT_OF_CPU
        elif idle_seconds > limits.wall_seconds:
            return Outcome.OUT_OF_TIME
        elif usage.rss_bytes > limits.memory_bytes + INTERPRETER_OVERHEAD_BYTES:
            return Outcome.OUT_OF_MEMORY
        elif usage.thread_count > limits.threads + 1:
            return Outcome.CRASHED
        if progress.remaining_seconds <= 0:
            return Outcome.NOT_RUN


@dataclass(frozen=True)
class _ResourceUsage:
    cpu_seconds: float = 0.0
    rss_bytes: int = 0
    thread_count: int = 0
    is_runnable: bool = False


def _measure_usage(pids: list[int]) -> _ResourceUsage:
    total = _ResourceUsage()
    for pid in pids:
        with suppress(psutil.Error), (process := psutil.Process(pid)).oneshot():
            # Other systems report every live process as "running".
            is_runnable = sys.platform == "linux" and process.status() in ("running", "disk-sleep")
            total = _ResourceUsage(
                total.cpu_seconds + sum(process.cpu_times()[:4]),
                total.rss_bytes + process.memory_info().rss,
                total.thread_count + process.num_threads(),
                total.is_runnable or is_runnable,
            )
    return total
