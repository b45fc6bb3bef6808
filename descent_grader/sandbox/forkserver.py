"""The fork server, which preloads modules and forks every sandboxed worker.

It runs in a new interpreter and receives only module names and process ids. Jobs and results
travel in files whose descriptors it passes on unread, so a worker's memory holds no data of the
grader or of another student.

It is PID 1 of a PID namespace and exits when the grader's socket closes. However the grader
terminates, the kernel then kills every worker.
"""

import gc
import json
import os
import pickle
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from descent_grader.sandbox import isolation, linux_bindings, preload, seccomp_policy, worker
from descent_grader.sandbox.protocol import MAX_PACKET_BYTES, READY, WorkerRequest


def main() -> None:
    grader_socket = socket.socket(fileno=os.dup(0))
    preload.load_course_modules()
    try:
        isolation.require_landlock()
        with isolation.explain_failure("libseccomp (Debian's libseccomp2) could not be loaded"):
            bpf = seccomp_policy.compile_filter()
        readable_paths = isolation.get_readable_paths()
        isolation.unshare_namespaces()
        if pid := os.fork():
            grader_socket.close()
            os.close(0)
            os.waitpid(pid, 0)
            os._exit(0)
        server = _ForkServer(readable_paths, bpf)
        _send_reply(grader_socket, {"readable": [str(path) for path in readable_paths]})
        server.serve_requests(grader_socket)
    except Exception as error:
        with suppress(OSError):
            _send_reply(grader_socket, {"error": str(error) or repr(error)})
    os._exit(0)


def _send_reply(grader_socket: socket.socket, message: object) -> None:
    grader_socket.send(json.dumps(message).encode("ascii"))


class _ForkServer:
    def __init__(self, readable_paths: Sequence[Path], bpf: bytes) -> None:
        # /proc is not mounted after `enter_minimal_root`.
        self.pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)
        self.statm_descriptor = os.open("/proc/self/statm", os.O_RDONLY)
        isolation.enter_minimal_root(readable_paths)
        self.landlock_rules, self.bpf = isolation.build_landlock_rules(readable_paths), bpf
        self.loaded_modules: set[str] = set()

    def serve_requests(self, grader_socket: socket.socket) -> None:
        gc.freeze()  # else each fork's first collection would copy every page
        while True:
            message, descriptors, _, _ = socket.recv_fds(grader_socket, MAX_PACKET_BYTES, 3)
            match json.loads(message or b"null"):
                case {"start": modules}:
                    _send_reply(grader_socket, {"pid": self.fork_worker(modules, descriptors)})
                case {"stop": pid}:
                    os.kill(pid, signal.SIGKILL)
                    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                    _send_reply(grader_socket, {"code": exit_code})
                case _:
                    return

    def fork_worker(self, modules: list[str], descriptors: list[int]) -> int:
        if new_modules := [module for module in modules if module not in self.loaded_modules]:
            preload.load_optional_modules(new_modules)
            self.loaded_modules.update(new_modules)
            gc.collect()
            gc.freeze()
        page_count = int(os.pread(self.statm_descriptor, 100, 0).split()[0])
        address_space = page_count * os.sysconf("SC_PAGE_SIZE")
        linux_bindings.unshare(linux_bindings.CLONE_NEWPID)
        if (pid := os.fork()) == 0:
            self.run_worker(address_space, *descriptors)
        linux_bindings.set_namespace(self.pid_namespace, linux_bindings.CLONE_NEWPID)
        for descriptor in descriptors:
            os.close(descriptor)
        return pid

    def run_worker(
        self,
        address_space: int,
        request_descriptor: int,
        journal_descriptor: int,
        status_descriptor: int,
    ) -> NoReturn:
        try:
            with open(request_descriptor, "rb") as file:
                request: WorkerRequest = pickle.load(file)
            _close_descriptors_except(journal_descriptor, status_descriptor)
            isolation.isolate_worker(
                request.job, self.landlock_rules, self.bpf, address_space + worker.HEADROOM_BYTES
            )
            sys.dont_write_bytecode = True
            worker.prepare_process(request)
            os.write(status_descriptor, READY)
        except BaseException as error:
            os.write(status_descriptor, (str(error) or repr(error)).encode("utf-8", "replace"))
        else:
            worker.execute_request(request, journal_descriptor)
        finally:
            os._exit(1)


def _close_descriptors_except(*kept_descriptors: int) -> None:
    """Inherited descriptors bypass the read-only mounts: fchmod works even on /dev/null's."""
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for standard_descriptor in range(3):
        os.dup2(null_descriptor, standard_descriptor)
    range_start = 3
    for descriptor in (*sorted(kept_descriptors), 2**31):
        linux_bindings.close_range(range_start, descriptor - 1)
        range_start = descriptor + 1
