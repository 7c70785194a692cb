import gzip
import io
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mileage.inputs.files import parquet as reader
from tests.drives import reported
from tests.inputs.importing import driven, load, north

TIMES = [datetime.fromisoformat(time) for time, _ in north()]
LATS = [lat for _, lat in north()]
NAIVE = [time.replace(hour=12, tzinfo=None) for time in TIMES]  # in Shanghai
PLAIN = {"vehicle": ["7"] * 11, "time": TIMES, "lat": LATS, "lon": [120.0] * 11}
JUNE = ("--from", "2026-06-01", "--to", "2026-06-30")


def parquet(changes=(), **options):
    columns = {name: values for name, values in (PLAIN | dict(changes)).items() if values is not None}
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, **options)
    return out.getvalue()


SHAPES = {
    "zoned": parquet({"time": pa.array(TIMES, pa.timestamp("ns", "America/Chicago"))}, row_group_size=3),
    "naive": parquet({"time": pa.array(NAIVE, pa.timestamp("ms"))}),
    "int96": parquet(use_deprecated_int96_timestamps=True, store_schema=False),
    "epoch": parquet({"time": [int(time.timestamp()) for time in TIMES]}),
    "date and clock": parquet({"date": [time.date() for time in NAIVE], "time": [time.time() for time in NAIVE]}),
    "categories": parquet({"vehicle": pa.array(["7"] * 11).dictionary_encode()}),
    "bytes": parquet({"vehicle": [b"7"] * 11, "photo": [b"\xff"] * 11, "tags": [[1]] * 11}),
    "numbers": parquet({"vehicle": [7] * 11, "lon": [Decimal("120.0")] * 11}),
    "nulls": parquet({"speed_kmh": [60, None, float("nan"), *[60] * 8], "odometer_km": [None] * 11}),
    "struct": parquet({"lat": None, "lon": None, "position": [{"lat": lat, "lon": 120} for lat in LATS]}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_way_of_typing_the_columns_gives_the_same_points(mileage, monkeypatch, shape):
    monkeypatch.setattr(reader, "BATCH_ROWS", 4)
    mileage("migrate", MILEAGE_TIMEZONE="Asia/Shanghai")
    result = load(mileage, "a.parquet", SHAPES[shape], "--from", "2026-06-02 12:00", "--until", "2026-06-02 12:11")
    assert result.stdout == "Imported 11 new points as source file.\n", result.stderr
    assert driven(mileage) == {"7": 10}


def test_a_missing_or_impossible_time_costs_only_its_row(mileage):
    times = pa.array([None, 2**55, *(int(time.timestamp()) * 1000 for time in TIMES[2:])], pa.timestamp("ms", "UTC"))
    result = load(mileage, "a.parquet.gz", gzip.compress(parquet({"time": times})))
    assert "row 1: the time is missing" in result.stderr
    assert result.stdout == "Imported 9 new points as source file; 2 rejected.\n"


def test_a_cut_file_is_refused(mileage):
    assert "not a whole Parquet file" in load(mileage, "a.parquet", parquet()[:-20]).stderr


def test_a_report_has_typed_columns_with_or_without_rows(mileage):
    mileage("report", *JUNE, "-o", "empty.parquet")
    load(mileage, "a.parquet", parquet())
    mileage("report", *JUNE, "-o", "days.parquet")
    mileage("report", *JUNE, "--by", "month", "--format", "parquet", "-o", "months")
    days = pq.read_table("days.parquet")
    (month,) = pq.read_table("months").to_pylist()
    assert days.to_pylist() == [reported(mileage)[0] | {"date": date(2026, 6, 2)}]
    types = [str(days[name].type) for name in ("date", "vehicle", "carried_km", "points")]
    assert types == ["date32[day]", "string", "double", "int64"]
    assert pq.read_schema("empty.parquet") == days.schema
    assert (month["date"], month["days"], month["distance_km"]) == ("2026-06", 1, pytest.approx(10, abs=0.002))


def test_without_pyarrow_the_error_names_the_extra(mileage, monkeypatch):
    content = parquet()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, reader.__name__)
    assert "mileage[parquet]" in load(mileage, "a.parquet", content).stderr
    assert "mileage[parquet]" in mileage("report", *JUNE, "-o", "a.parquet").stderr
    assert Path("a.parquet").read_bytes() == content
