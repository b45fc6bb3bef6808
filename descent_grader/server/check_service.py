"""The JupyterHub service that decides closed-book answers. It runs no student code.

It runs as the course account, in the course directory, and listens on a Unix socket.
"""

import asyncio
import json
import logging
import multiprocessing
import os
import signal
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from jupyterhub.services.auth import HubAuth
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_unix_socket
from tornado.web import Application, HTTPError, RequestHandler

from course_lib.language import LANGUAGES
from descent_grader.config.course import Course
from descent_grader.hub.layout import INSTRUCTORS, STUDENTS
from descent_grader.observation.serialization import JsonValue
from descent_grader.runtime.check_protocol import (
    MAX_REQUEST_BYTES,
    SOCKET_VARIABLE,
    CheckRefusedError,
)
from descent_grader.server import check_worker
from descent_grader.server.check_attempts import (
    AttemptKey,
    CheckAttemptStore,
    compute_answer_digest,
)
from descent_grader.server.check_worker import CheckJob

# A check is two requests, so this allows "Run All" twice a minute on 30 closed-book exercises.
MAX_REQUESTS_PER_MINUTE = 120
MAX_WORKER_COUNT = 4
MAX_NAME_LENGTH = 200

type UserLookup = Callable[[str], Awaitable[dict[str, Any] | None]]
"""From a token to JupyterHub's user model, or None."""


class CheckService:
    def __init__(self, course_root: Path, find_user: UserLookup) -> None:
        self.course_root, self.find_user = course_root, find_user
        self._attempts = CheckAttemptStore(course_root)
        self._request_times: dict[str, deque[float]] = defaultdict(deque)
        # One request at a time for each user: it makes counting atomic and sharing workers fair.
        self.user_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._pool = _create_pool()

    def listen(self, socket_path: Path) -> HTTPServer:
        routes: Any = [(r"/(inputs|verdict)", CheckHandler, {"service": self})]
        server = HTTPServer(
            Application(routes),
            max_body_size=MAX_REQUEST_BYTES,
            idle_connection_timeout=30,
            body_timeout=30,
        )
        server.add_socket(bind_unix_socket(str(socket_path), mode=0o666, backlog=1024))
        return server

    def close(self) -> None:
        self._pool.shutdown()
        self._attempts.close()

    def enforce_rate_limit(self, login: str) -> None:
        times, now = self._request_times[login], time.monotonic()
        while times and times[0] < now - 60:
            times.popleft()
        if len(times) >= MAX_REQUESTS_PER_MINUTE:
            raise CheckRefusedError("rate-limit")
        times.append(now)

    def is_released(self, assignment: str) -> bool:
        config = Course(self.course_root).load_nbgrader_config()
        outbound = Path(config.Exchange.root, config.CourseDirectory.course_id, "outbound")
        return (outbound / assignment).is_dir()

    async def run_in_worker[T](self, function: Callable[..., T], *arguments: object) -> T:
        """Processes, because the formula engine's precision and the CPU timeout are global."""
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(function, *arguments))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = _create_pool()
            raise

    async def decide_attempt(
        self, job: CheckJob, observation: JsonValue, may_count: bool
    ) -> JsonValue:
        """Return the verdict and the remaining attempts. Repeating an answer uses none."""
        key = AttemptKey(job.student_id, job.assignment, job.exercise_id)
        digests, digest = self._attempts.query_digests(key), compute_answer_digest(observation)
        limit = Course.open(self.course_root).check_attempts
        if digest not in digests and len(digests) >= limit:
            raise CheckRefusedError("no-attempts")
        if digest not in digests and not may_count:
            raise CheckRefusedError("not-counted")
        verdict = await self.run_in_worker(check_worker.decide_observation, job, observation)
        # Stored before the reply, so no verdict is uncounted. A lost reply can be requested again.
        self._attempts.insert_attempt(key, digest)
        return {"verdict": verdict, "remaining": max(0, limit - len(digests | {digest}))}


class CheckHandler(RequestHandler):
    def initialize(self, service: CheckService) -> None:
        self.service = service

    async def post(self, action: str) -> None:
        token = self.request.headers.get("Authorization", "").removeprefix("token ")
        user = await self.service.find_user(token) if token else None
        if not user or {INSTRUCTORS, STUDENTS}.isdisjoint(user.get("groups", ())):
            raise HTTPError(403)
        try:
            self.service.enforce_rate_limit(user["name"])
            async with self.service.user_locks[user["name"]]:
                self.write(await self._perform_action(action, user))
        except CheckRefusedError as error:
            self.set_status(429 if error.code == "rate-limit" else 409)
            self.write({"refusal": error.code})

    async def _perform_action(self, action: str, user: dict[str, Any]) -> JsonValue:
        body, service = self._parse_body(), self.service
        is_instructor = INSTRUCTORS in user["groups"]
        job = CheckJob(
            service.course_root,
            body["assignment"],
            body["exercise"],
            student_id=body["student_id"] if is_instructor else user["name"],
            entered_student_id=body["student_id"],
            language=body["language"],
        )
        # `list_lessons` keeps a path out of `assignment`.
        if job.assignment not in Course(service.course_root).list_lessons() or not (
            is_instructor or service.is_released(job.assignment)
        ):
            raise CheckRefusedError("unknown")
        if action == "inputs":
            return await service.run_in_worker(check_worker.pickle_execution_request, job)
        if not isinstance(observation := body.get("observation"), dict):
            raise HTTPError(400, "observation must be an object")
        if is_instructor:
            verdict = await service.run_in_worker(check_worker.decide_observation, job, observation)
            return {"verdict": verdict, "remaining": None}
        return await service.decide_attempt(job, observation, body.get("may_count") is True)

    def _parse_body(self) -> dict[str, Any]:
        try:
            body = json.loads(self.request.body)
        except ValueError, RecursionError:
            raise HTTPError(400, "the body is not JSON") from None
        if not isinstance(body, dict) or body.get("language") not in LANGUAGES:
            raise HTTPError(400, "language is missing or unknown")
        for name in ("assignment", "exercise", "student_id"):
            if not isinstance(body.get(name), str) or len(body[name]) > MAX_NAME_LENGTH:
                raise HTTPError(400, f"{name} must be at most {MAX_NAME_LENGTH} characters")
        return body


def _create_pool() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([check_worker.__name__])
    worker_count = min(MAX_WORKER_COUNT, os.process_cpu_count() or 1)
    return ProcessPoolExecutor(worker_count, context, initializer=check_worker.exit_with_parent)


async def run_service() -> None:
    hub_auth = HubAuth()
    # Without the cache, so that a revoked token is refused at once.
    service = CheckService(
        Path.cwd(), lambda token: hub_auth.user_for_token(token, use_cache=False, sync=False)
    )
    service.listen(Path(os.environ[SOCKET_VARIABLE]))
    stopped = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopped.set)
    await stopped.wait()
    service.close()


if __name__ == "__main__":
    logging.basicConfig(format="[%(levelname).1s %(asctime)s check service] %(message)s")
    asyncio.run(run_service())
