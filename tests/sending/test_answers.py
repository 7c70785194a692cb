"""Confirming a statement, and disputing a line."""

import json
from contextlib import suppress

import pytest

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.billing import answering
from mileage.changes import news
from mileage.core.errors import Conflict, MileageError, NotFound
from mileage.db.database import snapshot
from tests.billing.driving import close
from tests.findings.hiring import brief
from tests.notifications.receivers import Webhook
from tests.sending.conftest import issue_june
from tests.web.serving import caller, serving

pytestmark = pytest.mark.slow_on_mysql


def disputes(billing, *names, **options):
    return brief(billing.findings(kind="dispute", **options), *names)


def statuses(billing):
    return [row["status"] for row in billing.documents()]


def test_a_dispute_is_a_finding_until_it_is_accepted_and_the_document_stays_as_it_was(billing, office):
    issued = billing.document(1)
    billing.dispute(1, 1, "It stood in\nyour workshop.")
    billing.dispute(1, 2, "The fee is 90.")
    assert disputes(billing, "customer", "vehicle", "km", "amount", "detail", "link") == [
        ("Acme", "van", 0, "100.00", "line 2 of statement 1 is disputed: “The fee is 90.”", "#/statement?number=1"),
        (
            "Acme",
            "van",
            30,
            "60.00",
            "line 1 of statement 1 is disputed: “It stood in your workshop.”",
            "#/statement?number=1",
        ),
    ]
    assert billing.review("2026-06", kind="dispute") == billing.review("2026-07", kind="dispute") == []
    close(billing, "2026-07")
    (fee,), (distance,) = disputes(billing, "id")
    with pytest.raises(Conflict, match="line 1 of statement 1 is disputed"):
        billing.confirm(1)

    billing.accept_findings([fee], reason="the contract says 100")
    assert (disputes(billing, "id"), statuses(billing)[0]) == ([(distance,)], "disputed")
    accepted = billing.accept_findings([distance], reason="it did not")
    assert (disputes(billing), brief(billing.answers(), "status")) == ([], [("closed",), ("closed",)])
    office.undo_correction(accepted["id"])
    assert disputes(billing, "id") == [(distance,)]
    assert billing.document(1) == issued


def test_a_reissue_closes_the_disputes_of_its_statement_and_a_new_one_is_a_new_finding(billing):
    billing.dispute(1, 1, "too far")
    ((first,),) = disputes(billing, "id")
    billing.reissue("2026-06", "Acme", reason="agreed")
    billing.dispute(4, 1, "still too far")
    assert sorted(disputes(billing, "status", "id", all=True)) == [("gone", first), ("open", first + 1)]
    assert statuses(billing) == ["cancelled", "issued", "issued", "disputed"]
    with pytest.raises(Conflict, match="statement 4 replaces it"):
        billing.dispute(1, 2, "and this")
    with pytest.raises(Conflict, match="credit note"):
        billing.confirm(3)
    assert dict(brief(billing.send("2026-06", customer="Acme"), "number", "status"))[3] == "mailed"


def test_a_dispute_is_not_accepted_along_with_other_findings(billing):
    billing.dispute(1, 1, "too far")
    for sweep in (
        lambda: billing.accept_findings(below=1000, reason="small"),
        lambda: billing.accept("van", "2026-06", reason="all"),
    ):
        with suppress(NotFound):
            sweep()
    assert disputes(billing, "status") == [("open",)]


def test_an_answer_counts_once_and_can_be_undone(billing, office):
    assert billing.confirm(1)["id"]
    assert (billing.confirm(1)["id"], statuses(billing)) == (None, ["confirmed", "issued"])
    entry = billing.dispute(1, 1, "on second thoughts")["id"]
    assert billing.dispute(1, 1, "on second thoughts")["id"] is None
    with pytest.raises(Conflict, match="disputed already"):
        billing.dispute(1, 1, "something else")
    assert (len(disputes(billing)), statuses(billing)[0]) == (1, "disputed")
    office.undo_correction(entry)
    assert (disputes(billing), statuses(billing)[0]) == ([], "confirmed")


