"""What a real webhook and a real mail server are told, and when. The clock is the tests' own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from mileage.api.database import using
from mileage.changes import catching_up
from mileage.core import clock
from mileage.notifications import letters, sending, targets
from scripts.stack import wait_for
from tests.drives import at
from tests.findings.hiring import daily, hire


class Desk:
    """An office whose vans each drive 100 km a day, at 2.00 a km."""

    def __init__(self, store):
        self.store = store
        self.office = using(store, "clerk")
        self.targets = targets.configured(store.settings)
        self.now_s = at("2026-06-05T12:00") / 1000

    def reset_odometers(self, *vans, customer="Acme", examine=True):
        hire(self.office, *vans, customer=customer, until="2026-06-06")
        for van in vans:
            daily(self.store, van, "2026-06-01", 2)
            daily(self.store, van, "2026-06-05", 1, from_km=200, odometer=lambda km: km - 195)
        if examine:
            catching_up.catch_up(self.store, catching_up.EVERYTHING)

    def wait(self, seconds):
        """Look every 10 s, as beat has it."""
        for _ in range(seconds // 10):
            self.now_s += 10
            for target in self.targets:
                sending.send_here(self.store, target)

    def send_at_once(self):
        return [sending.send_here(self.store, target, at_once=True) for target in self.targets]


@pytest.fixture
def desk_with(store, database_url, opened):
    desks = []

    def make(*urls, **variables):
        desks.append(Desk(opened(database_url, MILEAGE_NOTIFY_URLS=" ".join(urls), **variables)))
        return desks[-1]

    with clock.using(lambda: desks[-1].now_s if desks else 0):
        yield make


def test_a_finding_is_told_once_with_its_money_its_step_and_a_link(desk_with, webhook, mail):

    desk = desk_with(webhook.url, mail.url, webhook.url, MILEAGE_WEB_URL="https://fleet.example.org/km/")
    desk.reset_odometers("van")
    desk.wait(30)
    (row,) = desk.office.billing.findings()
    (posted,) = webhook.taken
    assert posted["title"] == f"mileage: 1 new finding, {row['amount']} EUR at stake"
    assert posted["message"].splitlines() == [
        f"Finding {row['id']}: odometer back, van, Acme, 2026-06-02 to 2026-06-05",
        "the odometer was reset or wound back: it had 1,200 km at 2026-06-02 09:40, and 5 km at 2026-06-05 08:00",
        f"At stake: {row['amount']} EUR, {row['km']:.1f} km",
        row["step"],
        "https://fleet.example.org/km/#/vehicle?vehicle=van&from=2026-06-02&to=2026-06-05&merged=true",
    ]
    desk.wait(60)
    (letter,) = mail.taken
    assert (letter["Subject"], len(webhook.taken)) == (posted["title"], 1)
    assert letter.get_content().splitlines() == posted["message"].splitlines()


def test_it_is_told_in_the_offices_language(desk_with, mail):
    desk = desk_with(mail.url, MILEAGE_LANGUAGE="ZH")
    desk.reset_odometers("van")
    desk.send_at_once()
    assert "1 个新事项" in mail.taken[0]["Subject"]
    assert "里程表被清零或回拨" in mail.taken[0].get_content()


def test_a_target_that_is_down_delays_only_its_own_and_then_gets_all_in_one_message(desk_with, webhook, mail):
    desk = desk_with(webhook.url + "?optional=yes", mail.url)
    webhook.refusals = 1000
    for van in ("a", "b"):
        desk.reset_odometers(van)
        desk.wait(60)
    assert (len(mail.taken), webhook.tries) == (2, 5)  # at 30, 40, 50, 70 and 110 s
    webhook.refusals = 0
    desk.wait(120)
    assert [title.partition(",")[0] for title in webhook.titles] == ["mileage: 2 new findings"]
    assert len(mail.taken) == 2


def test_a_backfill_gives_one_digest_with_the_counts_and_the_largest(desk_with, webhook):
    desk = desk_with(webhook.url)
    for number in range(9):
        desk.reset_odometers(f"van-{number}")
        if number >= 2:
            desk.wait(10)
    desk.wait(120)
    (posted,) = webhook.taken
    total = sum(float(row["amount"]) for row in desk.office.billing.findings())
    assert posted["title"] == f"mileage: 9 new findings, {total:,.2f} EUR at stake"
    assert posted["message"].startswith("odometer back: 9\nhttp://127.0.0.1:8080/#/findings\n\nThe largest:\n")
    assert posted["message"].count("At stake") == 5


def test_a_finding_waits_for_changes_that_are_not_examined_yet_but_not_for_a_minute(desk_with, webhook):
    desk = desk_with(webhook.url)
    desk.reset_odometers("a")
    desk.reset_odometers("b", examine=False)
    catching_up.catch_up(desk.store, catching_up.REVISIONS)
    desk.wait(40)
    assert not webhook.taken
    desk.wait(10)
    assert len(webhook.taken) == 1


def test_after_ten_messages_in_a_row_the_rest_wait_six_minutes_and_come_as_one(desk_with, webhook):
    desk = desk_with(webhook.url)
    for number in range(12):
        desk.reset_odometers(f"van-{number}")
        desk.send_at_once()
    desk.wait(350)
    assert len(webhook.taken) == 10
    desk.wait(10)
    assert webhook.titles[10].startswith("mileage: 2 new findings")


def test_a_new_target_gets_what_is_open_and_an_old_one_in_a_new_place_gets_nothing(desk_with, webhook, mail):
    desk = desk_with(webhook.url)
    desk.reset_odometers("a", "b", "c")
    desk.send_at_once()
    desk.office.billing.accept_findings([desk.office.billing.findings()[0]["id"]], reason="a new gearbox")
    catching_up.catch_up(desk.store, catching_up.EVERYTHING)
    assert [outcome.told for outcome in desk_with(mail.url, webhook.url).send_at_once()] == [2, 0]


def test_a_silent_fleet_is_one_message_and_its_vehicles_silences_add_none(desk_with, webhook):
    desk = desk_with(webhook.url)
    fleet = [f"van-{number}" for number in range(12)]
    for van in fleet:
        daily(desk.store, van, "2026-06-04", 2, km=20, source="jt808")
    hire(desk.office, *fleet, start="2026-06-04")
    for _ in range(3):
        catching_up.catch_up(desk.store, catching_up.EVERYTHING)
        desk.send_at_once()
        desk.now_s += 86_400
    assert [row["kind"] for row in desk.office.billing.findings(vehicle="van-3")] == ["silent"]
    (posted,) = webhook.taken
    assert "nothing has come from jt808 since 2026-06-05 08:20" in posted["message"]


def test_of_many_who_look_at_once_one_sends_and_others_can_write_meanwhile(desk_with, webhook):
    desk = desk_with(webhook.url)
    desk.reset_odometers("a")
    webhook.may_answer.clear()
    with ThreadPoolExecutor(4) as pool:
        sends = [pool.submit(desk.send_at_once) for _ in range(4)]
        wait_for("all but the sender to return", lambda: webhook.tries and sum(each.done() for each in sends) == 3, 10)
        desk.reset_odometers("b")
        webhook.may_answer.set()
    assert sorted(each.result()[0].told for each in sends) == [0, 0, 0, 1]
    assert desk.send_at_once()[0].told == 1


def test_a_turn_whose_task_is_lost_lapses_and_is_then_good_for_nothing(desk_with, webhook):
    desk = desk_with(webhook.url)
    desk.reset_odometers("a")
    (target,) = desk.targets
    lost = sending.take_turn(desk.store, target, at_once=True)
    desk.wait(110)
    assert not webhook.taken
    desk.wait(10)
    desk.reset_odometers("b")
    assert (sending.send(desk.store, target, lost).told, len(webhook.taken)) == (0, 1)


def test_a_clock_that_was_a_day_ahead_puts_nothing_off(desk_with, webhook):
    desk = desk_with(webhook.url)
    desk.reset_odometers("a")
    desk.now_s += 86_400
    sending.take_turn(desk.store, desk.targets[0], at_once=True)
    desk.now_s -= 86_400
    desk.wait(30)
    assert len(webhook.taken) == 1


def test_a_target_that_hangs_is_given_up(desk_with, webhook, monkeypatch):
    monkeypatch.setattr(targets, "SENDING_S", 0.1)
    desk = desk_with(webhook.url)
    desk.reset_odometers("a")
    webhook.may_answer.clear()
    assert desk.send_at_once()[0].failure.why == "target 1 (json) was not told: it did not finish within 0.1 s"


def test_a_name_is_no_markup_in_a_mail_or_a_chat(desk_with, webhook, mail):
    desk = desk_with(webhook.url + "?format=markdown", mail.url + "&format=html")
    desk.reset_odometers("van", customer="<b>A</b> & [x](y) @all")
    desk.send_at_once()
    assert r"＜b＞A＜/b＞ & \[x\]\(y\) ＠all" in webhook.taken[0]["message"]
    assert "＜b＞A＜/b＞&nbsp;&amp;" in mail.taken[0].get_body(("html",)).get_content()


def test_a_short_message_counts_the_findings_that_it_has_no_room_for(desk_with, webhook):
    desk = desk_with(webhook.url)
    desk.reset_odometers("a", "b", "c")
    letter = letters.about(desk.office.billing.findings(), desk.store.settings, 700)
    assert len((letter.title + letter.body).encode()) < 700
    assert (letter.body.splitlines()[0], letter.body.count("At stake")) == ("odometer back: 3", 1)
