"""A profile gives what a replay gives, whatever the day's neighbours then do to it."""

from datetime import date
from random import Random
from zoneinfo import ZoneInfo

import pytest
from msgspec import msgpack, structs
from shapely import box

from benchmarks.grades.drives import simulate
from benchmarks.grades.faults import FAULTS, clock_set_in_mid_drive, stray_date, week_rollover
from mileage.core.calendar import Calendar
from mileage.core.point import in_time_order
from mileage.core.rules import EstimateRules
from mileage.distance import day_pieces, profile
from mileage.distance.between_days import Share
from mileage.distance.doubt import Doubt
from mileage.distance.estimate import Estimate
from mileage.distance.joined_pieces import JoinedPiece, unjoined
from mileage.distance.parts import Parts
from mileage.distance.piece_sequence import Page, PieceSequence
from mileage.distance.pieces import total_doubt, total_m
from mileage.distance.trips import trips
from mileage.distance.zone_runs import ZoneRun, all_outside
from mileage.distance.zones import Zones
from tests.drives import KM_PER_DEGREE, NOON, drive, point

RULES = EstimateRules()
CALENDAR = Calendar(ZoneInfo("Asia/Shanghai"))
DAY = date(2026, 6, 2)
STOP_MS = 300_000
MINUTE_MS = 60_000
KEEP_THE_CLOCK = [fault for fault in FAULTS if fault not in (week_rollover, stray_date, clock_set_in_mid_drive)]


def outline_of(points, more_m=0, opening_m=0, closing_m=0):
    """The day with a handover's remainder, and with shares that correct it and lie across no drive."""
    estimate = Estimate()
    estimate.add(points, RULES)
    summary = estimate.summarise(RULES)
    shares = (
        Share(Parts(odometer_mm=1000 * opening_m), other_ms=NOON - 86_400_000),
        Share(Parts(odometer_mm=1000 * closing_m), other_ms=NOON + 86_400_000, doubt=Doubt(above_mm=7000)),
    )
    distance_m = max(0, sum(summary.parts.in_metres()) + more_m + opening_m + closing_m)
    return day_pieces.outline(DAY, "file", summary, shares, distance_m, RULES, CALENDAR)


def stored(points, zoning=all_outside):
    """Made before the day had any neighbour, and read back from bytes."""
    made = profile.of_steps(day_pieces.own_steps(outline_of(points), points), STOP_MS, zoning)
    return msgpack.decode(msgpack.encode(made), type=profile.Profile)


def dirty_day(random):
    while (simulated := simulate(random)).interval_s < 10:
        pass
    for fault in sorted(random.sample(KEEP_THE_CLOCK, 2), key=FAULTS.index):
        fault(simulated, random)
    points = in_time_order(simulated.points())
    shift_ms = CALENDAR.midnight_ms(DAY) + MINUTE_MS - points[0].time_ms
    moved = (structs.replace(each, time_ms=each.time_ms + shift_ms) for each in points)
    return [each for each in moved if each.time_ms < CALENDAR.end_ms(DAY)]


def trips_of(day, pieces):
    sequence = PieceSequence(lambda _: Page([day]), lambda _: pieces)
    found = trips(sequence.pieces, CALENDAR.midnight_ms(DAY), CALENDAR.end_ms(DAY), STOP_MS, CALENDAR)
    return [(trip.start_ms, trip.end_ms, trip.metres, trip.idle_ms) for trip in found if not trip.is_short]


def without_positions(pieces):
    return [structs.replace(piece, start=None, end=None) for piece in pieces]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("form", [profile.Profile.joined, profile.Profile.zoned])
def test_a_profile_has_the_metres_and_the_doubt_of_a_replay_at_every_instant(form, seed):
    random = Random(seed)
    points = dirty_day(random)
    day = outline_of(points, *(random.choice([0, 0, 1, -1, 900, -900]) for _ in range(3)))
    replayed = day_pieces.inside(day, points)
    joined = form(stored(points), day)
    assert without_positions(stored(points).steps(day)) == without_positions(replayed)
    assert [(step.end_ms, step.metres) for step in unjoined(joined)] == [(it.end_ms, it.metres) for it in replayed]
    assert total_doubt(joined) == total_doubt(replayed)
    for _ in range(10):
        period = sorted(random.randint(day.first.time_ms, day.last.time_ms) for _ in range(2))
        parts = [piece.clipped(*period) for piece in joined if piece.overlaps(*period)]
        assert sum(part.metres for part in parts) == total_m(joined, *period) == total_m(replayed, *period)
        if form is profile.Profile.zoned:
            assert all(sum(run.metres for run in part.zones) == part.metres for part in parts if not part.silent)


@pytest.mark.parametrize("seed", range(12))
def test_joined_pieces_make_the_same_trips_as_their_steps(seed):
    points = dirty_day(Random(seed))
    day = outline_of(points)
    assert trips_of(day, stored(points).joined(day)) == trips_of(day, day_pieces.inside(day, points))


def two_drives():
    """10 km, a halt of two minutes, 10 km, a stop of half an hour, and 5 km."""
    halt = [point(seconds, 10, 0) for seconds in range(610, 720, 10)]
    stop = [point(seconds, 20, 0) for seconds in range(1330, 3120, 10)]
    return drive(10) + halt + drive(10, NOON + 12 * MINUTE_MS, 10) + stop + drive(5, NOON + 52 * MINUTE_MS, 20)


def test_a_profile_keeps_only_the_places_where_the_day_and_its_drives_begin_and_end():
    points = two_drives()
    day = outline_of(points)
    places = {place for step in stored(points).steps(day) for place in (step.start, step.end) if place}
    kilometres = sorted(round((lat_e7 / 1e7 - 30) * KM_PER_DEGREE, 1) for lat_e7, _ in places)
    assert kilometres == [0, 0.2, 20, 24.8, 25]


def test_the_zones_of_a_part_of_a_drive_follow_its_metres_also_once_the_day_is_scaled():
    town = box(119, 30 + 5 / KM_PER_DEGREE, 121, 30 + 8 / KM_PER_DEGREE)
    points = two_drives()
    joined = stored(points, Zones({"town": town}).runs).zoned(outline_of(points, more_m=25_000))
    (first_drive,) = (piece for piece in joined if piece.overlaps(NOON + MINUTE_MS, NOON + MINUTE_MS + 1))
    assert isinstance(first_drive, JoinedPiece)
    assert first_drive.clipped(NOON + 4 * MINUTE_MS, NOON + 7 * MINUTE_MS).zones == [
        ZoneRun("", pytest.approx(2000, abs=3), True),
        ZoneRun("town", pytest.approx(4000, abs=3), True),
    ]
