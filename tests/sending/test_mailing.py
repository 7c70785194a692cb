"""Which documents are mailed, to whom, and what becomes of a mail that the server does not simply take."""

import json
import ssl
import subprocess
import threading
import time
from dataclasses import replace

import pytest

from mileage.api.database import using
from mileage.billing import mail_delivery, mailing
from mileage.billing.mail_server import MailServer, NotTaken
from mileage.billing.months import Month
from mileage.core import clock
from mileage.core.errors import MileageError, NotFound
from scripts.servers import free_port
from scripts.stack import settings_from, wait_for
from tests.findings.hiring import brief
from tests.sending.conftest import issue_june
from tests.sending.post_office import HANG_UP, LOGIN, PASSWORD, PostOffice

AP, BOSS, CAIWU = "ap@acme.example", "boss@acme.example", "caiwu@beifang.example"
pytestmark = pytest.mark.slow_on_mysql


def outcomes(rows):
    return brief(rows, "number", "address", "status")


def test_each_customer_gets_its_own_pdf_in_its_language_once(billing, post):
    assert outcomes(billing.send("2026-06")) == [(1, AP, "mailed"), (1, BOSS, "mailed"), (2, CAIWU, "mailed")]
    assert [row["is_new"] for row in billing.send("2026-06")] == [False] * 3
    acme, beifang = post.taken
    assert (acme.to, acme.mail["To"], beifang.to) == ([AP, BOSS], f"{AP}, {BOSS}", [CAIWU])
    assert acme.mail["From"] == "Harbour Leasing <bills@harbour.example>"
    assert acme.mail["Subject"] == "Statement 1 for 2026-06 from Harbour Leasing"
    assert beifang.mail["Subject"] == "Harbour Leasing：2026-06 对账单（2 号）"
    assert ("160.00 EUR" in acme.text, "127.0.0.1" in acme.text, "北方物流，您好" in beifang.text) == (
        True,
        False,
        True,
    )
    assert ("160.00" in acme.pdf_text, "bus" in acme.pdf_text) == (True, False)
    assert ("120.00" in beifang.pdf_text, "对账单" in beifang.pdf_text, "van" in beifang.pdf_text) == (
        True,
        True,
        False,
    )
    assert brief(billing.mails(customer="Beifang"), "who", "message_id") == [("anna", beifang.mail["Message-ID"])]
    assert brief(billing.documents(), "status") == [("mailed",), ("mailed",)]


def test_no_draft_is_mailed_and_nothing_is_stored_without_a_server_or_a_sender(billing, database_url, opened, post):
    with pytest.raises(NotFound, match="nothing has been issued for 2026-07"):
        billing.send("2026-07")
    with pytest.raises(NotFound, match="no document 1"):
        billing.send(number=1, customer="Beifang")
    with pytest.raises(MileageError, match="MILEAGE_SMTP_URL is not set"):
        using(opened(database_url), "anna").billing.send("2026-06")
    billing.set_issuer(email="")
    with pytest.raises(MileageError, match="mail needs a sender"):
        billing.send("2026-06")
    assert (billing.mails(), post.taken) == ([], [])

    settings = {"MILEAGE_MAIL_FROM": "Bills <no-reply@港.example>", "MILEAGE_WEB_URL": "https://fleet.example/km/"}
    using(opened(database_url, MILEAGE_SMTP_URL=post.url, **settings), "anna").billing.send(number=1)
    (taken,) = post.taken
    assert taken.mail["From"] == f"Bills <no-reply@{'港.example'.encode('idna').decode()}>"
    assert "https://fleet.example/km/#/statement?number=1" in taken.text


def test_a_credit_note_goes_only_to_a_customer_that_has_had_its_statement(billing, post):
    billing.send("2026-06", customer="Acme")
    billing.reissue("2026-06", "Acme", reason="the price was mistyped")
    billing.reissue("2026-06", "Beifang", reason="likewise")
    billing.unassign("van", "2026-06-30")
    billing.close_contract("L-7", force=True)
    found = dict(brief(billing.send("2026-06"), "number", "status"))
    assert found == {1: "mailed", 2: "not_needed", 3: "mailed", 4: "mailed", 5: "not_needed", 6: "mailed", 7: "mailed"}
    assert [subject for subject, _ in post.subjects] == [
        "Statement 1 for 2026-06",
        "Credit note 3 for 2026-06",
        "Corrected statement 4 for 2026-06",
        "Harbour Leasing：2026-06 更正对账单（6 号）",
        "Final statement 7 for contract L-7",
    ]
    assert "It cancels statement 1.\n\nReason: the price was mistyped" in post.taken[1].text.replace("\r", "")
    assert outcomes(billing.send(number=5)) == [(5, CAIWU, "mailed")]


