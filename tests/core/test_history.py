"""A value at a time."""

from mileage.core.history import Dated, History, histories_by_key

A, B = Dated(100, "A"), Dated(300, "B")


def test_an_entry_holds_from_its_instant_until_the_next():
    history = History([B, A])
    assert [history.at(time_ms) for time_ms in (99, 100, 299, 300, 10**12)] == [None, A, A, B, B]
    assert list(history.periods(1000)) == [(100, 300, A), (300, 1000, B)]


def test_the_first_entry_can_stand_for_all_earlier_time():
    assert [History([A, B]).at_or_first(time_ms) for time_ms in (0, 300)] == [A, B]


def test_of_two_from_one_instant_the_one_given_last_is_kept():
    assert History([Dated(100, "Z"), B, A]) == [A, B]


def test_the_changes_within_a_period_leave_out_both_its_ends():
    assert History([A, B]).changes_within(100, 300) == []
    assert History([A, B]).changes_within(99, 301) == [A, B]


def test_an_empty_history_has_nothing_at_any_time():
    assert History().at(0) is None
    assert list(History().periods(1000)) == []


def test_each_key_gets_a_history_of_its_own():
    assert histories_by_key([("van", B), ("bus", A), ("van", A)]) == {"van": [A, B], "bus": [A]}
