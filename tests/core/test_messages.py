import pickle

import pytest
from babel.messages.catalog import Catalog

from mileage.core.errors import BadRows, NotFound
from mileage.core.messages import COMMA, Message, as_stored, counted, from_stored, joined, verbatim
from mileage.core.wording import Language, Reader
from scripts import catalogue

IN_CHINESE = Reader(Language.CHINESE)
ON_THE_WEB = Reader(is_on_web=True)


def test_every_message_is_written_rightly_and_has_chinese():
    found = catalogue.in_the_code()
    assert len(found.ids) > 1000
    assert [*found.faults, *catalogue.faults_in(catalogue.read(), found.ids)] == []


def faults_of(source, **chinese):
    found = catalogue.Found(set(), [])
    catalogue.in_python("mileage/new.py", source, found)
    known = Catalog(locale="zh")
    for text in chinese.values():
        known.add("no job {job}", text)
    return [*found.faults, *catalogue.faults_in(known, found.ids)]


@pytest.mark.parametrize(
    ("source", "chinese", "fault"),
    [
        ('Message("no job {job}", job=1)', {}, "no Chinese"),
        ('Message("no job {job}", job=1)', {"text": "没有任务"}, "other values"),
        ('Message("no job {job}", task=1)', {"text": "没有任务 {job}"}, "not those that the id names"),
        ('Message(f"no job {job}")', {}, "write the id out"),
        ("counted(1, noun)", {}, "write the id out"),
        ('Message("give --force")', {}, "advice that fits a page"),
        ('Message("see `mileage log`")', {}, "advice that fits a page"),
        ("", {"text": "没有任务 {job}"}, "not used"),
    ],
)
def test_the_check_notices_each_kind_of_fault(source, chinese, fault):
    assert fault in faults_of(source, **chinese)[0]


def test_a_message_is_its_english_and_users_braces_stay_text():
    message = Message("no job {job!r} in {jobs}", job="{jobs}", jobs=counted(1200, "job"))
    assert message == Reader().worded(message) == "no job '{jobs}' in 1,200 jobs"
    assert IN_CHINESE.worded(verbatim("row {0}")) == "row {0}"


def test_advice_is_chosen_by_where_it_is_shown_however_deep_it_lies():
    error = NotFound(Message("give --tz {zone}", on_web="choose the zone {zone}", zone="UTC"))
    outer = Message("line {number}: {error}", number=3, error=error)
    assert (outer, ON_THE_WEB.worded(outer)) == ("line 3: give --tz UTC", "line 3: choose the zone UTC")


def test_users_text_is_not_translated_even_if_it_is_one_of_our_ids():
    assert IN_CHINESE.worded(joined(["row", Message("row")], COMMA)) == "row、行"


def test_an_error_with_rows_is_worded_whole():
    error = BadRows([(4, verbatim("?")), (7, verbatim("!"))])
    assert str(error) == "row 4: ?, and 1 more cannot be used; nothing was stored"
    assert IN_CHINESE.worded(error.message) == "行 4：?，另有 1 条无法使用；未存储任何内容"


@pytest.mark.parametrize(
    "copy", [lambda each: from_stored(as_stored(each)), lambda each: pickle.loads(pickle.dumps(each))]
)
def test_a_stored_message_is_worded_as_it_was(copy):
    message = Message(
        "{km:,.1f} km: {rest}", on_web="{km:,.1f}: {rest}", km=1234.56, rest=joined([Message("row"), "a"])
    )
    assert copy(message) == "1,234.6 km: row; a"
    assert Reader(Language.CHINESE, is_on_web=True).worded(copy(message)) == "1,234.6: 行；a"
