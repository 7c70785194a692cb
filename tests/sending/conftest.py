import pytest

from mileage.api.database import using
from mileage.billing import mail_delivery
from tests.billing.driving import close, drives
from tests.sending.post_office import PostOffice


def issue_june(store):
    """Statement 1 is Acme's, with 30 km at 2.00 and a fee of 100. Statement 2 is Beifang's, with 10 km and the fee."""
    billing = using(store, "anna").billing
    drives(store, "van", ("2026-06-02T08:00", 0, 30))
    drives(store, "bus", ("2026-06-03T08:00", 0, 10))
    billing.set_issuer("Harbour Leasing", email="bills@harbour.example")
    billing.set_plan("Plan", per_km="2", fee=100, currency="EUR")
    billing.set_customer("Acme", email="ap@acme.example, boss@acme.example")
    billing.set_customer("Beifang", name="北方物流", language="zh", email="caiwu@beifang.example")
    billing.assign("van", "Acme", "2026-06-01", plan="Plan", contract="L-7")
    billing.assign("bus", "Beifang", "2026-06-01", plan="Plan")
    close(billing, "2026-06")
    return billing


@pytest.fixture
def post():
    with PostOffice() as started:
        yield started


@pytest.fixture
def store(database_url, opened, post):
    return opened(database_url, MILEAGE_SMTP_URL=post.url)


@pytest.fixture
def billing(store, monkeypatch):
    monkeypatch.setattr(mail_delivery, "FIRST_WAIT_MS", 20)
    return issue_june(store)
