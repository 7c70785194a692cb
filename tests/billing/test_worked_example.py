"""The example in docs/architecture.md."""

from tests.drives import at, drive, km_by_day, put, sound


def test_a_drive_is_split_between_two_customers_and_its_late_end_is_adjusted(store, office):
    def billed(month, customer):
        statement = office.billing.statement(month, customer)
        return [(line["kind"], line["km"], line["amount"]) for line in statement["lines"] if line["km"]]

    track = drive(130, at("2026-06-02T08:00"), odometer=sound, every_s=60)
    put(store, track[:121], "van")
    office.billing.set_plan("Plain", per_km="0.50", currency="EUR")
    office.billing.assign("van", "North", "2026-06-01", "2026-06-02T09:00", plan="Plain")
    office.billing.assign("van", "South", "2026-06-02T09:00", plan="Plain")
    office.billing.close("2026-06", force=True)
    put(store, track[121:], "van")
    office.billing.close("2026-07", force=True)

    assert km_by_day(store) == {("van", "2026-06-02"): 130}
    assert billed("2026-06", "North") == billed("2026-06", "South") == [("distance", 60, "30.00")]
    assert billed("2026-07", "South") == [("adjustment", 10, "5.00")]
