"""Timelines small enough to check by hand. Times are minutes since noon, so midnight is minute 720."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from mileage.core.calendar import Calendar
from mileage.distance.between_days import Link, all_shares
from mileage.distance.day_pieces import outline
from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from tests.distance.measure import RULES
from tests.drives import NOON, point

CALENDAR = Calendar(ZoneInfo("Asia/Shanghai"))
TODAY = CALENDAR.date_of(NOON)
TOMORROW = TODAY + timedelta(days=1)
MINUTE_MS = 60_000


def at(minute):
    return NOON + round(minute * MINUTE_MS)


def minute_of(time_ms):
    """None for the beginning and the end of time."""
    return None if time_ms in (BEGINNING_MS, END_MS) else (time_ms - NOON) / MINUTE_MS


def silence(from_minute, until_minute, metres=0, **fields):
    return Piece(at(from_minute), at(until_minute), metres, **{"day": CALENDAR.date_of(at(until_minute)), **fields})


def seen(from_minute, until_minute, metres=0, **fields):
    return silence(from_minute, until_minute, metres, **{"silent": False, "placed": True, **fields})


def timeline(*pieces):
    """A source that has these pieces, and knows nothing before them or after."""
    whole = [Piece(BEGINNING_MS, pieces[0].start_ms), *pieces, Piece(pieces[-1].end_ms, END_MS)]
    return lambda from_ms, until_ms: (each for each in whole if from_ms < each.end_ms and each.start_ms < until_ms)


def brief(pieces):
    """Each piece's first minute, last minute and metres."""
    return [(minute_of(piece.start_ms), minute_of(piece.end_ms), piece.metres) for piece in pieces]


def drive(*minutes, odometer=True):
    """Reports at these minutes from a vehicle that does a kilometre a minute."""
    return [point(minute * 60, minute, 60, 1000 + minute if odometer else None) for minute in minutes]


def place(km):
    fix = point(0, km)
    return fix.lat_e7, fix.lon_e7


def outlines(points):
    chain = []
    for day, of_day in CALENDAR.split(points).items():
        estimate = Estimate()
        estimate.add(of_day, RULES)
        chain.append(Link(day, estimate.summarise(RULES), RULES))
    return [
        outline(link.date, "gps", link.summary, shares, figure(link.summary, *shares).distance_m, RULES, CALENDAR)
        for link, shares in zip(chain, all_shares(chain, CALENDAR), strict=True)
    ]
