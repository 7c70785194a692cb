import sys
from dataclasses import fields
from datetime import date, timedelta

import pandas as pd
import pytest

from mileage import Day, MileageError, daily_distance, daily_distance_frame
from tests.inputs.importing import north

TEXT = pd.DataFrame(north(), columns=["time", "lat"]).assign(vehicle="7", lon=120, speed_kmh=60)
FRAME = TEXT.assign(time=pd.to_datetime(TEXT["time"]))
GAPPY = [60, None, float("nan"), pd.NA, *[60] * 7]
SHAPES = {
    "plain": FRAME,
    "text times": TEXT,
    "another zone": FRAME.assign(time=FRAME["time"].dt.tz_convert("Asia/Tokyo")),
    "indexed": FRAME.set_index(["vehicle", "time"]),
    "repeated": pd.concat([FRAME, FRAME[::-1]]),
    "numbered": FRAME.assign(vehicle=7.0),
    "categories": FRAME.astype({"vehicle": "category"}).rename(columns=str.upper),
    "absent": FRAME.assign(speed_kmh=GAPPY, odometer_km=float("nan")),
    "nullable": FRAME.assign(speed_kmh=pd.array([None, *[60] * 10], dtype="Int64")).convert_dtypes(),
    "arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "odometer alone": FRAME[["vehicle", "time"]].assign(odometer_km=range(1000, 1011)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_a_frame_gives_the_same_day(shape):
    (day,) = daily_distance(SHAPES[shape], timezone="America/Chicago")
    assert (day.vehicle, day.date, day.points, round(day.distance_km, 2)) == ("7", date(2026, 6, 1), 11, 10)


def test_days_come_back_as_a_frame_whose_types_do_not_depend_on_its_rows():
    days = daily_distance_frame(FRAME, timezone="UTC")
    assert list(days) == [field.name for field in fields(Day)]
    (day,) = days.itertuples()
    assert (day.date, round(day.distance_km, 2), day.driving_time) == (date(2026, 6, 2), 10, timedelta(minutes=10))
    assert daily_distance_frame([], timezone="UTC").dtypes.equals(days.dtypes)


REFUSALS = {
    "report 0: .* has no zone.*tz_localize": FRAME.assign(time=FRAME["time"].dt.tz_localize(None)),
    "no column 'lat', among .*'latitude'": FRAME.rename(columns={"lat": "latitude"}),
    "no column 'lat', 'lon', among": FRAME.rename(columns={"lat": "latitude", "lon": "lng"}).assign(odometer_km=5),
    "report 10: the time is missing": FRAME.assign(time=FRAME["time"].shift(-1)),
    "the vehicle is missing": FRAME.assign(vehicle=None),
    "pandas.to_datetime": FRAME.assign(time=1_780_372_800),
    "the lat 'north' is not a number": FRAME.assign(lat="north"),
    "two columns named 'lat'": FRAME.assign(Lat=1),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_frame_that_cannot_be_used_names_the_cause(cause):
    with pytest.raises(MileageError, match=cause):
        daily_distance_frame(REFUSALS[cause], timezone="UTC")


def test_only_a_frame_needs_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert daily_distance([], timezone="UTC") == []
    with pytest.raises(MileageError, match=r"mileage\[pandas\]"):
        daily_distance_frame([], timezone="UTC")
