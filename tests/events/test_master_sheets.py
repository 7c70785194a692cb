"""Master data from the spreadsheets that offices keep."""

import json
from datetime import date

import openpyxl
import pytest

from mileage.core.errors import MileageError
from tests.events.making import CARD, A, B, km, package, readings
from tests.inputs.workbooks import workbook

ANNA = "A000000000000100"
ANNA_RENEWED = "A000000000000101"
BERT = "B000000000000200"
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def load(office, tmp_path):
    def run(*lines, name="list.csv", **options):
        (tmp_path / name).write_text("\n".join(lines))
        return office.events.load_master_data(tmp_path / name, **options)

    return run


def drivers(office):
    return [tuple(row.values()) for row in office.events.drivers()]


def test_a_workbook_with_a_list_on_each_sheet_says_what_the_same_json_says(office, tmp_path):
    path = workbook(
        tmp_path / "fleet.xlsx",
        Cover=[["Our fleet"]],
        Staff=[
            ["Company:", "Alpine"],
            ["#", "Staff no.", "First name", "Surname", "Card number", "Issuing country", "Depot", "Since", "Phone"],
            [1, 4, "Anna", "Auer", ANNA, "A", "north", date(2026, 1, 1), "0664 1"],
            [2, 5, "Bert", "Berg", BERT, "Germany", 12, date(1900, 1, 1)],
        ],
        Trucks=[
            ["VIN", "Plate", "Country", "Organisation", "Valid from", "Valid to"],
            [A, "X-8", 1, "North", None, date(2026, 6, 2)],
            [B, "X-8", "AT", "Alpine", date(2026, 6, 3), date(9999, 12, 31)],
        ],
        Depots=[["ID", "Name", "Parent"], [13, "North", "Alpine"], [12, "Alpine"]],
    )
    done = office.events.load_master_data(path, reason="new year")
    assert done["notes"] == ["Passed over for lack of a known header: the sheet 'Cover'."]
    assert drivers(office) == [("4", "Anna Auer", "13", f"AT:{ANNA}"), ("5", "Bert Berg", "12", f"DE:{BERT}")]
    same = {
        "organisations": [{"id": 12, "name": "Alpine"}, {"id": 13, "name": "North", "parent": 12}],
        "vehicles": [
            {"vin": A, "plate": "X-8", "nation": "AT", "organisation": 13, "until": "2026-06-03"},
            {"vin": B, "plate": "X-8", "nation": "AT", "organisation": 12, "from": "2026-06-03"},
        ],
        "drivers": [{"id": 4, "organisation": 13, "from": "2026-01-01"}, {"id": 5, "organisation": 12}],
        "cards": [{"driver": 4, "nation": "AT", "number": ANNA, "from": "2026-01-01"}],
    }
    assert office.events.load_master_data(same)["id"] is None
    assert office.events.load_master_data(str(path))["id"] is None

    days = {"02T06:00": 1000, "02T18:00": 1100, "03T06:00": 5000, "03T18:00": 5200}
    office.events.add_package(package(*readings(days, vin=None), kind=CARD))
    assert km(office) == {A: 100, B: 200}
    office.undo_correction(done["id"])
    assert (km(office).keys(), office.events.organisations()) == ({"plate:AT:X8"}, [])


@only_sqlite
def test_lists_with_no_ids_go_by_names_and_a_renewed_card_is_the_same_drivers(office, load):
    load("单位,上级单位", "北区,总部", "总部,")
    rows = ["序号;姓名;卡号;发卡国;所属单位", f"1;王安;{ANNA};奥地利;北区", f"2;王安;{ANNA_RENEWED};A;北区"]
    assert load(*rows)["notes"] == []
    assert drivers(office) == [("王安", "王安", "北区", f"AT:{ANNA}, AT:{ANNA_RENEWED}")]
    assert [tuple(row.values()) for row in office.events.organisations()] == [
        ("北区", "北区", "总部"),
        ("总部", "总部", ""),
    ]
    assert load(*rows)["id"] is None


@only_sqlite
def test_a_name_or_an_id_stands_for_the_driver_who_is_stored(office, load):
    load("id,name", "d-4,Anna Auer", "d-5,Bert Berg", name="drivers.csv")
    done = load("driver,card,organisation", f"ANNA  AUER,AT:{ANNA},South", f"d-5,D:{BERT},south", "d-5,F:77X,")
    assert drivers(office) == [
        ("d-4", "Anna Auer", "South", f"AT:{ANNA}"),
        ("d-5", "Bert Berg", "South", f"DE:{BERT}, FR:77X"),
    ]
    assert done["notes"] == ["No organisation has these ids yet: South."]


@only_sqlite
def test_an_id_with_a_decimal_zero_is_that_id_and_a_sum_is_no_row(office, load):
    load("id,name,parent", "12,Total,", "13,North,12.0", "Total,,12")
    assert [tuple(row.values()) for row in office.events.organisations()] == [
        ("12", "Total", ""),
        ("13", "North", "12"),
    ]


