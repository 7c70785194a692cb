"""Running a released commit's own code on real servers.

python -m scripts.release keep COMMIT       write what it stores to tests/released/COMMIT
python -m scripts.release upgrade COMMIT    kill it in mid-stream, and have today's code finish
"""

import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from mileage.days.bulk import record_all
from mileage.days.day import DayKey
from mileage.days.store import open_store
from mileage.simulation.fleet import Fleet
from scripts.chaos.arena import compare
from scripts.release_keeping import keep
from scripts.services import Services
from scripts.stack import ROOT, Stack, settings_from, wait_for
from workers.tasks.routing import ALL_QUEUES

START_MS = 1_780_358_400_000  # 08:00 in Shanghai


def upgrade(stack: Stack, release: dict[str, str], commit: str) -> None:
    """Every vehicle goes on driving after the kill, so every day ends up measured by today's method."""
    calendar = stack.settings.calendar()
    events = list(Fleet(200, calendar, START_MS, 4 * 3600).events())
    third = len(events) // 3
    worker, bridge = stack.start("worker", **release).ready(), stack.start("bridge", **release).ready()
    stack.publish(events[:third])
    wait_for("the release's first rows", lambda: stack.sql("SELECT 1 FROM mileage_day LIMIT 1"))
    wait_for("a task to begin", lambda: stack.redis.keys("vehicle:mileage:lock:*") or not stack.lag(), every_s=0.001)
    worker.kill()
    stack.publish(events[third : 2 * third])
    queued = wait_for("queued tasks", lambda: sum(map(stack.broker.llen, ALL_QUEUES)), every_s=2)
    bridge.kill()
    (stored,) = stack.sql("SELECT SUM(points) FROM mileage_day")[0]
    print(f"Killed {commit} with {stored:,} points stored and {queued} tasks in Redis.", flush=True)

    stack.start("worker"), stack.start("bridge")
    stack.publish(events[2 * third :])
    stack.drain()
    undisturbed = open_store(settings_from({"MILEAGE_DATABASE_URL": f"sqlite:///{stack.folder}/calm.db"}))
    list(record_all(undisturbed, events))
    keys = {DayKey(calendar.date_of(point.time_ms), source, vehicle) for source, vehicle, _, point in events}
    compare(open_store(stack.settings), undisturbed, keys)
    print(f"Today's code finished {len(events):,} points in {len(keys)} days, and no row differs.")


def main(action: str, commit: str) -> None:
    with tempfile.TemporaryDirectory(prefix="mileage-release-") as name:
        folder = Path(name)
        subprocess.run(["git", "archive", "--output", folder / "code.tar", commit], cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "code.tar", folder / "code")
        services = Services(folder)
        try:
            services.start()
            with Stack(services, folder) as stack:
                {"keep": keep, "upgrade": upgrade}[action](stack, {"PYTHONPATH": str(folder / "code")}, commit)
        finally:
            services.stop(signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
