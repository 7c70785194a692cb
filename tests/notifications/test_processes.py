"""The commands, the web server and the workers that send notifications."""

import json
import time
from pathlib import Path

import pytest

from mileage.api.database import using
from mileage.core import clock
from scripts.servers import free_port
from scripts.stack import fetch, wait_for
from tests.drives import as_csv, drive, records, sound
from tests.findings.hiring import hire
from tests.notifications.receivers import SECRET

HOUR_MS = 3_600_000


def before_the_reset(start_ms):
    return drive(20, start_ms, odometer=sound)


def after_the_reset(start_ms):
    """Three hours later, and 100 km further on."""
    return drive(20, start_ms + 3 * HOUR_MS, from_km=120, odometer=lambda km: km - 115)


def write_a_reset(path):
    start_ms = clock.now_ms() - 4 * HOUR_MS
    Path(path).write_text(as_csv(records(before_the_reset(start_ms) + after_the_reset(start_ms), "van")))


def test_a_test_goes_to_each_target_and_names_those_that_fail_without_their_urls(mileage, webhook, mail):
    webhook.refusals = 1
    nobody = f"json://127.0.0.1:{free_port()}/{SECRET}"
    done = mileage("notify", "--test", MILEAGE_NOTIFY_URLS=f"{webhook.url} {SECRET} {nobody}  {mail.url}")
    assert (done.returncode, done.stdout) == (1, "Sent a test to target 4 (mailto).\n")
    assert done.stderr.splitlines() == [
        "Error: target 1 (json) was not told: it answered with HTTP status 503",
        "Error: target 2 (?) is no URL that Apprise can use: check MILEAGE_NOTIFY_URLS",
        "Error: target 3 (json) was not told: the connection or the login failed",
    ]
    assert [letter["Subject"] for letter in mail.taken] == ["mileage: a test"]
    assert mileage("notify", "--test", MILEAGE_NOTIFY_URLS=webhook.url).returncode == 0
    assert "MILEAGE_NOTIFY_URLS is not set" in mileage("notify", "--test").stderr


def test_with_no_broker_upkeep_sends_once_and_the_doctor_knows_of_a_failure(mileage, webhook, tmp_path):
    def run(*arguments):
        return mileage(*arguments, MILEAGE_NOTIFY_URLS=webhook.url)

    assert "ok   notify   1 target" in run("doctor").stdout
    write_a_reset("reset.csv")
    run("import", "reset.csv")
    webhook.refusals = 1
    assert "target 1 (json) was not told" in run("upkeep").stderr
    assert "FIX  notify   the last message to target 1 (json) failed" in run("doctor").stdout
    assert "Told target 1 (json) of 1 finding." in run("upkeep").stdout
    assert run("notify").stdout == "Nothing is new for target 1 (json).\n"
    assert (run("doctor").returncode, len(webhook.taken)) == (0, 1)
    assert not [file for file in tmp_path.glob("cli.db*") if SECRET.encode() in file.read_bytes()]


@pytest.mark.slow
def test_with_no_broker_the_web_server_sends(serve, process, webhook, tmp_path):
    url = f"sqlite:///{tmp_path}/web.db"
    serve(url, MILEAGE_NOTIFY_URLS=webhook.url)
    write_a_reset(tmp_path / "reset.csv")
    assert process("import", "reset.csv", MILEAGE_DATABASE_URL=url).returncode == 0
    assert "the odometer was reset" in wait_for("the message", lambda: webhook.taken)[0]["message"]


@pytest.mark.slow
def test_a_live_reset_odometer_reaches_a_webhook_and_a_mail_server_once_though_both_fail_at_first(
    stack, opened, webhook, mail
):
    hours_to_noon = 12 - time.gmtime().tm_hour
    stack.variables |= {
        "MILEAGE_NOTIFY_URLS": f"{webhook.url} {mail.url}",
        "MILEAGE_TIMEZONE": f"Etc/GMT{-hours_to_noon:+}",  # so that the last four hours are today's
    }
    store = opened(stack.variables["MILEAGE_DATABASE_URL"], MILEAGE_TIMEZONE=stack.variables["MILEAGE_TIMEZONE"])
    webhook.refusals = 2
    mail.refusals = 1
    port = free_port()
    processes = [stack.start("worker", "-c", "2"), stack.start("bridge")]
    stack.start("beat")
    stack.start("flower", "--port", str(port)).ready(port, "/healthcheck")
    for process in processes:
        process.ready()

    def tasks(name):
        return [task for task in json.loads(fetch(port, "/api/tasks")[1]).values() if task["name"] == name]

    start_ms = clock.now_ms() - 4 * HOUR_MS
    stack.publish(("jt808", "van", "", point) for point in before_the_reset(start_ms))
    stack.drain()
    hire(using(store, "clerk"), "van", start=str(store.calendar.date_of(clock.now_ms())))
    at_rest = "SELECT 1 FROM mileage_finding_due WHERE whose = 'customer' AND due_ms > 0"
    wait_for("the assignment to be examined", lambda: stack.sql(at_rest))
    began = time.monotonic()
    stack.publish(("jt808", "van", "", point) for point in after_the_reset(start_ms))
    wait_for("the finding", lambda: stack.sql("SELECT 1 FROM mileage_finding WHERE kind = 'odometer_back'"))
    print(f"Found after {time.monotonic() - began:.0f} s")
    wait_for("the first try", lambda: webhook.tries)
    print(f"First tried after {time.monotonic() - began:.0f} s")
    wait_for("both messages", lambda: webhook.taken and mail.taken)
    print(f"Told after {time.monotonic() - began:.0f} s")

    looks = len(tasks("mileage.notify"))
    wait_for("four more looks", lambda: len(tasks("mileage.notify")) >= looks + 4, every_s=1)
    (posted,) = webhook.taken
    (letter,) = mail.taken
    for text in (posted["message"], letter.get_content()):
        assert text.count("the odometer was reset or wound back") == 1
    assert "EUR at stake" in posted["title"]
    sent = sorted((task["args"], task["state"], task["retries"]) for task in tasks("mileage.send_notification"))
    assert sent == [("target 1 (json)", "SUCCESS", 2), ("target 2 (mailto)", "SUCCESS", 1)]
    shown = fetch(port, "/api/tasks")[1] + fetch(port, "/api/workers?refresh=1")[1]
    assert SECRET not in shown + "".join(process.log.read_text() for process in stack.processes)
