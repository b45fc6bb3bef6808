"""Run tasks in forks of the grader, which share its loaded exercises and its fork server."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from descent_grader.errors import UserError
from descent_grader.sandbox.scheduling import iter_completed
from descent_grader.shared_cache import SharedCache, set_shared_cache

_function: Callable[[Any], Any]


def map_in_forks[T, R](
    function: Callable[[T], R], arguments: Iterable[T], process_count: int
) -> Iterator[R]:
    """Yield results in completion order. Arguments and results are pickled; `function` is not."""
    context = multiprocessing.get_context("fork")
    with (
        TemporaryDirectory(prefix="descent-", ignore_cleanup_errors=True) as cache_directory,
        ProcessPoolExecutor(
            process_count, context, _initialize_process, (function, Path(cache_directory))
        ) as executor,
    ):
        try:
            yield from iter_completed(
                arguments, lambda each: executor.submit(_call_function, each), lambda: process_count
            )
        except BrokenProcessPool:
            raise UserError(
                "A grading process was killed. Grade again to do what is left."
            ) from None
        finally:
            executor.kill_workers()


def _initialize_process(function: Callable[[Any], Any], cache_directory: Path) -> None:
    global _function
    _function = function
    set_shared_cache(SharedCache(cache_directory))
    gc.freeze()  # else a collection would copy every page, and finalize the parent's connections
    gc.set_threshold(100_000)  # at the default, collections take 8% of deciding
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Formgrader's server has a handler
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would keep the grading lock and the fork server's socket open."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _call_function(argument: Any) -> Any:
    return _function(argument)
