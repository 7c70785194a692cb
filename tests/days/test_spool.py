"""The spool regroups events by source, vehicle and day, and a day's points keep their order."""

import random
from collections import defaultdict
from contextlib import closing
from zoneinfo import ZoneInfo

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.days.imports import spool
from mileage.inputs.event_batch import in_batches

MIDNIGHT_MS = 1_780_358_400_000
DAY_MS = 86_400_000
ONE_VEHICLE = {"VAN": "van", "van": "van", "BUS": "bus", "jt808:13800": "phone", "jt808:013800": "phone"}


def test_a_day_keeps_its_order_across_spellings_sources_and_spills(monkeypatch):
    monkeypatch.setattr(spool, "BUFFER_POINTS", 700)
    chance = random.Random(1)
    events = []
    expected = defaultdict(list)
    for number in range(3000):
        source = chance.choice(["file", "jt808"])
        vehicle = chance.choice(list(ONE_VEHICLE))
        point = Point(MIDNIGHT_MS + chance.randrange(2 * DAY_MS), odometer_m=number)
        events.append((source, vehicle, "", point))
        expected[source, ONE_VEHICLE[vehicle], point.time_ms // DAY_MS].append(point)

    found = defaultdict(list)
    with closing(spool.Spool(Calendar(ZoneInfo("UTC")))) as regrouping:
        regrouping.add(in_batches(events))
        for batch in regrouping.batches():
            for arrival in batch:
                day = arrival.points[0].time_ms // DAY_MS
                found[arrival.source, ONE_VEHICLE[arrival.vehicle], day] += arrival.points

    assert found == expected
