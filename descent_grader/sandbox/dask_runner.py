"""Run tasks on a Dask cluster. Each Dask worker has its own fork server; no disk is shared."""

import pickle
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, Future
from functools import lru_cache
from typing import Any

lazy from distributed import Client, KilledWorker

from descent_grader.errors import UserError
from descent_grader.package_fingerprint import compute_package_fingerprint
from descent_grader.sandbox.jobs import Job, JobResult
from descent_grader.sandbox.launchers import Launcher, open_launcher
from descent_grader.sandbox.scheduling import iter_completed
from descent_grader.sandbox.tasks import TaskFunction, forward_job, run_task

CONNECT_TIMEOUT_SECONDS = 10
NO_WORKER_TIMEOUT_SECONDS = 120
RETRY_COUNT = 3


class DaskRunner:
    is_local = False

    def __init__(self, address: str, unconfined: bool) -> None:
        try:
            self._client: Any = Client(
                address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except ImportError as error:
            raise UserError(
                '--scheduler needs Dask. In the checkout, run: pip install ".[cluster]"'
            ) from error
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
        self._address, self._unconfined = address, unconfined
        # Dask reschedules the tasks of a lost worker by itself. These retries are for a live
        # worker whose fork server was killed.
        self._executor = self._client.get_executor(pure=False, retries=RETRY_COUNT)
        self._thread_count = 0
        self._last_poll_time = self._last_worker_time = float("-inf")

    def run(self, jobs: Iterable[Job]) -> Iterator[JobResult]:
        return self.run_tasks(forward_job, jobs)

    def run_tasks[T, R](self, function: TaskFunction[T, R], arguments: Iterable[T]) -> Iterator[R]:
        self._last_worker_time = time.monotonic()
        # As a task's result, it reaches each worker once. Scattered data is lost with its worker.
        pickled_function = self._client.submit(bytes, pickle.dumps(function), pure=False)

        def submit_task(argument: T) -> Future[R]:
            future: Future[R] = self._executor.submit(
                run_on_worker,
                pickled_function,
                pickle.dumps(argument),
                self._unconfined,
                compute_package_fingerprint(),
            )
            return future

        try:
            yield from iter_completed(arguments, submit_task, self._get_thread_count)
        except (CancelledError, KilledWorker) as error:
            raise self._make_cluster_error(error) from error

    def _get_thread_count(self) -> int:
        """Return the cluster's thread count, polled once a second because workers may change."""
        now = time.monotonic()
        if now - self._last_poll_time >= 1:
            if self._client.status != "running":
                raise self._make_cluster_error("the scheduler disconnected")
            try:
                self._thread_count, self._last_poll_time = (
                    sum(self._client.nthreads().values()),
                    now,
                )
            except OSError as error:
                raise self._make_cluster_error(error) from error
        if self._thread_count:
            self._last_worker_time = now
        elif now - self._last_worker_time > NO_WORKER_TIMEOUT_SECONDS:
            raise self._make_cluster_error(
                f"it has had no workers for {NO_WORKER_TIMEOUT_SECONDS} seconds"
            )
        return max(self._thread_count, 1)

    def _make_cluster_error(self, cause: object) -> UserError:
        return UserError(
            f"The cluster at {self._address} failed: {cause}. Grade again to do what is left."
        )

    def close(self) -> None:
        self._client.close()


_launchers: dict[bool, Launcher] = {}
_launchers_lock = threading.Lock()
# Cached, so that the tasks of one function share its caches.
_load_function = lru_cache(maxsize=2)(pickle.loads)


def run_on_worker(
    pickled_function: bytes, pickled_argument: bytes, unconfined: bool, expected_fingerprint: str
) -> Any:
    if expected_fingerprint != compute_package_fingerprint():
        raise UserError(
            "A Dask worker has another version of the course than this machine, and could give "
            "other marks. Install the same version everywhere, and restart the workers."
        )
    with _launchers_lock:
        launcher = _launchers.pop(unconfined, None)
        if launcher and not launcher.is_alive:
            launcher.close()
            launcher = None
        launcher = launcher or open_launcher(unconfined)
        try:
            launcher.check()
        except UserError:
            launcher.close()
            raise
        _launchers[unconfined] = launcher
        function = _load_function(pickled_function)
    return run_task(function, pickle.loads(pickled_argument), launcher)
