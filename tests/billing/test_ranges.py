"""What a statement and the review make of ranges."""

import csv
import io
from datetime import date

import openpyxl
import pytest
from pypdf import PdfReader

from mileage.api.database import using
from mileage.billing import documents, month_reports
from mileage.billing.months import Month
from mileage.billing.uses import Driven
from mileage.core.wording import Language, Reader
from mileage.corrections import recompute
from mileage.days import day_schema, margin_columns, rule_sets
from mileage.distance import day_pieces, placing
from mileage.distance.doubt import Margin
from mileage.distance.parts import Flag
from mileage.findings.day_checks import is_poor, why_poor
from tests.billing.driving import lines, ms
from tests.drives import point, put
from tests.released.test_stored_formats import restore
from tests.timeline.test_ranges import counts

RANGE = "kind", "low_km", "km", "high_km"


def written(store, month, form, language=None):
    out = io.BytesIO()
    documents.write(out, form, list(month_reports.statements(store, Month.read(month), None)), language, store)
    out.seek(0)
    return out


def pdf_text(store, month, language=None):
    return " ".join(PdfReader(written(store, month, documents.Form.PDF, language)).pages[0].extract_text().split())


def recompute_june(store):
    for job in recompute.plan(store, date(2026, 6, 1), date(2026, 6, 30)):
        recompute.recompute(store, job, False)


def test_a_distance_has_its_range_in_every_form_and_an_adjustment_has_none(store, office):
    put(store, counts("02T08:00", 0, 50), "van")
    office.billing.assign("van", "Acme", "2026-06-01", "2026-07-01")
    office.billing.close("2026-06", force=True)
    assert lines(office.billing.statement("2026-06", "Acme"), *RANGE) == [("distance", 49.2, 50, 50.8)]
    assert "km,low_km,high_km," in (text := written(store, "2026-06", documents.Form.CSV).read().decode())
    assert ",50.000,49.200,50.800," in text
    names, values = openpyxl.load_workbook(written(store, "2026-06", documents.Form.XLSX))["Lines"].values
    assert values[names.index("km") :][:3] == (50, 49.2, 50.8)
    assert all(each in pdf_text(store, "2026-06") for each in ("50.000 49.2–50.8", "19 times in 20"))
    assert "19 times" not in pdf_text(store, "2026-06", Language.CHINESE)

    office.adjust("van", "2026-06-02", 5, reason="yard")
    assert lines(office.billing.statement("2026-07", "Acme"), *RANGE) == [("adjustment", None, 5, None)]
    (row,) = csv.DictReader(io.TextIOWrapper(written(store, "2026-07", documents.Form.CSV), "utf-8-sig"))
    assert (row["low_km"], row["high_km"]) == ("", "")
    assert "range" not in pdf_text(store, "2026-07")


def test_a_change_of_range_alone_is_no_adjustment(store, office):
    put(store, counts("02T08:00", 0, 50), "van")
    office.billing.assign("van", "Acme", "2026-06-01", "2026-07-01")
    office.billing.close("2026-06", force=True)
    issued = office.billing.statement("2026-06", "Acme")
    office.add_reading("van", 5000, "2026-06-02T07:00")
    office.add_reading("van", 5070, "2026-06-02T10:00")
    assert office.distance("van", "2026-06-01", "2026-07-01")["high_km"] >= 70
    assert office.billing.statement("2026-07", "Acme")["lines"] == []
    assert office.billing.statement("2026-06", "Acme") == issued


def test_what_a_release_issued_or_measured_has_no_range_until_it_is_recomputed(opened, database_url):
    restore("d554ad7", database_url)
    store = opened(database_url)
    office = using(store)
    june = office.billing.statement("2026-06", "North")
    assert lines(june, "low_km", "high_km") == [(None, None)]
    assert "has no range" in pdf_text(store, "2026-06")

    def highs():
        rows = [
            office.distance("lorry", "2026-06-01", "2026-07-01"),
            office.distance("lorry", "2026-06-10T08:10", "2026-06-10T08:20"),
            *(trip for trip in office.trips("2026-06-01", "2026-06-30") if trip["kind"] != "adjustment"),
        ]
        return {row["high_km"] is not None for row in rows}

    assert highs() == {False}
    recompute_june(store)
    assert highs() == {True}
    assert office.billing.statement("2026-06", "North") == june


