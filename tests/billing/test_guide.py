"""The commands of docs/month-end.md, run as they stand there."""

import json
import re
import shlex
from datetime import date, timedelta
from decimal import Decimal

from scripts.stack import ROOT
from tests.sending.post_office import PostOffice

KM_IN_A_DEGREE = 111.195


def export(path, vehicle, km_by_day):
    """From 08:00 on each day, at 60 km/h along a meridian, turning round each night."""
    rows = ["vehicle,time,lat,lon,speed_kmh,odometer_km"]
    odometer_km = 1000
    place_km = 0
    for index, (day, km) in enumerate(km_by_day.items()):
        heading = -1 if index % 2 else 1
        for minute in range(0, km + 1, 2):
            lat = 30 + (place_km + heading * minute) / KM_IN_A_DEGREE
            rows.append(
                f"{vehicle},{day}T{8 + minute // 60:02}:{minute % 60:02},{lat:.6f},120,60,{odometer_km + minute}"
            )
        odometer_km += km
        place_km += heading * km
    path.write_text("\n".join(rows))


def test_the_guide_takes_a_lease_from_its_exports_to_a_mailed_final_statement(mileage, tmp_path):
    term = [date(2026, 4, 16) + timedelta(days) for days in range(61)]
    in_the_workshop = {date(2026, 5, 11): 0, date(2026, 5, 12): 20, date(2026, 5, 13): 0}
    (tmp_path / "exports").mkdir()
    export(tmp_path / "exports/truck.csv", "truck-1", dict.fromkeys(term, 110) | in_the_workshop)
    export(tmp_path / "exports/spare.csv", "spare-4", dict.fromkeys(in_the_workshop, 110))

    guide = (ROOT / "docs/month-end.md").read_text()
    with PostOffice() as post:
        for command in re.findall(r"^mileage (.*)", guide, re.MULTILINE):
            arguments = shlex.split(command.replace("exports/*", "exports/truck.csv exports/spare.csv"), comments=True)
            done = mileage(*arguments, MILEAGE_SMTP_URL=post.url)
            assert done.returncode == 0, (command, done.stdout, done.stderr)

    documents = json.loads(mileage("documents", "--format", "json").stdout)
    assert [(each["kind"], each["total_amount"], each["mailed"] is not None) for each in documents] == [
        ("statement", "15000.00", True),
        ("credit_note", "-15000.00", True),
        ("statement", "1500.00", True),
        ("statement", "2850.00", True),
        ("final", "1855.00", True),
    ]
    assert "1,650.000" in post.taken[0].pdf_text
    assert all(text in post.taken[4].pdf_text for text in ("6,710", "6,000", "355.00", "L-7", "Harbour Leasing"))
    charges = json.loads(mileage("charges", "--format", "json").stdout)
    assert sum(Decimal(str(row["amount"])) for row in charges) == 6205
    assert "with 0 statements" in mileage("close", "2026-06").stdout
