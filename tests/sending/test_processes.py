"""Real processes that send: killed, side by side, and through a worker."""

import json
import random
import time
from collections import Counter

import pytest

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.billing import mailing
from scripts import launching
from scripts.servers import free_port
from scripts.stack import Process, clean_environment, fetch, wait_for
from tests.billing.driving import close
from tests.findings.hiring import brief
from tests.sending.conftest import issue_june
from tests.web.serving import caller


@pytest.fixture
def start_sending(database_url, post, tmp_path):
    started = []

    def start(month="2026-06"):
        environment = clean_environment() | {"MILEAGE_DATABASE_URL": database_url, "MILEAGE_SMTP_URL": post.url}
        started.append(Process([*launching.MILEAGE, "send", month], environment, tmp_path, "send"))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def test_a_send_that_is_killed_before_the_server_has_the_mail_is_finished_by_the_next(billing, post, start_sending):
    post.pauses_at = "RCPT"
    killed = start_sending()
    wait_for("the first recipient", lambda: post.paused)
    killed.kill()
    post.may_go_on.set()
    assert start_sending().popen.wait(60) == 0
    assert [len(each.to) for each in post.taken] == [2, 1]


@pytest.mark.slow_on_mysql
def test_a_send_that_is_killed_before_the_answer_says_which_mail_is_in_doubt(billing, post, start_sending):
    post.pauses_at = "DATA"
    killed = start_sending()
    wait_for("the first mail", lambda: post.paused)
    killed.kill()
    post.may_go_on.set()
    again = start_sending()
    assert again.popen.wait(60) == 1
    assert "In doubt: document 1 for Acme at ap@acme.example, document 1 for Acme at boss@" in again.log.read_text()
    assert [len(each.to) for each in post.taken] == [2, 1]
    assert brief(billing.documents(), "status") == [("mail_in_doubt",), ("mailed",)]


def test_two_sends_that_offer_the_same_mail_at_once_hand_it_over_once(billing, post, start_sending):
    post.pauses_at = "RCPT"
    both = [start_sending(), start_sending()]
    wait_for("both to name a recipient", lambda: post.paused == 2)
    post.may_go_on.set()
    assert [each.popen.wait(60) for each in both] == [0, 0]
    assert sorted(len(each.to) for each in post.taken) == [1, 2]


@pytest.mark.slow
def test_sends_that_are_killed_at_any_moment_mail_each_document_once_or_say_so(billing, post, start_sending):
    chance = random.Random(1)
    for number in range(60):
        billing.set_customer(f"c{number}", email=f"c{number}@example.org")
        billing.assign(f"v{number}", f"c{number}", "2026-07-01", plan="Plan")
    close(billing, "2026-07")
    for _ in range(12):
        before = len(post.taken)
        both = [start_sending("2026-07"), start_sending("2026-07")]
        wait_for("a mail", lambda before=before: len(post.taken) > before or before > 50, every_s=0.002)
        time.sleep(chance.uniform(0, 0.08))
        for each in both:
            each.kill()
    start_sending("2026-07").popen.wait(120)

    arrived = Counter(address for each in post.taken for address in each.to)
    statuses = dict(brief(billing.mails("2026-07"), "address", "status"))
    print(Counter((status, arrived[address]) for address, status in statuses.items()))
    assert len(statuses) == 63
    assert {(status, arrived[address]) for address, status in statuses.items()} <= {
        ("mailed", 1),
        ("in_doubt", 1),
        ("in_doubt", 0),
    }


@pytest.mark.slow
def test_a_worker_mails_once_though_the_server_fails_at_first_and_without_one_the_command_does(stack, opened, post):
    stack.variables["MILEAGE_SMTP_URL"] = post.url
    store = opened(stack.variables["MILEAGE_DATABASE_URL"], MILEAGE_SMTP_URL=post.url)
    issue_june(store)
    alone = stack.run("send", "--number", 2)
    assert (alone.returncode, "No worker answers" in alone.stderr, len(post.taken)) == (0, True, 1)

    port = free_port()
    stack.start("flower", "--port", str(port)).ready(port, "/healthcheck")
    stack.start("worker", "-c", "2").ready()
    post.replies["DATA"] = ["451 Later"] * 2
    impatient = stack.run("send", "2026-06", "--wait", 0)
    assert (impatient.returncode, "Not mailed yet: document 1 for Acme" in impatient.stderr) == (1, True)

    def finished_tasks():
        tasks = json.loads(fetch(port, "/api/tasks")[1]).values()
        return [task for task in tasks if (task["name"], task["state"]) == ("mileage.mail", "SUCCESS")]

    assert brief(wait_for("the task", finished_tasks), "args", "retries") == [("1 document: 1", 2)]
    post.replies["DATA"] = ["451 Later"]
    patient = stack.run("send", "--number", 2, "--again")
    assert (patient.returncode, patient.stderr.splitlines()[0]) == (0, "Mailed 1 document.")

    web_port = free_port()
    stack.start("serve", "--port", str(web_port)).ready(web_port)
    with caller(web_port, tokens.create(store, "boss", Role.WRITE)) as boss:
        sent = boss.post("/api/v1/mails", json={"number": 2, "again": True}).json()
    assert (sent["is_done"], "notice" in sent) == (True, False)
    wait_for("its task", lambda: len(finished_tasks()) == 3)

    long_ago = "changed_ms = changed_ms - 400000, due_ms = due_ms - 400000"
    mailing.send(store, "anna", mailing.Order(None, None, 1, again=True, wait_s=0), hand_over=lambda lost: None)
    stack.sql(f"UPDATE mileage_mail SET {long_ago}")
    stack.start("beat")
    wait_for("the mail whose task was lost", lambda: len(finished_tasks()) == 4, every_s=1)
    assert [len(each.to) for each in post.taken] == [1, 2, 1, 1, 2]
    shown = fetch(port, "/api/tasks")[1] + fetch(port, "/api/workers?refresh=1")[1]
    assert "sesame" not in shown + "".join(process.log.read_text() for process in stack.processes)
