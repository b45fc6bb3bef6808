"""Reserve a task for one browser tab. Call these inside `MarkingLesson.open_transaction`."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, insert, or_, select

from descent_grader.datetime_parsing import get_utc_now
from descent_grader.server.marking.lesson import MarkingLesson
from descent_grader.server.marking.tables import LEASES

LEASE_DURATION = timedelta(minutes=3)
"""The page renews every 30 seconds; a browser slows a background tab to once a minute."""


@dataclass(frozen=True)
class Client:
    id: str
    """Random for each browser tab."""
    marker: str


def release_lease(lesson: MarkingLesson, client: Client) -> dict[str, str]:
    """Drop the lease of `client` and the expired ones; return the others' markers by task key."""
    is_released = or_(LEASES.c.client == client.id, LEASES.c.expires < get_utc_now())
    lesson.db.execute(delete(LEASES).where(is_released))
    return dict(lesson.db.execute(select(LEASES.c.task, LEASES.c.marker)).all())


def acquire_lease(lesson: MarkingLesson, client: Client, task_key: str) -> None:
    """`release_lease` must have shown, in this transaction, that `task_key` is free."""
    expires = get_utc_now() + LEASE_DURATION
    lesson.db.execute(
        insert(LEASES).values(
            client=client.id, task=task_key, marker=client.marker, expires=expires
        )
    )
