"""ISO 4217 drops a currency once it is withdrawn, and the plans in it must go on working."""

from types import SimpleNamespace

import iso4217
import pytest

from mileage.billing import billing_schema, money
from mileage.core.errors import MileageError
from tests.billing.driving import drives


@pytest.fixture
def list_only(monkeypatch):
    """Stands in for another release of `iso4217`."""

    def install(**decimals):
        listed = [SimpleNamespace(code=code, exponent=places) for code, places in decimals.items()]
        monkeypatch.setattr(iso4217, "Currency", listed)
        money.listed_decimals.cache_clear()

    yield install
    money.listed_decimals.cache_clear()


def rent(store, billing, currency):
    drives(store, currency, ("2026-06-30T08:00", 0, 10))
    billing.set_plan(currency, per_km="0.123456", currency=currency)
    billing.assign(currency, currency, "2026-06-30", plan=currency)


def totals(billing):
    billing.close("2026-06")
    return {each["currency"]: each["total_amount"] for each in billing.statements("2026-06")}


def test_a_plan_keeps_the_decimals_that_its_currency_had(store, office, list_only):
    list_only(EUR=2, XYZ=1)
    rent(store, office.billing, "EUR")
    rent(store, office.billing, "XYZ")
    list_only(EUR=2)
    assert office.billing.statement("2026-06", "XYZ")["forecast_amount"] == "1.2"
    assert totals(office.billing) == {"EUR": "1.23", "XYZ": "1.2"}
    with pytest.raises(MileageError, match="ISO 4217"):
        office.billing.set_plan("new", per_km=1, currency="XYZ")


def test_a_plan_that_was_stored_without_decimals_works_although_its_currency_is_gone(store, office, list_only):
    list_only(BGN=2, JPY=0, KWD=3)
    for currency in ("BGN", "JPY", "KWD"):
        rent(store, office.billing, currency)
    with store.engine.begin() as connection:
        connection.execute(billing_schema.plans.update().values(decimals=None))
    list_only(EUR=2)
    assert totals(office.billing) == {"BGN": "1.23", "JPY": "1", "KWD": "1.235"}