def test_a_later_method_that_places_metres_otherwise_adjusts_no_day_that_was_left_alone(
    opened, database_url, monkeypatch
):
    store = opened(database_url)
    billing = using(store).billing
    put(store, counts("02T08:00", 0, 50) + counts("03T08:00", 50, 60) + counts("20T08:00", 60, 70), "van")
    billing.assign("van", "Acme", "2026-06-01", "2026-06-02T08:20")
    billing.assign("van", "Bolt", "2026-06-02T08:20", "2026-07-01")
    billing.close("2026-06", force=True)

    with store.engine.begin() as connection:
        connection.execute(day_schema.days.update().values(dict.fromkeys(margin_columns.NAMES)))
    monkeypatch.setattr(rule_sets, "METHOD", rule_sets.METHOD + 1)
    monkeypatch.setattr(day_pieces, "along_mm", lambda *given: [mm**2 // 10**8 for mm in placing.along_mm(*given)])
    upgraded = opened(database_url)
    assert using(upgraded).distance("van", "2026-06-01", "2026-06-02T08:20")["distance_km"] == 8
    put(upgraded, [point(0, None, odometer=1075, start=ms(store, "2026-06-25T08:00"))], "van")
    assert using(upgraded).billing.statement("2026-07", "Acme")["lines"] == []
    assert lines(using(upgraded).billing.statement("2026-07", "Bolt"), "km") == [(5,)]


def test_km_that_may_belong_to_another_day_hold_up_no_close_unless_a_long_silence_has_a_handover(store, office):
    """Each silence has 100 km. That of `shared` lasts 92 hours, of which Acme has 46."""
    put(store, counts("29T13:50", 0, 10) + counts("30T10:00", 110, 120), "night")
    for vehicle in ("kept", "shared"):
        put(store, counts("26T13:50", 0, 10) + counts("30T10:00", 110, 120), vehicle)
    for vehicle in ("night", "kept"):
        office.billing.assign(vehicle, "Acme", "2026-06-01")
    office.billing.assign("shared", "Acme", "2026-06-01", "2026-06-28T12:00")
    office.billing.assign("shared", "Bolt", "2026-06-28T12:00")
    assert {row["quality"] for row in office.report("2026-06-01", "2026-06-30")} == {"POOR"}
    found = [(row["kind"], row["vehicle"], row["date"], row["km"]) for row in office.billing.review("2026-06")]
    assert found == [("silent", "shared", "2026-06-26", 100)]


@pytest.mark.parametrize(
    ("margin", "flags", "details"),
    [
        (Margin(10_000, 10_000), Flag.MUCH_GUESSED.value, []),
        (Margin(0, 10_001), 0, ["it may have been from 100.0 to 110.0 km"]),
        (Margin(0, 10_001), Flag.SPARSE.value, ["the positions are too far apart to follow the road"]),
        (Margin(0, 40_000), Flag.READING_DISAGREES.value, []),
        (None, Flag.ODOMETER_DISAGREES.value, ["the odometer disagrees with GPS"]),
        (None, Flag.SPARSE.value, []),
    ],
)
def test_a_day_is_poor_by_its_doubt_about_how_far_or_with_no_range_by_its_flags(margin, flags, details):
    day = Driven(date(2026, 6, 2), 100_000, 0, 0, flags, margin=margin)
    found = [why_poor(day)] if is_poor(day) else []
    assert found == details
    assert not any(Reader(Language.CHINESE, is_on_web=True).worded(detail).isascii() for detail in found)