def test_a_refused_address_is_named_and_its_correction_alone_gets_the_mail(billing, post):
    post.replies[BOSS] = ["550 No such user"]
    billing.set_customer("Beifang", email="")
    rows = billing.send("2026-06")
    assert outcomes(rows) == [(1, AP, "mailed"), (1, BOSS, "failed"), (2, None, "no_address")]
    assert rows[1]["problem"] == "the mail server refused the address: 550 No such user"
    assert brief(billing.documents(), "status") == [("mail_failed",), ("issued",)]

    billing.set_customer("Acme", email=f"{AP.upper()}, chief@acme.example")
    billing.send(number=1)
    billing.set_customer("Acme", email="new@acme.example")
    billing.send(number=1)
    assert [each.to for each in post.taken] == [[AP], ["chief@acme.example"]]
    assert brief(billing.mails(), "status") == [("mailed",), ("withdrawn",), ("mailed",)]


def test_temporary_refusals_are_tried_again_and_no_address_gets_two(billing, post):
    post.replies = {BOSS: ["450 Greylisted"] * 2, "DATA": ["451 Later"]}
    assert {row["status"] for row in billing.send("2026-06")} == {"mailed"}
    assert sorted(address for each in post.taken for address in each.to) == [AP, BOSS, CAIWU]


def test_a_mail_with_no_answer_is_in_doubt_and_is_repeated_only_on_purpose(billing, post):
    post.replies["DATA"] = [HANG_UP]
    for _ in range(2):
        assert outcomes(billing.send("2026-06")) == [(1, AP, "in_doubt"), (1, BOSS, "in_doubt"), (2, CAIWU, "mailed")]
    assert len(post.taken) == 2
    assert {row["status"] for row in billing.send("2026-06", again=True)} == {"mailed"}
    billing.send(number=1, again=True)
    first, _, repeated, wanted_again = post.taken
    assert first.to == repeated.to == wanted_again.to == [AP, BOSS]
    assert first.mail["Message-ID"] == repeated.mail["Message-ID"] != wanted_again.mail["Message-ID"]


def test_a_wrong_password_is_tried_for_one_mail_only_and_is_shown_nowhere(billing, database_url, opened, post):
    wrong = using(opened(database_url, MILEAGE_SMTP_URL=post.url.replace("sesame", "barley")), "anna").billing
    rows = wrong.send("2026-06")
    assert {(row["status"], row["problem"][:38]) for row in rows} == {
        ("failed", "the mail server refused the login: 535")
    }
    assert post.logins == 2  # by PLAIN, and then by LOGIN
    post.replies[CAIWU] = [f"550 You said \x1b{PASSWORD}"]
    assert billing.send("2026-06")[-1]["problem"].endswith("550 You said ***")


def test_a_waiting_mail_is_taken_up_when_its_task_is_lost_unless_it_is_no_longer_wanted(billing, store, post):
    billing.set_customer("Acme", email=AP)
    june = mailing.Order(Month.read("2026-06"), None, None, wait_s=0)
    assert {row["status"] for row in mailing.send(store, "anna", june, hand_over=lambda lost: None)} == {"waiting"}
    billing.reissue("2026-06", "Beifang", reason="mistyped")
    assert mail_delivery.forsaken(store) == []
    later_s = clock.now_s() + 302
    with clock.using(lambda: later_s):
        mail_delivery.deliver_due(store, mail_delivery.forsaken(store), 60)
    assert outcomes(billing.mails()) == [(1, AP, "mailed"), (2, CAIWU, "withdrawn")]
    assert len(post.taken) == 1


def test_a_send_waits_for_a_worker_whose_mail_is_refused_for_now_after_a_pause(billing, store, post):
    def work(numbers):
        while mail_delivery.deliver_due(store, numbers, 60).next_in_s is not None:
            time.sleep(0.2)

    post.replies["DATA"] = ["451 Later"]
    post.pauses_at = "DATA"
    worker = threading.Thread(target=work, args=([2],))

    def hand_over(numbers):
        worker.start()
        wait_for("the first try", lambda: post.paused, every_s=0.01)
        threading.Timer(0.2, post.may_go_on.set).start()

    rows = mailing.send(store, "anna", mailing.Order(None, None, 2), hand_over)
    worker.join()
    assert outcomes(rows) == [(2, CAIWU, "mailed")]


def test_a_damaged_document_holds_up_no_other(billing, store):
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE mileage_document_part SET data = substr(data, 1, 40) WHERE number = 1")
    assert outcomes(billing.send("2026-06")) == [(1, AP, "failed"), (1, BOSS, "failed"), (2, CAIWU, "mailed")]


