"""The orders of sources that people have set. `source_order` ranks the sources that they leave out."""

from typing import Any

import sqlalchemy as sa

from mileage.days import day_sources
from mileage.db import labels
from mileage.timeline.vehicle_days import by_priority, prioritised

COLUMNS = ["vehicle", "sources"]


def listed(connection: sa.Connection, vehicle: str | None) -> list[dict[str, Any]]:
    """Every order that was set, where the fleet's has no vehicle. For one vehicle, its sources that those name."""
    given = labels.current(connection, labels.LabelKind.PRIORITY)
    if vehicle:
        sources = [name for name in day_sources.sources_of(connection, vehicle) if name in prioritised(given, vehicle)]
        return [{"vehicle": vehicle, "sources": by_priority(given, vehicle, sources)}]
    return [{"vehicle": key or None, "sources": order.split()} for key, order in sorted(given.items())]
