"""Jobs and their topic on the real pipeline, where nobody asks."""

from mileage.api.database import using
from mileage.changes import news
from mileage.days.store import open_store
from scripts.servers import free_port
from scripts.stack import wait_for
from tests.drives import drive, sound
from tests.jobs.making import job
from tests.jobs.test_any_jobs import read_topic


def test_the_workers_follow_live_points_and_publish_what_waited_while_kafka_was_away(stack):
    def unpublished():
        with store.engine.connect() as connection:
            return news.unpublished(connection)

    using(store := open_store(stack.settings)).jobs.put_all([job(4, id="a"), job(30, id="b")])
    cut_off = stack.start("worker", KAFKA_BOOTSTRAP_SERVERS=f"127.0.0.1:{free_port()}")
    stack.start("beat"), stack.start("bridge")
    stack.publish(("jt808", "van", "", each) for each in drive(10, odometer=sound))
    progress = "SELECT status, ROUND(done_m, -1) FROM mileage_job_progress ORDER BY job_id"
    wait_for("the jobs", lambda: stack.sql(progress) == [("finished", 4000), ("active", 6000)])
    wait_for("a warning", lambda: "not published yet" in cut_off.log.read_text())
    assert unpublished()
    cut_off.kill()

    stack.sql("UPDATE mileage_meta SET value = '0' WHERE name = 'publishing'")
    worker = stack.start("worker")
    wait_for("the topic", lambda: not (unpublished() or stack.sql("SELECT 1 FROM mileage_queue")))
    state = read_topic(stack.settings)
    assert [state["job", "van", None, name]["status"] for name in "ab"] == ["finished", "active"]
    assert state["day", "van", "jt808", "2026-06-02"]["distance_km"] == 10

    worker.stop()
    stack.run("publish-changes")  # with the findings, which the workers derive in their own time
    state = read_topic(stack.settings)
    assert f"Published {len(state)} changes" in stack.run("publish-changes", "--after", 0).stdout
    assert read_topic(stack.settings) == state
    store.engine.dispose()
