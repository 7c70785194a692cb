"""The commands of a month's end, and the files that they write."""

import csv
import json
import re

import pytest
from openpyxl import load_workbook
from pypdf import PdfReader

from scripts import toolchain
from tests.drives import as_csv, drive, records, sound

NAME, VEHICLE = '=1+1 <b>&amp;/../"顺丰" Ω', "@<img src='x'/>"


@pytest.fixture
def run(mileage, tmp_path):
    def succeeding(*arguments, **variables):
        result = mileage(*arguments, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    (tmp_path / "a.csv").write_text(as_csv(records(drive(30, odometer=sound), VEHICLE)))
    succeeding("import", "a.csv")
    succeeding("plan", "basic", "--included-km", 10, "--per-km", "0.50", "--currency", "CNY")
    succeeding("assign", VEHICLE, NAME, "--from", "2026-06-01", "--plan", "basic")
    assert "1 finding open" in mileage("close", "2026-06").stderr
    succeeding("accept", VEHICLE, "2026-06-30", "--reason", "parked")
    succeeding("close", "2026-06")
    succeeding("adjust", VEHICLE, "2026-06-02", "--km", -4, "--reason", "towed")
    succeeding("close", "2026-07", "--force")
    return succeeding


def text_of(path):
    return re.sub(r"\s", "", "".join(page.extract_text() for page in PdfReader(path).pages))


def test_users_text_stays_text_in_json_csv_and_xlsx_in_both_languages(run, tmp_path):
    june = json.loads(run("statement", "2026-06", "--customer", NAME, "--format", "json"))
    assert (june["closed"], june["total_km"], june["total_amount"], june["customer"]) == (True, 30, "10.00", NAME)
    assert [(line["vehicle"], line["kind"], line["km"]) for line in june["lines"]] == [(VEHICLE, "distance", 30)]
    assert json.loads(run("statement", "2026-06", "--format", "json")) == [june]
    assert "20.000 × 0.50" in run("statement", "2026-06", "--customer", NAME)

    row = list(csv.DictReader(run("statement", "2026-07", "--format", "csv").splitlines()))[1]
    wanted = {"customer": f"'{NAME}", "vehicle": f"'{VEHICLE}", "km": "-4.000", "amount": "-2.00", "month": "2026-06"}
    assert {name: row[name] for name in wanted} == wanted
    run("statement", "2026-07", "--language", "zh", "-o", "a.xlsx")
    book = load_workbook(tmp_path / "a.xlsx")
    titles, _, second_line, *_ = book["明细"].rows
    cells = {title.value: cell for title, cell in zip(titles, second_line, strict=True)}
    assert (cells["客户"].value, cells["客户"].data_type, cells["金额"].value, cells["原因"].value) == (
        NAME,
        "s",
        -2,
        "人工调整",
    )
    assert [cell.value for sheet in book for cell in sheet[1] if cell.value.isascii()] == []
    assert book["每日里程"].cell(2, 6).value == -4


@pytest.mark.parametrize("embedded", [True, False])
def test_a_pdf_has_the_figures_and_users_text_and_is_the_same_each_time(run, tmp_path, embedded, monkeypatch):
    monkeypatch.setattr("mileage.billing.pdf.DEBIAN_FONT", tmp_path / "none")
    font = {"MILEAGE_PDF_FONT": toolchain.chinese_font() or ""} if embedded else {}
    run("statement", "2026-06", "--format", "pdf", "-o", "out", **font)
    (path,) = (tmp_path / "out").iterdir()
    before = path.read_bytes()
    for wanted in (NAME, VEHICLE, "10.00CNY", "1,000.0001,030.000", "20.000×0.50", "06-02", "Distancestatement"):
        assert wanted.replace(" ", "") in text_of(path)
    run("customer", NAME, "--name", "Renamed 🚚", "--language", "zh")
    run("statement", "2026-06", "-o", "out", **font)
    assert path.read_bytes() == before
    run("statement", "2026-07", "--customer", NAME, "--language", "zh", "-o", "july.pdf", **font)
    assert all(each in text_of(tmp_path / "july.pdf") for each in ("往期调整", "2026-06:人工调整", "-2.00"))
    run("statement", "2026-08", "-o", "draft.pdf", **font)
    assert all(each in text_of(tmp_path / "draft.pdf") for each in ("草稿", "Renamed[U+1F69A]"))


def test_chinese_with_no_font_to_embed_is_pointed_out(run, mileage, tmp_path, monkeypatch):
    monkeypatch.setattr("mileage.billing.pdf.DEBIAN_FONT", tmp_path / "none")
    assert "MILEAGE_PDF_FONT" in mileage("statement", "2026-06", "-o", "out").stderr
