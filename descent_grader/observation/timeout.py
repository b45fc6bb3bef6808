"""Interrupt Python code after a CPU timeout. Uses a thread, because Windows has no SIGALRM."""

import _thread
import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic, process_time, sleep

# Blocked code uses no CPU, so wall time is limited too; the factor allows for a loaded machine.
WALL_CLOCK_FACTOR = 10
POLL_INTERVAL_SECONDS = 0.05


class CpuTimeout(BaseException):
    """Derives from `BaseException`, so that a student's `except Exception` does not catch it."""


@dataclass(eq=False)
class _Deadline:
    thread_id: int
    cpu_time: float
    wall_time: float


class _Watchdog:
    """Consecutive calls share one thread, which exits at the first poll that finds no deadline."""

    def __init__(self) -> None:
        self.reset_state()

    def reset_state(self) -> None:
        self._lock = _thread.allocate_lock()
        self._deadlines: set[_Deadline] = set()
        self._is_running = False

    def add_deadline(self, deadline: _Deadline) -> None:
        with self._lock:
            if not self._is_running:
                # Not a `threading.Thread`, which would count against the student's thread limit.
                _thread.start_new_thread(self._poll_deadlines, ())
                self._is_running = True
            self._deadlines.add(deadline)

    def remove_deadline(self, deadline: _Deadline) -> None:
        with self._lock:
            self._deadlines.discard(deadline)

    def _poll_deadlines(self) -> None:
        while True:
            sleep(POLL_INTERVAL_SECONDS)
            with self._lock:
                self._is_running = False  # stays False if MemoryError ends this thread
                if not self._deadlines:
                    return
                for deadline in self._deadlines:
                    if process_time() > deadline.cpu_time or monotonic() > deadline.wall_time:
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(
                            ctypes.c_ulong(deadline.thread_id), ctypes.py_object(CpuTimeout)
                        )
                self._is_running = True


_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_watchdog.reset_state)


def run_with_timeout(timeout: float, function: Callable[[], None]) -> None:
    """Call `function`, and raise `CpuTimeout` in it after `timeout` seconds of CPU time."""
    deadline = _Deadline(
        _thread.get_ident(), process_time() + timeout, monotonic() + WALL_CLOCK_FACTOR * timeout
    )
    try:
        try:
            _watchdog.add_deadline(deadline)
            function()
        finally:
            _watchdog.remove_deadline(deadline)
    finally:
        _watchdog.remove_deadline(deadline)  # CpuTimeout may have interrupted the first call
