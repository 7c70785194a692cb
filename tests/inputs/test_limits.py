"""Small files with huge contents. Where reaching a limit would take seconds, the limit is lowered."""

import gzip
import io
import json
import zipfile
from datetime import datetime, time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from mileage.core.errors import MileageError
from tests.inputs.shapes import STEPS, expected, lines, read

FILES = "mileage.inputs.files"
HEADER = "vehicle,time,lat,lon"
RECORD = json.dumps({"vehicle": "a", "time": STEPS[0].iso, "lat": 33.5, "lon": 70.25})
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def lower(monkeypatch):
    return lambda name, value: monkeypatch.setattr(f"{FILES}.{name}", value)


def workbook(*changes, **parts):
    """Each change replaces some text in every part."""
    book = Workbook()
    book.active.append(HEADER.split(","))
    for step in STEPS:
        book.active.append(["van 1", step.local, step.lat, step.lon])
    made = io.BytesIO()
    book.save(made)
    out = io.BytesIO()
    with zipfile.ZipFile(made) as source, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in ({name: source.read(name).decode() for name in source.namelist()} | parts).items():
            for old, new in changes:
                text = text.replace(old, new)
            archive.writestr(name, text)
    return out.getvalue()


def with_rows(rows):
    return workbook(("</sheetData>", rows + "</sheetData>"))


def parquet(notes, **options):
    columns = {"vehicle": ["a"] * 3, "time": [s.utc for s in STEPS], "lat": [s.lat for s in STEPS], "lon": [70.25] * 3}
    out = io.BytesIO()
    pq.write_table(pa.table(columns | {"notes": notes}), out, compression="zstd", **options)
    return out.getvalue()


@pytest.mark.parametrize("member", ['"note": "{}"', '"{}": 1'])
def test_a_huge_json_string_or_name_is_refused(member):
    text = f"[{RECORD[:-1]}, {member.format('x' * 12_000_000)}}}]"
    with pytest.raises(MileageError, match="a string or a name of over 10,000,000 characters"):
        read(gzip.compress(text.encode(), 1), "a.json.gz")


def test_a_huge_json_line_is_one_bad_row():
    result = read("\n".join([RECORD, json.dumps({"note": "x" * 4_500_000}), "{", RECORD]), "a.jsonl")
    assert [error[:30] for error in result.errors] == [
        "line 2: the line is longer tha",
        "line 3: the line is not JSON: ",
    ]


