"""Each day's margin, which the days stored so far lack. Day state 7, queue format 3 and method 3 come with it.

It also leaves the mark by which those days are booked again, so that their silences are shared by time.
"""

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import add_column, create_view

revision = "0022"
down_revision = "0021"

DOUBTS = ("below_m", "above_m", "lasting_below_m", "lasting_above_m")
MARGIN = (*DOUBTS, "start_less_m", "start_more_m", "end_less_m", "end_more_m")
ALL_LESS = "below_m + start_less_m + end_less_m"
LESS = f"(CASE WHEN {ALL_LESS} > distance_m THEN distance_m ELSE {ALL_LESS} END)"
MORE = "(above_m + start_more_m + end_more_m)"
VIEW = "vehicle_daily_mileage"
EARLIER_COLUMNS = ["vin", "stat_date", "protocol", "distance_km", "first_odometer_km", "last_odometer_km"]
TOO_FEW_POINTS, POOR_FLAGS = 256, 1049380


def _is_within(percent: int, metres: int) -> str:
    sides = (LESS, MORE)
    return " AND ".join(f"({side} <= {metres} OR 100 * {side} <= {percent} * distance_m)" for side in sides)


QUERY = f"""
    SELECT vehicle_key AS vin, stat_date, UPPER(source) AS protocol, ROUND(distance_m / 1000.0, 3) AS distance_km,
           ROUND(first_reading_m / 1000.0, 3) AS first_odometer_km,
           ROUND(last_reading_m / 1000.0, 3) AS last_odometer_km,
           ROUND((distance_m - {LESS}) / 1000.0, 3) AS low_km,
           ROUND((distance_m + {MORE}) / 1000.0, 3) AS high_km,
           CASE WHEN (flags & {TOO_FEW_POINTS}) <> 0 THEN 'POOR'
                WHEN below_m IS NULL THEN
                    CASE WHEN (flags & {POOR_FLAGS}) <> 0 THEN 'POOR' WHEN flags <> 0 THEN 'FAIR' ELSE 'GOOD' END
                WHEN {_is_within(2, 500)} THEN 'GOOD'
                WHEN {_is_within(10, 2000)} THEN 'FAIR'
                ELSE 'POOR' END AS quality
    FROM mileage_day WHERE SUBSTR(vehicle_key, 1, 6) <> 'jt808:' AND counted_in IS NULL"""


def upgrade() -> None:
    for table in ("mileage_day", "mileage_change"):
        for name in MARGIN:
            add_column(table, sa.Column(name, sa.Integer))
    if _is_our_view():
        op.execute(f"DROP VIEW {VIEW}")
    create_view(VIEW, QUERY)
    _mark_for_rebooking()


def _mark_for_rebooking() -> None:
    connection = op.get_bind()
    has_days = connection.exec_driver_sql("SELECT 1 FROM mileage_day LIMIT 1").first()
    is_marked = connection.exec_driver_sql("SELECT 1 FROM mileage_meta WHERE name = 'rebooking'").first()
    if has_days and not is_marked:
        op.execute("INSERT INTO mileage_meta (name, value) VALUES ('rebooking', '')")


def _is_our_view() -> bool:
    found = sa.inspect(op.get_bind())
    if VIEW not in found.get_view_names():
        return False
    query = found.get_view_definition(VIEW).lower().replace("`", "")
    if "mileage_day" not in query or "<> 'jt808:'" not in query:
        return False
    if not query.rstrip(") ").endswith(("counted_in is null", "isnull(mileage_day.counted_in")):
        return False
    return [column["name"] for column in found.get_columns(VIEW)] == EARLIER_COLUMNS
