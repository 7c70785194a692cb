"""What the lists that people keep have in common, and where they differ."""

from zoneinfo import ZoneInfo

import pytest

from mileage.core.errors import MileageError
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets.billing_files import read_assignments
from mileage.inputs.sheets.binding_file import read_bindings
from mileage.inputs.sheets.reading_file import read_readings
from mileage.inputs.sheets.register_file import read_register

UTC = ZoneInfo("UTC")
JUNE_1_MS = 1_780_272_000_000
LISTS = {
    "assignment": ("vehicle,customer,from", "van-1,acme,{}", lambda *given: read_assignments(*given, UTC)),
    "reading": ("vehicle,km,date", "van-1,100,{}", lambda *given: read_readings(*given, UTC, False)),
    "vehicle": ("vehicle,plate,from", "van-1,B 1,{}", lambda *given: read_register(*given, UTC, None)),
}


def load(folder, noun, dates, **options):
    header, row, read = LISTS[noun]
    path = folder / "list.csv"
    path.write_text("\n".join([header, *map(row.format, dates)]))
    return read(path, Mapping(**options))


@pytest.mark.parametrize("noun", LISTS)
def test_a_later_row_settles_the_order_of_day_and_month(tmp_path, noun):
    (place, first), _ = load(tmp_path, noun, ["01/06/2026", "13/06/2026"])
    assert place.endswith("list.csv, line 2: ")
    assert JUNE_1_MS in first


@pytest.mark.parametrize("noun", LISTS)
def test_an_option_that_does_not_apply_is_refused(tmp_path, noun):
    with pytest.raises(MileageError, match=f"a file of {noun}s takes tz, .* and not speed_unit"):
        load(tmp_path, noun, ["2026-06-01"], speed_unit="mph")


@pytest.mark.parametrize(("noun", "listed"), [("assignment", 100), ("reading", 120), ("vehicle", 120)])
def test_bad_rows_refuse_the_whole_list(tmp_path, noun, listed):
    with pytest.raises(MileageError, match=f"^no {noun} was stored, since 120 rows cannot be:\n") as refusal:
        load(tmp_path, noun, ["2026-06-01", *["soon"] * 120])
    assert str(refusal.value).count("'soon' is not a date") == listed
    assert str(refusal.value).endswith("…") == (listed < 120)


@pytest.mark.parametrize("noun", LISTS)
def test_a_date_that_could_be_two_advises_the_option_that_settles_it(tmp_path, noun):
    with pytest.raises(MileageError, match=r"line 2: the date '01/06/2026' .*: give --date-order dmy or mdy$"):
        load(tmp_path, noun, ["01/06/2026"])
    ((_, first),) = load(tmp_path, noun, ["01/06/2026"], date_order="dmy")
    assert JUNE_1_MS in first


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("Vehicle;Start", "column customer"),
        ("Client,Plan", "columns vehicle and from"),
        ("a,b", "columns vehicle, customer and from"),
    ],
)
def test_only_the_columns_that_are_missing_are_named(tmp_path, header, missing):
    path = tmp_path / "list.csv"
    path.write_text(f"Rentals, June, all depots\n{header}\n")
    with pytest.raises(MileageError, match=f"list.csv: no header has the {missing}$"):
        read_assignments(path, Mapping(), UTC)


HEADERS = {
    "assign --file": "vehicle,customer,from",
    "customer --file": "customer,name,email",
    "reading --file": "vehicle,date,km",
    "vehicle --file": "vin,name,group",
    "master-data": "vin,plate,nation,organisation",
    "jobs load": "job,vehicle,start,stop,lat,lon",
}


@pytest.mark.parametrize("command", HEADERS)
def test_a_sheet_that_is_given_to_the_wrong_command_is_told_where_it_belongs(mileage, tmp_path, command):
    for right, header in (HEADERS | {"import": "vehicle,time,lat,lon,speed_kmh"}).items():
        if right != command:
            (tmp_path / "list.csv").write_text(header)
            result = mileage(*command.split(), "list.csv")
            assert (result.returncode, f"load it with `mileage {right}`" in result.stderr) == (1, True), result.stderr


def test_good_bindings_are_given_once_beside_the_bad_ones(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("phone,vin\n138001,van-1\n138001,van-1\n138001,van-2\n")
    found, problems = read_bindings(path, Mapping(), UTC, JUNE_1_MS)
    assert found == [(f"{path}, line 2: ", ("jt808:138001", JUNE_1_MS, "van-1", "", ""))]
    assert problems == [f"{path}, line 4: an earlier row binds 138001 otherwise from the same time"]