@pytest.mark.parametrize(
    ("name", "content", "limit", "cause"),
    [
        ("a.csv", HEADER + "\n" * 2000, "ROWS", "1,000 rows"),
        ("a.csv", HEADER + "\na,soon,30,120" * 2000, "BAD_ROWS", "1,000 bad rows"),
        ("a.csv", HEADER + ("\n" + "," * 500) * 3, "CELLS", "1,000 cells"),
        ("a.csv", HEADER + "\n" + " " * 2000, "CHARACTERS", "1,000 characters"),
        ("a.jsonl", f"{RECORD}\n{RECORD}" + "\n" * 2000, "ROWS", "1,000 rows"),
        ("a.json", f"[{RECORD}{', [0]' * 2000}]", "VALUES", "1,000 lines, JSON values or XML elements"),
        ("a.xlsx", with_rows(f"<row>{'<c/>' * 2000}</row>"), "VALUES", "1,000 lines, JSON values or XML elements"),
        ("a.xlsx", with_rows('<row><c r="XFD5"><v>1</v></c></row>'), "CELLS", "1,000 cells"),
        ("a.parquet", parquet(["x" * 1000] * 3), "CHARACTERS", "1,000 characters"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_file_may_hold_only_so_much_beside_its_points(lower, name, content, limit, cause):
    lower(f"allowance.{limit}.spare", 1000)
    with pytest.raises(MileageError, match=f"over {cause} beside its points"):
        read(content, name)


def test_each_point_raises_the_limits(lower):
    lower("table.SAMPLE_ROWS", 3)
    lower("allowance.ROWS.spare", 10)
    lower("allowance.BAD_ROWS.spare", 1)
    assert read(lines(HEADER, lambda s: f"a,{s.iso},{s.lat},{s.lon}\nbad" + "\n" * 50)).points == expected()


def test_the_first_rows_are_not_refused_for_the_points_that_they_have_yet_to_give(lower):
    lower("allowance.CELLS.spare", 4000)
    rows = (f"a,{STEPS[0].epoch + n},30,120" for n in range(2000))
    assert len(read("\n".join([HEADER, *rows])).points) == 2000


def test_a_workbooks_huge_texts_are_cut_or_refused(lower):
    huge = "x" * 2_000_000
    inline = with_rows(f'<row><c t="inlineStr"><is><t>{huge}</t></is></c></row>')
    shared = workbook(**{"xl/sharedStrings.xml": f"<sst><si><t>{huge}</t></si></sst>"})
    assert read(inline, "a.xlsx").points == expected()
    lower("allowance.CHARACTERS.spare", 1_000_000)
    for content in (inline, shared):
        with pytest.raises(MileageError, match="over 1,000,000 characters"):
            read(content, "a.xlsx")


def test_a_far_out_row_costs_nothing_and_a_far_out_column_is_refused():
    result = read(with_rows('<row r="2000000000"><c><v>1</v></c></row>'), "a.xlsx")
    assert (result.points, result.errors[0][:15]) == (expected(), "row 2000000000:")
    with pytest.raises(MileageError, match="over 16,384 columns"):
        read(with_rows('<row><c r="ZZZ5"><v>1</v></c></row>'), "a.xlsx")


def test_a_strict_open_xml_workbook_is_read():
    strict = workbook(
        ("schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main"),
        ("schemas.openxmlformats.org/officeDocument/2006/rel", "purl.oclc.org/ooxml/officeDocument/rel"),
        ('t="n"><v>46175.5</v>', 't="d"><v>2026-06-02T12:00:00</v>'),
    )
    assert b't="d"' in zipfile.ZipFile(io.BytesIO(strict)).read(SHEET)
    assert read(strict, "a.xlsx").points == expected()


def test_a_workbook_may_have_styled_text_a_1904_epoch_a_hidden_sheet_and_clocks_apart():
    styled = "<sst><si><r><t>van </t></r><r><t>2</t></r><rPh><t>no</t></rPh></si></sst>"
    content = workbook(('t="inlineStr"><is><t>van 1</t></is>', 't="s"><v>0</v>'), **{"xl/sharedStrings.xml": styled})
    assert read(content, "a.xlsx").vehicles == ["van 2"] * 3
    book = Workbook()
    book.epoch = datetime(1904, 1, 1)
    for sheet in (book.active, book.create_sheet()):
        sheet.append(["vehicle", "date", "time", None, "lat", "lon"])
        for step in STEPS:
            sheet.append([7, step.local.date(), time(12, step.n), None, step.lat, step.lon])
    sheet.sheet_state = "hidden"
    out = io.BytesIO()
    book.save(out)
    assert read(out.getvalue(), "a.xlsx").points == expected()


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "data_page_version": "2.0"}])
def test_huge_parquet_cells_are_refused_before_they_are_unpacked(lower, options):
    content = parquet(["x" * 2_000_000, "", ""], **options)
    assert read(content, "a.parquet").points == expected()
    lower("parquet_pages.MAX_PAGES_BYTES", 1 << 20)
    with pytest.raises(MileageError, match="its pages unpack to over 1 MB"):
        read(content, "a.parquet")
    assert read(parquet([["x" * 2_000_000], [], []], **options), "a.parquet").points == expected()


def test_a_geojson_line_is_found_when_its_times_fill_all_that_is_peeked_at(lower):
    lower("json_records.MAX_LINE_CHARS", 80)
    properties = {"name": "van-1", "coordTimes": [step.iso for step in STEPS]}
    line = {"type": "LineString", "coordinates": [[step.lon, step.lat] for step in STEPS]}
    assert read(json.dumps({"features": [{"properties": properties, "geometry": line}]}), "a.json").points == expected()
