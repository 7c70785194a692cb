"""Vehicles are derived together, and each still gets its own result."""

import sqlalchemy as sa

from mileage.api.database import using
from mileage.core.calendar import zone_named
from mileage.jobs import job_updates
from mileage.jobs.rules.time_texts import exactly, to_the_second
from tests.drives import at, drive, point, put, sound
from tests.jobs.making import job


def statements_to_enter(store, vehicles):
    for vehicle in vehicles:
        put(store, drive(10, odometer=sound), vehicle)
    job_updates.update_due(store, job_updates.ALL)
    statements = []

    def note(connection, cursor, statement, *rest):
        statements.append(statement)

    sa.event.listen(store.engine, "before_cursor_execute", note)
    using(store).jobs.put_all([job(4, 30, id=vehicle, vehicle=vehicle) for vehicle in vehicles])
    sa.event.remove(store.engine, "before_cursor_execute", note)
    return len(statements)


def test_twenty_vehicles_jobs_take_no_more_statements_than_two(store):
    statements_to_enter(store, ["first"])  # the fleet's pace is learned once
    for_two = statements_to_enter(store, ["van", "bus"])
    assert statements_to_enter(store, [f"truck-{number}" for number in range(20)]) <= for_two


def test_jobs_that_reach_back_by_different_days_each_get_their_own_km(store):
    def put_day(vehicle, day, from_km):
        """Ten km, in the ten minutes from noon."""
        noon_ms = at(f"2026-06-{day:02}T12:00")
        points = [point(60 * km, from_km + km, 60, 1000 + from_km + km, start=noon_ms) for km in range(11)]
        put(store, points, vehicle)

    days_by_vehicle = {"new": [9], "daily": [6, 7, 8, 9], "idle": [2, 3, 9]}
    for vehicle, days in days_by_vehicle.items():
        for index, day in enumerate(days):
            put_day(vehicle, day, from_km=10 * index)
    starts = {"new": "2026-06-09T12:04", "daily": "2026-06-06T12:03", "idle": "2026-06-03T12:02"}
    jobs = [job(90, id=vehicle, vehicle=vehicle, started_at=start) for vehicle, start in starts.items()]
    office = using(store)
    office.jobs.put_all([*jobs, job(90, id="unheard", vehicle="unheard")])

    done_km = {each["id"]: each["done_km"] for each in office.jobs.find()}
    assert done_km == {"new": 6, "daily": 37, "idle": 18, "unheard": 0}


def test_times_have_the_offset_of_their_own_side_of_a_clock_change():
    vienna = zone_named("Europe/Vienna")
    change_ms = 1_792_890_000_000  # 2026-10-25 01:00 UTC
    assert exactly(vienna, change_ms - 50) == "2026-10-25T02:59:59.950+02:00"
    assert to_the_second(vienna, change_ms - 50) == "2026-10-25T02:00:00+01:00"
    assert exactly(vienna, change_ms + 7000) == "2026-10-25T02:00:07+01:00"
