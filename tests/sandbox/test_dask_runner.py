"""A real scheduler and two workers, on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from descent_grader.errors import UserError
from descent_grader.sandbox import dask_runner, open_runner
from tests.sandbox.job_helpers import (
    get_outcomes,
    has_exited,
    make_call_step,
    make_job,
    run_steps,
    wait_until,
)

distributed = pytest.importorskip("distributed", reason="Dask is not installed (extra: cluster)")


@contextmanager
def start_dask_process(directory, *arguments):
    directory.mkdir()
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with psutil.Popen(command, cwd=directory, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            if not has_exited(process):
                process.kill()


def read_scheduler_address(file):
    try:
        return json.loads(file.read_text(encoding="utf-8"))["address"]
    except OSError, ValueError:
        return None


@pytest.fixture
def cluster(tmp_path):
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        options = ("--port", "0", "--scheduler-file", str(file))
        scheduler = stack.enter_context(
            start_dask_process(tmp_path / "scheduler", "scheduler", *options)
        )
        address = wait_until(lambda: read_scheduler_address(file))
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", ".")
        workers = [
            stack.enter_context(start_dask_process(tmp_path / name, "worker", address, *options))
            for name in "ab"
        ]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, scheduler, workers


def test_cluster_matches_local_results_and_handles_failures(
    cluster, sandboxed_runner, tmp_path, monkeypatch
):
    address, scheduler, workers = cluster
    steps = (
        "def f(): return open('data.csv').read()",
        f"import os; os.listdir({str(tmp_path / 'a')!r})",
        "os._exit(0)",
        make_call_step("f"),
    )
    files = {"data.csv": b"1,2"}
    with open_runner(scheduler=address) as runner:
        # Results equal the local ones, and the Dask worker's directory is not visible.
        results = run_steps(runner, *steps, files=files)
        assert get_outcomes(results) == ["ok", "error", "crashed", "ok"]
        assert results == run_steps(sandboxed_runner, *steps, files=files)

        def generate_jobs():
            for n in range(16):
                yield make_job(f"import time; time.sleep(0.3); {n} * {n}", key=str(n))
                if n == 5:
                    wait_until(lambda: len(workers[0].children(recursive=True)) == 3)
                    orphans.extend(workers[0].children(recursive=True))
                    workers[0].kill()

        orphans = []
        squares = sorted((int(r.key), r.steps[0].output) for r in runner.run(generate_jobs()))
        assert squares == [(n, f"{n * n}\n") for n in range(16)]
        assert wait_until(lambda: all(map(has_exited, orphans)))

        with monkeypatch.context() as patch, pytest.raises(UserError, match="another version"):
            patch.setattr(dask_runner, "compute_package_fingerprint", lambda: "another")
            run_steps(runner, "1")

        def generate_jobs_and_kill_scheduler():
            yield make_job("import time; time.sleep(60)")
            scheduler.kill()

        with pytest.raises(UserError, match="Grade again"):
            list(runner.run(generate_jobs_and_kill_scheduler()))


def test_connection_error_names_address(monkeypatch):
    monkeypatch.setattr(dask_runner, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(UserError, match=address):
            open_runner(scheduler=address)


def test_missing_dask_error_names_extra():
    # A new interpreter, because a resolved lazy import ignores `sys.modules`.
    script = """
import sys
sys.modules["distributed"] = None
from descent_grader.sandbox import open_runner
open_runner(scheduler="unused")
"""
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "[cluster]" in stderr.partition("UserError: ")[2]
