"""Run tasks and their jobs in parallel, on this machine or on a cluster."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

from descent_grader.sandbox.jobs import Job, JobResult
from descent_grader.sandbox.launchers import Launcher, open_launcher
from descent_grader.sandbox.scheduling import iter_completed
from descent_grader.sandbox.tasks import TaskFunction, forward_job, run_task
lazy from descent_grader.sandbox.dask_runner import DaskRunner
lazy from descent_grader.sandbox.process_pool import map_in_forks

MIN_TASKS_TO_FORK = 8
"""Each fork fills its own caches, which fewer tasks do not repay."""


class Runner(Protocol):
    is_local: bool
    """True if tasks run in this process or its forks, so that `function` is not pickled."""

    def run(self, jobs: Iterable[Job]) -> Iterator[JobResult]:
        """Yield results in completion order. `jobs` is consumed lazily, in the caller's thread."""

    def run_tasks[T, R](self, function: TaskFunction[T, R], arguments: Iterable[T]) -> Iterator[R]:
        """Like `run`, for the task `function(argument)` of each argument.

        A task may run in another process, never one of student code. `function`, the arguments
        and the results must be picklable.
        """

    def close(self) -> None:
        """Terminate every running worker."""


def open_runner(
    *,
    unconfined: bool = False,
    scheduler: str | None = None,
    worker_count: int | None = None,
    private_paths: Sequence[Path] = (),
) -> AbstractContextManager[Runner]:
    """Return a runner on the Dask `scheduler`, or on `worker_count` local cores (default: all).

    This function or `Runner.run` raises UserError if the sandbox is unavailable or would expose
    one of `private_paths`. Code runs unsandboxed only if `unconfined` is True.
    """
    if scheduler:
        return closing(DaskRunner(scheduler, unconfined))
    launcher = open_launcher(unconfined, private_paths)
    worker_count = worker_count or os.process_cpu_count() or 1
    # The sandbox implies Linux, where forking is safe.
    return closing(_LocalRunner(launcher, worker_count, can_fork=not unconfined))


class _LocalRunner:
    """Each thread or forked process runs one task, and supervises its worker process."""

    is_local = True

    def __init__(self, launcher: Launcher, worker_count: int, can_fork: bool) -> None:
        self._launcher, self._worker_count = launcher, worker_count
        self._can_fork = can_fork and worker_count > 1
        self._executor = ThreadPoolExecutor(worker_count, "sandbox")

    def run(self, jobs: Iterable[Job]) -> Iterator[JobResult]:
        return self._run_in_threads(forward_job, jobs)

    def run_tasks[T, R](self, function: TaskFunction[T, R], arguments: Iterable[T]) -> Iterator[R]:
        remaining = iter(arguments)
        first_arguments = list(islice(remaining, max(MIN_TASKS_TO_FORK, self._worker_count)))
        if not first_arguments:
            return iter(())
        arguments = chain(first_arguments, remaining)
        if not self._can_fork or len(first_arguments) < MIN_TASKS_TO_FORK:
            return self._run_in_threads(function, arguments)
        self._launcher.check()
        process_count = min(self._worker_count, len(first_arguments))
        run_function = partial(run_task, function, launcher=self._launcher)
        return map_in_forks(run_function, arguments, process_count)

    def _run_in_threads[T, R](
        self, function: TaskFunction[T, R], arguments: Iterable[T]
    ) -> Iterator[R]:
        self._launcher.check()
        return iter_completed(
            arguments,
            lambda argument: self._executor.submit(run_task, function, argument, self._launcher),
            lambda: self._worker_count,
        )

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._launcher.close()
        self._executor.shutdown()