def test_a_dispute_has_limits(billing, monkeypatch):
    for text in (" ", "x" * 501, "\x1b[2J", "\ud800"):
        with pytest.raises(MileageError, match="1 to 500 characters"):
            billing.dispute(1, 1, text)
    for number, line in ((1, 0), (1, 3), (3, 1), (2**70, 1)):
        with pytest.raises(NotFound):
            billing.dispute(number, line, "wrong")
    monkeypatch.setattr(answering, "MAX_DISPUTES", 1)
    billing.dispute(1, 1, "长" * 500)
    with pytest.raises(Conflict, match="1 disputes at most"):
        billing.dispute(1, 2, "wrong")


def test_what_was_typed_stays_off_the_topic_and_loses_an_erased_drivers_name(billing, store, office):
    office.events.load_master_data({"drivers": [{"id": "d-4", "name": "Erika Musterfrau"}]})
    billing.dispute(1, 1, "Erika Musterfrau never drove it")
    assert "Musterfrau" in disputes(billing, "detail")[0][0]
    with snapshot(store.engine) as connection:
        told = [each for each in news.after(connection, 0, 1000) if each.get("finding") == "dispute"]
    assert (len(told), "never drove" in str(told) + str(office.log())) == (1, False)
    office.events.erase_driver("d-4")
    shown = str(billing.answers()) + str(disputes(billing, "detail"))
    assert (shown.count("never drove it"), "Musterfrau" in shown) == (2, False)


def test_a_customers_token_answers_its_own_documents_and_writes_nothing_else(billing, store, post):
    post.replies["caiwu@beifang.example"] = ["550 No such user"]
    with (
        serving(store) as port,
        caller(port, tokens.create(store, "portal", Role.READ, "BEIFANG")) as customer,
        caller(port, tokens.create(store, "boss", Role.WRITE)) as boss,
    ):
        sent = boss.post("/api/v1/mails", json={"month": "2026-06"}).json()
        assert (sent["is_done"], len(post.taken)) == (False, 1)
        assert brief(customer.get("/api/v1/documents").json()["items"], "number", "status") == [(2, "issued")]

        billing.dispute(1, 1, "Acme's own words")
        for path, body in (("confirmations", {}), ("disputes", {"line": 1, "text": "no"})):
            anothers, missing = (customer.post(f"/api/v1/{path}", json=body | {"number": each}) for each in (1, 9))
            assert (anothers.status_code, anothers.text.replace("1", "9")) == (404, missing.text)
        assert customer.get("/api/v1/answers?number=1").status_code == 404
        assert customer.post("/api/v1/confirmations", json={"number": 2}).json() == {"id": None}
        assert customer.post("/api/v1/disputes", json={"number": 2, "line": 2, "text": "月租不对"}).status_code == 200
        assert brief(customer.get("/api/v1/answers").json()["items"], "number", "by", "status", "text") == [
            (2, "customer", "confirmed", ""),
            (2, "customer", "open", "月租不对"),
        ]


def test_a_dispute_from_the_command_line_is_told_to_the_targets_once(mileage, opened, tmp_path):
    issue_june(opened(f"sqlite:///{tmp_path}/cli.db"))
    assert "as line" in mileage("confirm", 2).stdout
    with Webhook() as webhook:
        mileage("notify", MILEAGE_NOTIFY_URLS=webhook.url)
        webhook.taken.clear()
        assert mileage("dispute", 1, "--line", 1, "--text", "<at all> too far").returncode == 0
        for _ in range(2):
            mileage("notify", MILEAGE_NOTIFY_URLS=webhook.url)
    (told,) = webhook.taken
    assert told["title"] == "mileage: 1 new finding, 60.00 EUR at stake"
    assert "line 1 of statement 1 is disputed: “＜at all＞ too far”" in told["message"]
    assert brief(json.loads(mileage("documents", "--format", "json").stdout), "status") == [
        ("disputed",),
        ("confirmed",),
    ]
    assert brief(json.loads(mileage("answers", "--format", "json").stdout), "line", "by") == [
        (1, "office"),
        (None, "office"),
    ]
