"""Handing a tachograph import to the workers, or running it here if there are none."""

import time
from collections.abc import Callable

from celery.result import denied_join_result

from mileage.days.store import Store
from mileage.events.tachograph import importing, runs
from mileage.events.tachograph.source import Source
from mileage.inputs.documents.packages import ImportRequest
from workers.app import TACHOGRAPH, app
from workers.tasks.fan_out import count_workers

STILL_S = 60
"""Whoever waits for a run that stands still this long carries on with it."""


def begin(store: Store, request: ImportRequest, who: str) -> int:
    """Put a run on record, and return its number. Nothing is read yet."""
    Source(store.settings).close()  # refuses missing settings before anything is on record
    return runs.begin(store, request, who)


def hand_over(store: Store, number: int, on_step: Callable[[], None] = lambda: None) -> bool:
    """Send the run to the workers and return True. If there are none, finish it here and return False."""
    if not count_workers(store.settings):
        importing.finish(store, number, on_step)
        return False
    send(number)
    return True


def send(number: int) -> None:
    """Queue the run's task, and wait for nothing."""
    with denied_join_result():
        app.send_task(TACHOGRAPH, (number,), ignore_result=True)


def wait(store: Store, number: int, on_step: Callable[[], None]) -> None:
    """Return when the run has ended. `on_step` is called whenever it has moved on."""
    last_progress = None
    moved_at = time.monotonic()
    while True:
        (run,) = runs.listed(store, number)
        if run["status"] != runs.RUNNING:
            return
        with store.engine.connect() as connection:
            progress = runs.read(connection, number).progress
        if progress != last_progress:
            last_progress = progress
            moved_at = time.monotonic()
            on_step()
        if time.monotonic() > moved_at + STILL_S:
            importing.finish(store, number, on_step)
        time.sleep(0.2)
