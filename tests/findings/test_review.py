import pytest

from mileage.core.errors import MileageError
from mileage.core.wording import Language, Reader
from tests.billing.driving import drives, ms
from tests.drives import at, drive, point, put


def test_each_kind_is_listed_by_its_km_and_holds_the_close_until_it_is_accepted(store, office):
    billing, end = office.billing, "2026-06-30T08:00"
    put(store, drive(10, ms(store, end)) + drive(10, ms(store, "2026-06-30T10:00"), 110), "gappy", "file")
    drives(store, "quiet", ("2026-06-19T08:00", 0, 30), ("2026-06-20T08:00", 30, 40))
    drives(store, "parked", ("2026-06-20T08:00", 0, 30), ("2026-07-05T08:00", 30, 40))
    drives(store, "nobodys", (end, 0, 70))
    drives(store, "read", (end, 0, 50))
    office.add_reading("read", 500, "2026-06-01")
    office.add_reading("read", 590, "2026-07-01T09:00")
    drives(store, "twice", (end, 0, 60), source="a")
    put(
        store, [point(60 * km, None, odometer=1000 + km * 0.85, start=ms(store, end)) for km in range(61)], "twice", "b"
    )
    drives(store, "partly", (end, 0, 60), source="a")
    drives(store, "partly", (end, 0, 20), source="b")
    for vehicle in ("gappy", "quiet", "parked", "read", "twice", "partly", "never"):
        billing.assign(vehicle, "Acme", "2026-06-01")

    found = billing.review("2026-06")
    assert [(row["kind"], row["vehicle"], row["date"][5:]) for row in found] == [
        ("silent", "quiet", "06-20"),
        ("unassigned", "nobodys", "06-30"),
        ("poor", "gappy", "06-30"),
        ("reading", "read", "06-01"),
        ("sources", "twice", "06-30"),
        ("silent", "never", "06-01"),
    ]
    quiet_km = 263.246  # 10 days of 20 km, give or take 10: 200 + 2 * 10 * sqrt(10)
    assert [row["km"] for row in found if row["kind"] != "poor"] == [quiet_km, 70, 40, 9, 0]
    assert [row["detail"] for row in found if Reader(Language.CHINESE).worded(row["detail"]).isascii()] == []
    with pytest.raises(MileageError, match="6 findings open"):
        billing.close("2026-06")
    for day, reason, cause in (("2026-06-29", "fine", "nothing to accept"), ("2026-06-30", " ", "reason is empty")):
        with pytest.raises(MileageError, match=cause):
            billing.accept("gappy", day, reason=reason)
    accepted = [billing.accept(row["vehicle"], row["last_date"], reason="checked") for row in found]
    assert (billing.review("2026-06"), {row["accepted"] for row in billing.review("2026-06", accepted=True)}) == (
        [],
        {"checked"},
    )

    office.undo_correction(accepted[0]["id"])
    office.adjust("gappy", "2026-06-30", 5, reason="more")
    assert [row["vehicle"] for row in billing.review("2026-06")] == ["quiet", "gappy"]
    billing.accept("quiet", "2026-06", reason="in the workshop")
    assert billing.close("2026-06", force=True) | {"id": 0} == {
        "id": 0,
        "month": "2026-06",
        "statements": 1,
        "numbers": [1],
        "is_for_all": True,
        "forced": 1,
        "unassigned_km": 70,
    }
    assert office.log()[-1]["what"] == "2026-06: 1 statement, forced past 1 finding"


def test_a_silence_is_weighed_by_the_days_over_which_its_km_were_driven_and_leaves_no_odometer(office, store):
    drives(store, "van", ("2026-05-02T00:00", 0, 10), ("2026-06-10T00:10", 1570, 1610))  # 40 km a day between them
    office.billing.assign("van", "Acme", "2026-06-01")
    silent_km = {row["date"]: row["km"] for row in office.billing.review("2026-06") if row["kind"] == "silent"}
    assert silent_km == pytest.approx({"2026-06-01": 40 * 9, "2026-06-10": 40 * 20}, abs=1)
    ends = [office.billing.statement(month, "Acme")["lines"][0]["odometer_end_km"] for month in ("2026-06", "2026-07")]
    assert ends == [2610, None]


@pytest.mark.parametrize(("returns_on", "kind"), [("03", "poor"), ("27", "silent")])
def test_a_guessed_silence_is_a_finding_even_if_it_leaves_no_day_poor(office, store, returns_on, kind):
    """With no odometer it drives 300 km, turns up 30 km further on, and drives another 300."""
    for day, from_km in (("02", 0), (returns_on, 330)):
        put(store, drive(300, at(f"2026-06-{day}T12:00"), from_km, every_s=60), "van")
    office.billing.assign("van", "Acme", "2026-06-02", f"2026-06-{returns_on}T20:00")
    assert [(row["kind"], row["date"]) for row in office.billing.review("2026-06")] == [(kind, "2026-06-02")]


@pytest.mark.parametrize(("force", "found_km"), [(False, [10_000]), (True, [])])
def test_a_settling_reading_that_later_reports_contradict_is_a_finding_unless_it_was_forced(
    office, store, force, found_km
):
    drives(store, "van", ("2026-06-22T08:00", 0, 500))
    office.billing.assign("van", "Acme", "2026-06-22", "2026-06-30T12:00")
    office.add_reading("van", 48_010, "2026-06-22T07:00")
    office.add_reading("van", 58_510, "2026-06-30T12:00", settle=True, force=force)
    drives(store, "van", ("2026-07-01T08:00", 500, 510))
    assert [row["km"] for row in office.billing.review("2026-06") if row["kind"] == "reading"] == found_km


def test_an_adjustment_that_a_later_handover_gives_to_the_wrong_customer_is_a_finding(office, store):
    drives(store, "van", ("2026-06-02T08:00", 0, 180), ("2026-06-02T15:00", 180, 190))
    office.adjust("van", "2026-06-02", -150, reason="towed")
    office.billing.assign("van", "Acme", "2026-06-02", "2026-06-02T12:00")
    office.billing.assign("van", "Bolt", "2026-06-02T12:00", "2026-06-03")
    assert [(row["customer"], row["km"]) for row in office.billing.review("2026-06")] == [("Bolt", 140)]
