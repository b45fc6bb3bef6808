"""The watchdog thread that consecutive calls share."""

import pytest

from descent_grader.observation import timeout
from descent_grader.observation.timeout import CpuTimeout, run_with_timeout
from tests.sandbox.job_helpers import wait_until


def loop_forever():
    while True:
        pass


def test_watchdog_exits_when_idle_and_restarts():
    for _ in range(2):
        with pytest.raises(CpuTimeout):
            run_with_timeout(0.01, loop_forever)
        assert wait_until(lambda: not timeout._watchdog._is_running)


def test_outer_deadline_outlives_an_inner_call():
    def call_then_loop():
        run_with_timeout(60, lambda: None)
        loop_forever()

    with pytest.raises(CpuTimeout):
        run_with_timeout(0.01, call_then_loop)


def test_expired_deadline_does_not_interrupt_the_next_call():
    with pytest.raises(CpuTimeout):
        run_with_timeout(0.01, loop_forever)
    run_with_timeout(60, lambda: timeout.sleep(3 * timeout.POLL_INTERVAL_SECONDS))
