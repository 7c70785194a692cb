"""What a line of the log says was done, and what it bears on, as they are stored and read back."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from mileage.changes import log, log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.calendar import Calendar, zone_named
from mileage.core.messages import Message, counted
from mileage.core.wording import Language, Reader
from mileage.days.rezoning import local_times
from mileage.db.database import transaction
from mileage.distance.pieces import END_MS


def read_back_in_chinese(store, what):
    with transaction(store.engine) as connection:
        entry = log.append(connection, log.Author(), "customer", what)
        return Reader(Language.CHINESE).worded(log.line(connection, entry).what)


def test_a_line_is_worded_for_whoever_reads_it(store):
    what = Message("{rows} from {name}", rows=counted(1200, "row"), name="{客户}🚚.csv")
    assert read_back_in_chinese(store, what) == "来自 {客户}🚚.csv 的 1,200 行"


@pytest.mark.parametrize(
    ("what", "english"),
    [
        (Message("{zone} removed", zone="z" * 600), "z" * 500),
        (Message("{zone} removed", zone="\udcff"), "? removed"),
        (Message("{km:.3f} km at {time}", km=Decimal(5), time="noon"), "5.000 km at noon"),
    ],
    ids=["too long", "no valid text", "no type of JSON"],
)
def test_a_line_that_cannot_be_stored_as_a_message_shows_its_english(store, what, english):
    assert read_back_in_chinese(store, what) == english


def test_an_undo_bears_on_the_periods_of_its_line_which_move_with_the_time_zone(store, office):
    office.billing.set_plan("Standard", per_km=1, currency="EUR")
    price = office.billing.set_plan("Standard", per_km=2, currency="EUR", start="2026-07-01")["id"]
    assignment = office.billing.assign("van", "Acme", "2026-07-01")["id"]
    with transaction(store.engine) as connection:
        local_times.move(connection, store.calendar, Calendar(zone_named("UTC")))
    undo = office.undo_correction(assignment)["id"]

    with store.engine.connect() as connection:
        periods = {each.entry: each.period for each in log_periods.read(connection, sa.true())}
    july_ms = int(datetime(2026, 7, 1, tzinfo=UTC).timestamp() * 1000)
    assert periods[price] == LogPeriod(Whose.PLAN, "STANDARD", july_ms, END_MS)
    assert periods[assignment] == periods[undo] == LogPeriod(Whose.ASSIGNED, "van", july_ms, END_MS)
