"""The orders in which sources are merged."""

from typing import Any

import sqlalchemy as sa

from mileage.days import day_table
from mileage.db import labels
from mileage.timeline.vehicle_days import by_priority

COLUMNS = ["vehicle", "sources"]


def listed(connection: sa.Connection, vehicle: str | None) -> list[dict[str, Any]]:
    """Every order that was set, where the fleet's has no vehicle. For one vehicle, the order that results for it."""
    given = labels.current(connection, labels.LabelKind.PRIORITY)
    if vehicle:
        sources = day_table.sources_of(connection, vehicle)
        return [{"vehicle": vehicle, "sources": by_priority(given, vehicle, sources)}]
    return [{"vehicle": key or None, "sources": order.split()} for key, order in sorted(given.items())]
