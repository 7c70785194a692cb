"""What a line of the log says was done, as it is stored and read back."""

from decimal import Decimal

import pytest

from mileage.changes import log
from mileage.core.messages import Message, counted
from mileage.core.wording import Language, Reader
from mileage.db.database import transaction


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
