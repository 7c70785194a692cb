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
    assert [line[:2] for line in stack.run("doctor").stdout.splitlines()] == ["ok"] * 8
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


def billed(result):
    return [day["vehicle"] for day in json.loads(result.stdout)]


def test_a_vehicle_filter_that_misleads_draws_a_notice_with_the_nearest_key(mileage):
    for vehicle in ("truck-1", "jt808:13900000001", "jt808:13711112222"):
        load(mileage, vehicle)
    mileage("bind", "13900000001", VIN, "--plate", "浙A12345")
    for typed, rows, notice in [
        ("", 3, "is empty, so it selects the whole fleet"),
        ("truk-1", 0, "the nearest key is 'truck-1'"),
        (VIN[-8:], 0, f"the nearest key is '{VIN}'"),
        ("浙a·12345", 1, ""),
        ("jt808:13900000001", 1, f"stands for '{VIN}'"),
        ("013711112222", 0, "that phone's key is 'jt808:13711112222'"),
        ("13900000001", 1, ""),
        ("\x1b\udcff", 0, "a vehicle '\\x1b\\udcff'"),
    ]:
        result = mileage("report", *JUNE, "--vehicle", typed, "--format", "json")
        assert (result.returncode, len(billed(result)), notice in result.stderr) == (0, rows, True), result.stderr
    assert mileage("report", *JUNE, "--vehicle", "TRUCK-1", "--source", "FILE").stderr == ""
    assert "'jt808', only from file" in mileage("report", *JUNE, "--source", "jt808").stderr
    july = mileage("report", "--from", "2026-07-01", "--to", "2026-07-31", "--vehicle", "truck-1")
    assert "its days are from 2026-06-02 to 2026-06-02" in july.stderr
    assert "nearest key is 'truck-1'" in mileage("explain", "truk-1", "2026-06-02").stderr
    recomputed = mileage("recompute", *JUNE, "--vehicle", "truk-1")
    assert (recomputed.returncode, "'truck-1'.\nRecomputed 0 days" in recomputed.stderr) == (0, True)


def test_every_vehicle_that_is_given_counts_and_another_repeated_option_is_named(mileage):
    for vehicle in "abc":
        load(mileage, vehicle)
    both = ("--vehicle", "a", "--vehicle", "C", "--vehicle", "A")
    result = mileage("report", *JUNE, *both, "--format", "json")
    assert (billed(result), result.stderr) == (["a", "c"], "")
    assert "Recomputed 2 days" in mileage("recompute", *JUNE, *both).stderr
    result = mileage("report", *JUNE, "--format=csv", "--format", "json")
    assert (len(billed(result)), result.stderr) == (3, "--format was given 2 times, and only the last is used.\n")
    assert "--vehicle was given 2 times" in mileage("import", "a.csv", *both[:4]).stderr


def test_a_time_of_day_that_is_dropped_draws_a_notice(mileage):
    load(mileage, "jt808:139")
    result = mileage("report", "--from", "2026-06-02T13:00", "--to", "2026-06-02", "--format", "json")
    notice = "The time of day in '2026-06-02T13:00' is ignored: the whole day 2026-06-02 is taken.\n"
    assert (billed(result), result.stderr) == (["jt808:139"], notice)


def test_each_further_process_takes_the_metrics_port_ten_higher(monkeypatch):
    with ExitStack() as servers:
        monkeypatch.setitem(endpoint.DEFAULT_PORTS, "worker", usual := free_port())
        for wanted in (usual, usual + 10, usual + 20):
            server = endpoint.serve(settings_from({}), "worker", CollectorRegistry(), lambda: None)
            servers.callback(server.server_close)
            servers.callback(server.shutdown)
            assert (server.server_port, fetch(wanted, "/readyz")[0]) == (wanted, 200)
