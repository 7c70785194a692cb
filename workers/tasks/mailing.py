"""Having documents mailed by the workers, or by this process if there are none."""

from collections.abc import Callable

from celery.result import denied_join_result

from mileage.billing import mailing
from mileage.core.messages import Message, counted
from mileage.days.store import Store
from workers.app import MAIL, app
from workers.tasks import fan_out, periodic

NAMED_IN_FLOWER = 10


def send(store: Store, who: str, order: mailing.Order, notify: Callable[[Message], None]) -> list[mailing.Row]:
    """As `mailing.send`. `notify` is told if there is a broker, and no worker answers."""
    mailing.check(store, order)
    if not periodic.may_have_workers(store.settings):
        return mailing.send(store, who, order)
    if fan_out.count_workers(store.settings):
        return mailing.send(store, who, order, hand_over)
    notify(Message("No worker answers, so the mails are sent without one."))
    return mailing.send(store, who, order)


def hand_over(numbers: list[int]) -> None:
    """Queue one task for all of these documents, so that a slow mail server holds up only one worker."""
    with denied_join_result():
        app.send_task(MAIL, (numbers,), argsrepr=summary(numbers), ignore_result=True)


def summary(numbers: list[int]) -> str:
    """What Flower shows in the place of a task's arguments."""
    named = ", ".join(map(str, numbers[:NAMED_IN_FLOWER]))
    return f"{counted(len(numbers), 'document')}: {named}{', …' if len(numbers) > NAMED_IN_FLOWER else ''}"
