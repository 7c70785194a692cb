"""From a command's filters to the days that it is about."""

from datetime import date
from typing import NamedTuple

from mileage.accounts.scope import EVERYTHING
from mileage.reports import daily, filters
from workers import runtime
from workers.cli.output import say


class Selected(NamedTuple):
    selection: daily.Selection
    was_explained: bool
    """Whether a notice was given about a vehicle that was asked for."""


def select(
    first: date,
    last: date,
    vehicles: list[str] | None,
    source: str | None = None,
    group: str | None = None,
    as_of: str | None = None,
) -> Selected:
    """Turn a command's filters into a selection, and print any notices about them."""
    revision = None
    if as_of is not None:
        from mileage.changes import feed  # it loads every feature that follows the changes

        revision = feed.as_of(runtime.store(), as_of)
    period = daily.Selection(first, last, as_of=revision)
    selection, notices = filters.narrow(runtime.store(), EVERYTHING, period, vehicles or (), source, group)
    for notice in notices:
        say(notice)
    return Selected(selection, was_explained=bool(notices) and selection.vehicles is not None)
