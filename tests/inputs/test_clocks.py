"""Wrong times are put right by the order of the rows, and right ones are left alone in any order."""

import json
import random
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from mileage.inputs.clocks.repair import ClockRepair
from mileage.inputs.messages.mapped import MessageMapping, MessageReader
from tests.drives import NOON, as_csv, drive, point, records, reported, sound

HOUR_S, DAY_S = 3600, 86_400
ROLLOVER_S = 1024 * 7 * DAY_S
BERLIN = ZoneInfo("Europe/Berlin")


def repaired(points, now_ms=NOON + 100 * DAY_S * 1000):
    rows = ((number, ("file", "van", "", each), 0) for number, each in enumerate(points))
    return [repaired_point for *_, repaired_point in ClockRepair(now_ms, lambda *_: None).events(rows)]


def wrong(points, rows, by_s):
    off = points[rows]
    return [structs.replace(each, time_ms=each.time_ms + by_s * 1000) if each in off else each for each in points]


FAULTS = {
    "a rollover in mid-drive": (slice(8, 14), -ROLLOVER_S),
    "a rollover until the end": (slice(8, None), -ROLLOVER_S),
    "a rollover at first": (slice(15), -ROLLOVER_S),
    "one fix tomorrow": (slice(9, 10), DAY_S),
    "three fixes last month": (slice(9, 12), -30 * DAY_S),
    "one fix in a year that has not come": (slice(9, 10), 730 * DAY_S),
    "the first fix yesterday": (slice(1), -DAY_S),
    "the first two fixes tomorrow": (slice(2), DAY_S),
    "the last fix tomorrow": (slice(-1, None), DAY_S),
    "the last third yesterday": (slice(14, None), -DAY_S),
    "eight hours fast until set": (slice(7), 8 * HOUR_S),
    "an hour fast for most of the way": (slice(16), HOUR_S),
    "an odd time off for a while": (slice(6, 11), 12_345),
    "no date until the first fix": (slice(6), -800_000_123),
}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("every_s", [1, 30, 600])
@pytest.mark.parametrize("odometer", [None, sound])
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_a_wrong_clock_is_put_right(name, every_s, odometer, order):
    true = drive(20 * every_s / 60, odometer=odometer, every_s=every_s)
    assert repaired(wrong(true, *FAULTS[name])[::order]) == true[::order]


def test_a_clock_that_is_set_back_by_an_odd_time_needs_an_odometer_or_an_overlap():
    for odometer, by_s, is_repaired in ((None, 433, True), (sound, 12_345, True), (None, 12_345, False)):
        true = drive(20, odometer=odometer, every_s=30)
        rows = wrong(true, slice(20), by_s)
        assert repaired(rows) == (true if is_repaired else rows)


def test_only_the_rows_since_the_last_long_stop_move_with_a_clock_that_is_set():
    true = drive(10, NOON - DAY_S * 1000) + drive(2, from_km=10) + drive(20, NOON + 1_000_000, 12)
    assert repaired(wrong(true, slice(61, 100), 8 * HOUR_S)) == true


def test_a_stray_date_is_repaired_while_parked_too():
    true = [point(60 * minute, 0, 0) for minute in range(10)]
    assert repaired(wrong(true, slice(5, 6), DAY_S)) == true


def test_right_times_stay_in_any_order():
    days = [drive(30, NOON + day * DAY_S * 1000, 30.5 * day, every_s=30)[:-1] for day in range(3)]
    whole = [each for day in days for each in day]
    noise = random.Random(1)
    blocks = [whole[start : start + 7] for start in range(0, len(whole), 7)]
    first, second, third, *_ = days
    orders = [whole, whole[::-1], whole + whole, whole[:20] + whole[40:] + whole[20:40], third + first + second]
    orders += [noise.sample(whole, len(whole)) for _ in range(20)]
    orders += [[each for block in noise.sample(blocks, len(blocks)) for each in block] for _ in range(20)]
    assert [repaired(rows) for rows in orders] == orders


def test_an_import_says_what_it_moved_and_can_be_told_not_to(mileage):
    Path("a.csv").write_text(as_csv(records(wrong(drive(20, every_s=30), slice(9, 12), DAY_S))))
    assert "3 points from line 11 moved back by 1 day, 0:00:00" in mileage("import", "a.csv").stderr
    assert "moved" not in mileage("import", "a.csv", "--keep-times", "--source", "kept").stderr
    assert [(day["source"], day["points"]) for day in reported(mileage)] == [("file", 41), ("kept", 38), ("kept", 3)]


def wall_rows(first_utc, km):
    rows = records(drive(km, int(datetime.fromisoformat(first_utc).timestamp() * 1000), every_s=60))
    return [row | {"time": datetime.fromisoformat(row["time"]).astimezone(BERLIN).strftime("%F %T")} for row in rows]


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    ("first_utc", "km"),
    [("2025-10-25T23:45Z", 150), ("2025-10-25T23:45Z", 40), ("2025-10-26T01:30Z", 50), ("2025-10-26T00:40Z", 30)],
    ids=["through both passes", "into the first", "out of the second", "from one to the other"],
)
def test_the_hour_that_comes_twice_is_told_apart_by_the_order_of_rows(mileage, first_utc, km, order):
    Path("a.csv").write_text(as_csv(wall_rows(first_utc, km)[::order]))
    result = mileage("import", "a.csv", "--tz", "Europe/Berlin", MILEAGE_TIMEZONE="Asia/Shanghai")
    assert result.stdout.startswith(f"Imported {km + 1} new points as")
    (day,) = reported(mileage)
    assert (round(day["distance_km"], 1), day["guessed_km"]) == (km, 0)
    assert km * 0.97 < day["low_km"] <= day["high_km"] < km * 1.03, "only the doubt of a fix a minute, and no gap's"


def test_rows_sorted_by_wall_time_lose_the_repeated_hour_and_say_so(mileage):
    Path("a.csv").write_text(as_csv(sorted(wall_rows("2025-10-25T23:45Z", 150), key=lambda row: row["time"])))
    result = mileage("import", "a.csv", "--tz", "Europe/Berlin", MILEAGE_TIMEZONE="Asia/Shanghai")
    assert ("120 rejected" in result.stdout, "comes twice" in result.stderr) == (True, True)


def test_a_message_is_in_the_pass_of_the_repeated_hour_in_which_it_was_received():
    reader = MessageReader(MessageMapping(source="acme"), BERLIN)
    message = json.dumps({"vehicle": "van", "time": "2025-10-26 02:30:00", "lat": 1, "lon": 1}).encode()
    for true_ms in (1_761_438_600_000, 1_761_442_200_000):  # 00:30 and 01:30 UTC
        *_, found = reader.read(message, true_ms + 2000, {})
        assert found.time_ms == true_ms
