"""The commands of docs/backup.md, as they are written there."""

import os
import re
import subprocess
import sys
from pathlib import Path

import sqlalchemy as sa

from mileage.api.database import using
from scripts import toolchain
from scripts.stack import ROOT, new_database
from tests.corrections.doing import Copy, as_copy, km, load
from tests.drives import days, drive, put


def run(section, folder, **variables):
    block = re.search(rf"### {section}\n.*?```sh\n(.*?)```", (ROOT / "docs/backup.md").read_text(), re.S)[1]
    path = [str(Path(sys.executable).parent), str(toolchain.program("mysqldump").parent), os.environ["PATH"]]
    subprocess.run(
        ["sh", "-ec", block], cwd=folder, env=os.environ | variables | {"PATH": os.pathsep.join(path)}, check=True
    )


def test_a_restored_backup_has_the_figures_and_the_log_and_carries_on(request, opened, database_url, tmp_path):
    url, track = sa.make_url(database_url), drive(20)
    if is_sqlite := url.drivername == "sqlite":
        url = url.set(database=str(tmp_path / "mileage.db"))
    office = using(store := opened(url.render_as_string(False)))
    number = load(office, drive(3), "浙A'van\\")["id"]
    put(store, track[:61], "bus")
    office.adjust("bus", "2026-06-02", 1, reason="the yard")
    then, kind = (days(store), office.log()), "SQLite" if is_sqlite else "MySQL"
    login = f"[client]\nhost={url.host}\nport={url.port}\nuser={url.username}\npassword={url.password}\n"
    (tmp_path / "login.cnf").write_text(login)
    run(f"Back up {kind}", tmp_path, DATABASE=url.database)

    put(store, track[61:], "bus")
    office.undo_import(number)
    store.engine.dispose()
    url = url if is_sqlite else sa.make_url(new_database(request.getfixturevalue("services")) + "_restored")
    run(f"Restore {kind}", tmp_path, DATABASE=url.database)
    cache, office = store.state, using(store := opened(url.render_as_string(False)))
    object.__setattr__(store, "state", cache)  # which is ahead of the database, as Redis will be
    assert (days(store), office.log()) == then

    assert put(store, track, "bus").new == 60
    office.undo_import(number)
    assert (km(store), Copy().follow(office.changes)) == ({2: 21}, as_copy(days(store)))
    with store.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT COUNT(*) FROM vehicle_daily_mileage").scalar() == 1