@only_sqlite
def test_namesakes_and_a_respelled_name_are_refused_until_ids_say_who_is_who(office, load):
    with pytest.raises(MileageError, match=r"line 3: 'Li Wei' has another card at that time.*add a column `id`"):
        load("name,card", f"Li Wei,{ANNA}", f"Li Wei,{BERT}")
    load("id,name,card", f"1,Li Wei,{ANNA}", f"2,Li Wei,{BERT}")
    with pytest.raises(MileageError, match="line 2: 'Li Wei' stands for 1 and 2"):
        load("driver,organisation", "Li Wei,North")
    with pytest.raises(MileageError, match="line 2: the card of 'Wei Li' is that of the driver '1'"):
        load("name,card", f"Wei Li,{ANNA_RENEWED}")

    load("name,card,from,to", "Cem,C1,,31.05.2026", "Cem,C2,01.06.2026,31.12.9999")
    assert [row[0] for row in drivers(office)] == ["1", "2", "Cem"]


@only_sqlite
@pytest.mark.parametrize("header", ["id,name,card,nation", "no,name,card,nation"])
def test_loading_the_list_again_brings_no_erased_driver_back(office, load, header):
    load("id,name,card,nation", f"4,Anna Auer,{ANNA},A")
    office.events.erase_driver("4")
    done = load(header, f"4,Anna Auer,{ANNA},A")
    assert (done["id"], done["notes"], drivers(office)) == (None, ["Passed over 1 row of erased drivers."], [])


@only_sqlite
@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["name;card", "Anna;1,23457E+15"], "line 2: a spreadsheet has made a number of the card '1,23457E+15'"),
        (["name,card", "Anna,1234567890123450.00"], "line 2: a spreadsheet has made a number of the card"),
        (["name,card,nation", "Anna,12345600,A"], "line 2: the card '12345600' has 8 of 16 digits"),
        (["name;card", f"Anna;{ANNA}, {BERT}"], "is more than one card"),
        (["name,card,nation", "Bert,B1,D", "Anna,A1,Narnia"], "list.csv, line 3: 'Narnia' is no nation"),
        (["name,card", "Bert,B1", ",A1"], "line 3: it has neither an id nor a name"),
        (["id,name,card", "1,Anna,A1", "1,Bert,B1"], "line 3: an earlier row gives it another name"),
        (["vin,plate,from", f"{A},X-8,01/06/2026"], "give --date-order dmy or mdy"),
        (["vin,plate,from,to", f"{A},X-8,2026-06-05,2026-06-01"], "line 2: until is excluded"),
        (["plate,nation", "X-8,A"], "list.csv: no header has the column vin"),
        (["card,nation", "A1,A"], "no header has the column id or name"),
        (["driver,card,plate", "Anna,A1,X-8"], "a list of drivers has no column 'plate'"),
        (["phone,vin,plate", f"138,{A},X-8"], "a list of vehicles has no column 'phone'"),
        (["id,name", "1,Anna"], "rename the column 'name' to driver_name or organisation_name"),
        (["id,driver,name", "1,a,Anna"], "the columns 'name' and 'driver' say the same"),
        (["Driver,Number", "Anna,17"], "rename the column 'Number' to card_number or driver_id"),
        (["organisation,parent", "North,South", "South,North"], "would lie under itself"),
    ],
)
def test_a_list_with_a_fault_is_refused_whole_and_the_cause_is_named(office, load, lines, cause):
    with pytest.raises(MileageError) as refusal:
        load(*lines)
    assert cause in str(refusal.value)
    assert (drivers(office), office.vehicles(), office.events.organisations()) == ([], [], [])


@only_sqlite
def test_a_card_that_a_workbook_holds_as_a_number_is_refused_unless_all_of_its_digits_show(office, tmp_path):
    sheets = {"Drivers": [["name", "card"], ["Anna", 1234567890123450]], "Depots": [["id", "name"], [1, "North"]]}
    path = workbook(tmp_path / "fleet.xlsx", **sheets)
    with pytest.raises(MileageError, match=r"fleet.xlsx, sheet 'Drivers', row 2: .* of the card '1234567890123450'"):
        office.events.load_master_data(path)

    book = openpyxl.load_workbook(path)
    book["Drivers"]["B2"] = 12345600
    book["Drivers"]["B2"].number_format = "0" * 16
    book.save(path)
    office.events.load_master_data(path)
    assert drivers(office) == [("Anna", "Anna", "", ":0000000012345600")]


def test_the_command_takes_the_options_of_a_list_and_still_takes_json_under_any_name(mileage, tmp_path):
    (tmp_path / "cars.csv").write_text(f"车架号|车牌|开始日期\n{A}|X-8|01/06/2026", "gb18030")
    assert mileage("master-data", "cars.csv", "--encoding", "gb18030", "--date-order", "dmy").returncode == 0
    (tmp_path / "cars.txt").write_text(json.dumps({"vehicles": [{"vin": A, "plate": "X-8", "from": "2026-06-01"}]}))
    assert mileage("master-data", "cars.txt").stdout == "All of it stands already.\n"
    assert "cars.txt: tz is for CSV and xlsx" in mileage("master-data", "cars.txt", "--tz", "UTC").stderr