def test_a_server_that_stays_away_leaves_mail_waiting_for_a_day(billing, database_url, opened):
    away = opened(database_url, MILEAGE_SMTP_URL=f"smtp://127.0.0.1:{free_port()}")
    rows = using(away, "anna").billing.send("2026-06", wait_s=0.1)
    assert {(row["status"], "refused" in row["problem"]) for row in rows} == {("waiting", True)}
    tomorrow_s = clock.now_s() + 86_402
    with clock.using(lambda: tomorrow_s):
        assert mail_delivery.forsaken(away) == []  # no worker was ever asked
        assert mail_delivery.deliver_due(away, [1, 2], 60).given_up == [1, 2]
    assert {row["status"] for row in billing.mails()} == {"failed"}


def test_what_people_typed_adds_no_header_and_no_recipient(billing, post):
    billing.set_issuer('"A" <x@y.example>, =?utf-8?q?a=0D=0ABcc:_z@y.example?=')
    billing.set_customer("Acme", email=f"{AP}, =?utf-8?q?a=0Ab?=@acme.example, 张@acme.example")
    billing.reissue("2026-06", "Acme", reason="again")
    assert brief(billing.send(number=4), "status") == [("mailed",), ("failed",), ("failed",)]
    (taken,) = post.taken
    assert (taken.to, taken.mail["Bcc"], "Bcc" in taken.mail["Subject"]) == ([AP], None, True)
    assert [each.addr_spec for each in taken.mail["From"].addresses] == ["bills@harbour.example"]


def test_the_command_names_what_has_not_gone_and_its_status_tells(mileage, opened, tmp_path, post):
    billing = issue_june(opened(f"sqlite:///{tmp_path}/cli.db"))
    billing.set_customer("Beifang", email="")
    post.replies[BOSS] = ["550 No such user"]
    done = mileage("send", "2026-06", MILEAGE_SMTP_URL=post.url)
    assert done.returncode == 1
    assert [line.partition(". ")[0] for line in done.stderr.splitlines()] == [
        "Mailed 1 document.",
        "No address: document 2 for Beifang",
        f"Failed: document 1 for Acme at {BOSS}",
    ]
    done = mileage("send", "2026-06", "--customer", "acme", "--format", "json", MILEAGE_SMTP_URL=post.url)
    assert (done.returncode, brief(json.loads(done.stdout), "address", "is_new")) == (0, [(AP, False), (BOSS, True)])
    assert outcomes(json.loads(mileage("mails", "--format", "json").stdout)) == [(1, AP, "mailed"), (1, BOSS, "mailed")]
    assert "give either a month" in mileage("send").stderr


def server_of(url):
    return MailServer.configured(settings_from({"MILEAGE_SMTP_URL": url}))


@pytest.mark.parametrize(
    "url", ["http://a:sesame@h", "smtp://a:sesame/x@h", "smtp://a:sesame@h:p", "sesame", "smtp://"]
)
def test_a_wrong_url_is_refused_without_being_shown(url):
    with pytest.raises(MileageError, match="MILEAGE_SMTP_URL cannot be read") as raised:
        server_of(url)
    assert "sesame" not in str(raised.value)


def test_only_a_server_on_the_loopback_gets_anything_without_verified_tls(post, tmp_path, monkeypatch):
    def offer(server):
        with server.offering("bills@harbour.example") as offered:
            offered.address_to(AP)
            offered.hand_over(b"Subject: hello\r\n\r\n")

    def as_if_remote(office, scheme="smtp"):
        return replace(server_of(f"{scheme}://{LOGIN}@127.0.0.1:{office.port}"), is_loopback=False)

    hosts = ("localhost", "[::1]", "127.0.0.1", "localhost.example", "192.0.2.1")
    assert [server_of(f"smtp://{host}").is_loopback for host in hosts] == [True, True, True, False, False]
    with pytest.raises(NotTaken, match="offers no STARTTLS"):
        offer(as_if_remote(post))
    assert post.logins == 0

    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", "key", "-out", "cert"], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with PostOffice(tls_context=context, require_starttls=True) as starting, PostOffice(ssl_context=context) as wrapped:
        servers = [as_if_remote(starting), as_if_remote(wrapped, "smtps")]
        for server in servers:
            with pytest.raises(NotTaken, match="certificate verify failed") as raised:
                offer(server)
            assert not raised.value.is_temporary
        assert starting.logins == wrapped.logins == 0
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        for server in servers:
            offer(server)
        assert len(starting.taken) == len(wrapped.taken) == 1
