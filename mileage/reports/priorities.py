"""The orders in which sources are merged."""

from typing import Any

import sqlalchemy as sa

from mileage.derived.timeline import by_priority
from mileage.store import days, labels

COLUMNS = ["vehicle", "sources"]


def listed(connection: sa.Connection, vehicle: str | None) -> list[dict[str, Any]]:
    """Those that were set, with no vehicle for the fleet's. For one vehicle, the order that its sources end up in."""
    if vehicle:
        return [{"vehicle": vehicle, "sources": by_priority(connection, vehicle, days.sources_of(connection, vehicle))}]
    given = labels.current(connection, labels.Kind.PRIORITY)
    return [{"vehicle": key or None, "sources": order.split()} for key, order in sorted(given.items())]
