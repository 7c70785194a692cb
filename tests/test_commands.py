import csv
import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from openpyxl import load_workbook
from prometheus_client import CollectorRegistry

from scripts.servers import free_port
from scripts.stack import fetch, settings_from
from tests.drives import VIN, as_csv, drive, records, reported, sound
from workers.monitoring import endpoint

JUNE = ("--from", "2026-06-01", "--to", "2026/6/30")


def load(mileage, vehicle):
    Path("a.csv").write_text(as_csv(records(drive(10, odometer=sound), vehicle)))
    mileage("import", "a.csv")


@pytest.mark.parametrize(
    ("command", "variables", "cause"),
    [
        ("doctor", {"MILEAGE_TIMEZONE": "Mars"}, "MILEAGE_TIMEZONE: 'Mars' is not a time zone"),
        ("doctor", {"JT808_MILEAGE_SHORT_GAP": "ten"}, "JT808_MILEAGE_SHORT_GAP"),
        ("bridge", {}, "KAFKA_BOOTSTRAP_SERVERS is not set"),
        ("bridge", {"KAFKA_BOOTSTRAP_SERVERS": "127.0.0.1:PORT"}, "cannot be reached"),
        ("worker", {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": "PORT"}, "check REDIS_HOST and REDIS_PORT"),
        ("imports", {"MILEAGE_DATABASE_URL": "mysql://me:hush@127.0.0.1:PORT/x"}, "check the host and port"),
        ("flower --host 0.0.0.0", {}, "set FLOWER_BASIC_AUTH"),
    ],
)
def test_a_wrong_setting_or_an_absent_server_gives_one_clear_line(process, command, variables, cause):
    closed = str(free_port())
    result = process(*command.split(), **{name: value.replace("PORT", closed) for name, value in variables.items()})
    assert (result.returncode, len(result.stderr.splitlines()), cause in result.stderr) == (1, 1, True), result.stderr
    assert "hush" not in result.stderr


def test_doctor_passes_real_servers_and_names_a_missing_redis_database(stack):
    assert [line[:2] for line in stack.run("doctor").stdout.splitlines()] == ["ok"] * 5
    result = stack.run("doctor", REDIS_DATABASE="70")
    assert (result.returncode, "has no database 70, since stock Redis has only 0 to 15" in result.stdout) == (1, True)


def test_a_jdbc_url_and_kafka_properties_are_understood():
    settings = settings_from(
        {
            "JT808_MILEAGE_MYSQL_JDBC_URL": "jdbc:mysql://db:3307/fleet?useUnicode=true&serverTimezone=UTC",
            "JT808_MILEAGE_MYSQL_USERNAME": "me",
            "JT808_MILEAGE_MYSQL_PASSWORD": "p@ss",
            "KAFKA_BOOTSTRAP_SERVERS": "k:1",
            "KAFKA_SASL_USERNAME": "u",
            "KAFKA_CONFIG_CLIENT_RACK": "r",
            "REDIS_HOST": "",
        }
    )
    assert settings.database_url().render_as_string(False) == "mysql+pymysql://me:p%40ss@db:3307/fleet"
    assert settings.kafka_properties() == {"bootstrap.servers": "k:1", "sasl.username": "u", "client.rack": "r"}
    assert not settings.keeps_state_in_redis()


def test_a_vehicle_named_like_a_formula_stays_text_in_spreadsheets(mileage):
    load(mileage, "=1+1")
    mileage("report", *JUNE, "--by", "month", "-o", "r.xlsx")
    _, row = load_workbook("r.xlsx").active.iter_rows()
    assert [(cell.value, cell.data_type) for cell in row[:4]] == [
        ("2026-06", "s"),
        ("=1+1", "s"),
        ("file", "s"),
        (10, "n"),
    ]
    (row,) = csv.DictReader(mileage("report", *JUNE, "--format", "csv").stdout.splitlines())
    assert (row["vehicle"], row["distance_km"]) == ("'=1+1", "10.000")


def test_explain_prints_stretches_as_text_and_as_geojson(mileage):
    load(mileage, VIN)
    assert "12:00:00  12:10:00  10.000  odometer" in mileage("explain", VIN.lower(), "2026-06-02").stdout
    (feature,) = json.loads(mileage("explain", VIN, "2026-06-02", "--format", "geojson").stdout)["features"]
    assert (feature["geometry"]["coordinates"][0], feature["properties"]["km"]) == ([120, 30], 10)
    assert "has no points on 2026-06-03" in mileage("explain", VIN, "2026-06-03").stderr


def test_bindings_load_from_a_file_around_a_bad_row(mileage):
    load(mileage, "jt808:139")
    Path("b.csv").write_text(f"Our fleet\n手机号;VIN;Plate;From\n139;{VIN};浙A1;13.05.2026\n\n140;;;\n")
    result = mileage("bind", "--file", "b.csv")
    assert (result.stdout, "line 5" in result.stderr) == ("Made 1 binding; 1 stored day moved.\n", True)
    assert [(day["vehicle"], day["plate"]) for day in reported(mileage)] == [(VIN, "浙A1")]
    assert f"139,{VIN},浙A1,,2026-05-13" in mileage("bindings", "--format", "csv").stdout
    mileage("unbind", "139")
    assert [day["vehicle"] for day in reported(mileage)] == ["jt808:139"]


def test_each_further_process_takes_the_metrics_port_ten_higher(monkeypatch):
    with ExitStack() as servers:
        monkeypatch.setitem(endpoint.DEFAULT_PORTS, "worker", usual := free_port())
        for wanted in (usual, usual + 10, usual + 20):
            server = endpoint.serve(settings_from({}), "worker", CollectorRegistry(), lambda: None)
            servers.callback(server.server_close)
            servers.callback(server.shutdown)
            assert (server.server_port, fetch(wanted, "/readyz")[0]) == (wanted, 200)
