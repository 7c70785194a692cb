"""What billing says to someone on a page, in English and in Chinese."""

import re

import msgspec
import pytest

from mileage.billing.statement import Line, cause_of
from mileage.core.errors import MileageError
from mileage.core.wording import Language, Reader
from tests.billing.driving import drives

ENGLISH_PAGE = Reader(Language.ENGLISH, is_on_web=True)
CHINESE_PAGE = Reader(Language.CHINESE, is_on_web=True)


def english_words(message):
    """The tests' own names are in capitals or in Chinese, so any word in lower case is the product's."""
    return re.findall("[a-z]{2,}", CHINESE_PAGE.worded(message))


@pytest.fixture
def billing(store, office):
    """V1 has been with ACME since 1 June, and is silent from the 2nd."""
    drives(store, "V1", ("2026-06-02T08:00", 0, 5))
    office.billing.set_plan("标准", per_km=1, currency="CNY")
    office.billing.assign("V1", "ACME", "2026-06-01", plan="标准")
    return office.billing


def test_no_refusal_names_a_flag_on_a_page_or_has_english_in_chinese(billing):
    for refused in [
        lambda: billing.assign("V1", "BOLT", "2026-06-10", "2026-06-20"),
        lambda: billing.assign("V2", "BOLT", "2026-06-10", plan="无"),
        lambda: billing.assign("V2", "", "2026-06-10"),
        lambda: billing.unassign("V1", "2026-01-01", "2026-02-01"),
        lambda: billing.set_plan("阶梯", per_km=1, currency="CNY", tiers={"十": 1}),
        lambda: billing.set_plan("区域", per_km=1, currency="CNY", zones={"城区": 1}),
        lambda: billing.set_customer("ACME", address="路" * 501),
        lambda: billing.accept("V1", "2026-05", reason="已核对"),
        lambda: billing.statement("2026-06", "BOLT"),
        lambda: billing.close("2026-06"),
        lambda: billing.close("2099-01"),
    ]:
        with pytest.raises(MileageError) as refusal:
            refused()
        assert not re.search("--|`", ENGLISH_PAGE.worded(refusal.value.message))
        assert english_words(refusal.value.message) == []


def test_notes_and_lines_of_the_log_have_no_english_in_chinese(office, billing):
    done = [
        billing.accept("V1", "2026-06", reason="已核对"),
        billing.set_plan(
            "标准", per_km=2, currency="CNY", tiers={100: 1}, pooled=True, private_free=True, start="2026-08-01"
        ),
        billing.set_customer("BOLT", name="博特", address=""),
        billing.assign("V2", "CRUX", "2026-07-01"),
    ]
    billing.close("2026-06")
    done.append(billing.unassign("V1", "2026-06-20"))
    office.undo_correction(done[-1]["id"])
    notes = [note for each in done for note in each["notes"]]
    assert len(notes) == 8
    for message in notes + [line["what"] for line in office.log()]:
        assert english_words(message) == []


def test_the_stored_causes_of_an_adjustment_can_be_read_in_chinese(store, office, billing):
    billing.close("2026-06", force=True)
    drives(store, "V1", ("2026-06-03T08:00", 5, 8))
    office.adjust("V1", "2026-06-02", 1, reason="拖车")
    distance, *adjustments = msgspec.convert(billing.statement("2026-07", "ACME")["lines"], list[Line])
    assert [line.cause for line in adjustments] == ["late points", "an adjustment by hand"]
    assert [CHINESE_PAGE.worded(cause_of(line)) for line in adjustments] == ["迟到的定位点", "人工调整"]
    assert cause_of(distance) == ""
