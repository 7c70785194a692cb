from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import xor

import pytest

from mileage.inputs.files.nmea import open_nmea
from mileage.inputs.files.track_names import TrackNames
from tests.drives import reported
from tests.inputs.importing import load

START = datetime(2026, 6, 1, 23, 55, tzinfo=UTC)


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def when(minute):
    return START + timedelta(minutes=minute)


def place(minute):
    """Half a minute of latitude, which is 926.6 m, further south each minute."""
    return f"33{minute % 60 / 2:07.4f},S,07030.0000,W"


def rmc(minute, talker="GP", status="A"):
    return sentence(f"{talker}RMC,{when(minute):%H%M%S}.00,{status},{place(minute)},30.0,180.0,{when(minute):%d%m%y},,")


def gga(minute, quality=1):
    return sentence(f"GNGGA,{when(minute):%H%M%S},{place(minute)},{quality},09,0.9,210.0,M,20.0,M,,")


def zda(minute):
    return sentence(f"GPZDA,{when(minute):%H%M%S.00,%d,%m,%Y},00,00")


def log(line):
    return "".join(map(line, range(11)))


def fixes(text):
    return [cells for _, cells in open_nmea(text.splitlines(), TrackNames("van.nmea", None)).rows]


VOID = sentence("GPRMC,,V,,,,,,,,,,N") + sentence("GPGGA,,,,,,0,00,99.99,,,,,,") + sentence("GPZDA,,,,,00,00")
SHAPES = {
    "rmc": log(rmc),
    "talkers": log(lambda m: rmc(m, ("GN", "BD", "GA", "QZ", "XX")[m % 5])),
    "gga first": log(lambda m: gga(m) + zda(m) + rmc(m)),
    "rmc first": log(lambda m: rmc(m) + sentence("GPGSV,1,1,00") + gga(m)),
    "gga and zda": log(lambda m: gga(m) + zda(m)),
    "date at the start": zda(0) + log(gga),
    "date at the end": log(gga) + zda(10),
    "void": VOID + log(rmc) + rmc(40, status="V") + gga(40) + gga(41, quality=0),
    "wrapped": log(lambda m: f"\xb5b\x01NMEA,{rmc(m).strip()},1780358100\n") + sentence("PGRMC,A,218.8"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_a_log_gives_the_same_drive_across_midnight_in_utc(mileage, shape):
    result = load(mileage, "van-8.nmea", SHAPES[shape].encode("latin-1"), "--strict")
    assert (result.returncode, "already" in result.stdout) == (0, False), result.stderr
    (day,) = reported(mileage)
    assert (day["vehicle"], day["date"], day["points"]) == ("van-8", "2026-06-02", 11)
    assert day["distance_km"] == pytest.approx(9.266, abs=0.01)


def test_a_fix_has_its_hemispheres_and_its_speed():
    assert fixes(gga(6) + rmc(6)) == [("van", datetime(2026, 6, 2, 0, 1, tzinfo=UTC), -33.05, -70.5, 30)]


@pytest.mark.parametrize("silence", [15 * 60, 3 * 1440 + 600])
def test_fixes_after_a_long_silence_take_the_next_date(silence):
    text = zda(0) + gga(0) + gga(1) + gga(silence) + gga(silence + 1) + zda(silence + 2)
    assert [fix[1] for fix in fixes(text)] == [when(0), when(1), when(silence), when(silence + 1)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (rmc(11).replace("3305", "3405"), "does not match its checksum"),
        (rmc(11)[:30], "is cut short"),
        (sentence("GPRMC,000600,A,3305.5000"), "lacks a field"),
        (sentence("GPRMC,000600,A,3305.5000,,07030.0000,W,30,180,020626,,"), "position is not in the form"),
        (sentence("GPRMC,000600,A,3305.5000,S,07030.0000,W,30,180,310226,,"), "date is missing or impossible"),
    ],
)
def test_a_damaged_sentence_is_a_bad_row(mileage, line, cause):
    result = load(mileage, "a.log", log(rmc) + line, "--format", "nmea", "--vehicle", "v")
    assert result.stdout == "Imported 11 new points as source file; 1 rejected.\n"
    assert ("line 12: the RMC" in result.stderr, cause in result.stderr) == (True, True), result.stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.nmea", log(gga), "have no date"), ("a.nmea", VOID, "with a valid fix"), ("a.txt", log(rmc), "--format nmea")],
    ids=["undated", "void", "text"],
)
def test_a_log_that_cannot_be_read_names_the_cause(mileage, name, content, cause):
    result = load(mileage, name, content)
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
