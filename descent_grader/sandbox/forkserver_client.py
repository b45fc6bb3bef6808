"""The grader's client of the fork server and of its worker processes."""

import json
import os
import pickle
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO
lazy import fcntl

from descent_grader.errors import UserError
from descent_grader.sandbox import interpreter, preload
from descent_grader.sandbox.jobs import Job
from descent_grader.sandbox.protocol import (
    MAX_PACKET_BYTES,
    READY,
    SCRATCH_DIRECTORY,
    WorkerRequest,
)

# Lazy, because it loads libc, which fails on Windows.
lazy from descent_grader.sandbox.linux_bindings import create_memory_file

_CREDENTIALS = struct.Struct("iII")


def _make_unavailable_error(cause: str) -> UserError:
    return UserError(
        f"Students' code cannot be confined here: {cause}.\n"
        "To run it anyway, with all the rights of your account, pass --unconfined."
    )


class SandboxLauncher:
    """Starts the fork server immediately, and blocks on it only at first use."""

    def __init__(self, private_paths: Sequence[Path] = ()) -> None:
        if sys.platform != "linux":
            system_name = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform)
            raise _make_unavailable_error(f"confinement needs Linux, and this is {system_name}")
        self._private_paths = [path.resolve() for path in private_paths]
        self._lock = threading.Lock()
        self._readable_paths: list[Path] = []
        self._is_checked = False
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with child_socket:
            self._server = subprocess.Popen(
                interpreter.build_command("descent_grader.sandbox.forkserver"),
                stdin=child_socket.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._stderr_file,
                cwd="/",
                env=interpreter.build_environment(SCRATCH_DIRECTORY),
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        return self._server.poll() is None

    def check(self) -> None:
        """Raise UserError if no worker can be isolated, or one of `private_paths` is readable."""
        if self._is_checked:
            return
        with self._lock:
            self._readable_paths = self._readable_paths or [
                Path(path) for path in self._receive_reply()["readable"]
            ]
        for path in self._private_paths:
            if exposing_paths := [
                root for root in self._readable_paths if path.is_relative_to(root)
            ]:
                raise UserError(
                    f"{path} lies inside {exposing_paths[0]}, which students' code can read. "
                    "Move it elsewhere."
                )
        with self.start_worker(WorkerRequest(Job("", ()), 0, {})):
            self._is_checked = True

    @contextmanager
    def start_worker(self, request: WorkerRequest) -> Iterator[_SandboxedProcess]:
        with ExitStack() as stack:
            status_socket, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
            stack.enter_context(status_socket)
            # SO_PASSCRED reports the sender's PID as seen from this PID namespace.
            status_socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            # Memory files, so that a full disk is not reported as a crash of student code.
            with (
                child_socket,
                create_memory_file() as request_file,
                create_memory_file() as journal_file,
            ):
                pickle.dump(request, request_file)
                request_file.seek(0)
                # Reopened to get an independent file offset.
                journal = stack.enter_context(
                    Path(f"/proc/self/fd/{journal_file.fileno()}").open("rb")
                )
                descriptors = [request_file.fileno(), journal_file.fileno(), child_socket.fileno()]
                namespace_pid = self.send_request(
                    {"start": preload.detect_optional_modules(request.job)}, descriptors
                )["pid"]
            process = _SandboxedProcess(self, namespace_pid, status_socket, journal)
            stack.callback(process.stop)
            process.wait_until_ready()
            yield process

    def send_request(self, request: object, descriptors: Sequence[int] = ()) -> Any:
        with self._lock, self._exclude_other_processes():
            with suppress(OSError):  # `_receive_reply` reports a terminated server
                socket.send_fds(self._socket, [json.dumps(request).encode("ascii")], descriptors)
            return self._receive_reply()

    @contextmanager
    def _exclude_other_processes(self) -> Iterator[None]:
        """Forks of the grader share the socket. The OS releases a killed holder's file lock."""
        if self._stderr_file.closed:
            yield
            return
        fcntl.lockf(self._stderr_file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self._stderr_file, fcntl.LOCK_UN)

    def _receive_reply(self) -> Any:
        message = b""
        with suppress(OSError):
            message = self._socket.recv(MAX_PACKET_BYTES)
        if not message:
            stderr = (
                b""
                if self._stderr_file.closed
                else os.pread(self._stderr_file.fileno(), MAX_PACKET_BYTES, 0)
            )
            last_line = stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
            raise UserError(
                f"The process that runs students' code stopped ({last_line or 'it was killed'}). "
                "Grade again to do what is left."
            )
        reply = json.loads(message)
        if "error" in reply:
            raise _make_unavailable_error(reply["error"])
        return reply

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if not self._readable_paths:
            self._server.kill()  # still preloading, so it has no workers
        self._server.wait()
        with self._lock:
            self._socket.close()
            self._stderr_file.close()


class _SandboxedProcess:
    def __init__(
        self,
        launcher: SandboxLauncher,
        namespace_pid: int,
        status_socket: socket.socket,
        journal: BinaryIO,
    ) -> None:
        self.journal = journal
        self._launcher, self._namespace_pid = launcher, namespace_pid
        self._status_socket = status_socket
        self._pid = 0
        self._exit_code: int | None = None

    def wait_until_ready(self) -> None:
        """The first message precedes any student code, so it is trusted."""
        message, ancillary_data, _, _ = self._status_socket.recvmsg(
            MAX_PACKET_BYTES, socket.CMSG_SPACE(_CREDENTIALS.size)
        )
        if message != READY:
            self.stop()
            raise _make_unavailable_error(
                message.decode("utf-8", "replace") or "a worker process exited during start-up"
            )
        self._pid = _CREDENTIALS.unpack(ancillary_data[0][2])[0]

    def wait(self, timeout: float) -> bool:
        self._status_socket.settimeout(timeout)
        try:
            self._status_socket.recv(1)
        except TimeoutError:
            return False
        return True

    def get_pids(self) -> list[int]:
        return [self._pid]

    def stop(self) -> int:
        if self._exit_code is None:
            self._exit_code = self._launcher.send_request({"stop": self._namespace_pid})["code"]
        return self._exit_code
