"""A process of an earlier release that is still running after the migration must store nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from scripts.stack import ROOT, clean_environment
from tests.drives import NOON, km_by_day

RECORD_MODULES = {"87beff2": "mileage.ledger.isolation", "d554ad7": "mileage.ingest.isolation"}
WORKER = """
import importlib, sys
from mileage.point import Arrival, make_point
from workers import runtime

record = importlib.import_module(sys.argv[1]).record_isolating
for line in sys.stdin:
    start_ms = int(line)
    points = [make_point(start_ms + n * 60_000, 30 + n / 111.19508, 120, 60, None) for n in range(4)]
    try:
        refusals = record(runtime.store(), [Arrival("jt808", "van", "", points)]).refusals
        print("set aside" if refusals else "stored", flush=True)
    except Exception:
        print("failed", flush=True)
"""
"""For each time that it is given, it stores a drive of 3 km as a task does."""


@pytest.fixture(scope="module", params=RECORD_MODULES)
def release(request, tmp_path_factory):
    """The commit, and a folder with its code."""
    folder = tmp_path_factory.mktemp(request.param)
    archive = ["git", "archive", "--output", folder / "code.tar", request.param, "mileage", "workers"]
    if subprocess.run(archive, cwd=ROOT).returncode:
        assert not os.environ.get("CI"), "CI needs the released commits"
        pytest.skip("this copy of the project has no history")
    shutil.unpack_archive(folder / "code.tar", folder)
    return request.param, folder


def test_its_batches_fail_after_the_migration_and_so_are_sent_again(release, database_url, opened):
    commit, folder = release
    environment = clean_environment() | {"PYTHONPATH": str(folder), "MILEAGE_DATABASE_URL": database_url}
    command = [sys.executable, "-c", WORKER, RECORD_MODULES[commit]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as missed:

        def drive_from(start_ms):
            print(start_ms, file=missed.stdin, flush=True)
            return missed.stdout.readline().strip()

        assert drive_from(NOON) == "stored"
        store = opened(database_url)
        assert drive_from(NOON + 86_400_000) == "failed"
    assert km_by_day(store) == {("van", "2026-06-02"): pytest.approx(3, abs=0.002)}
