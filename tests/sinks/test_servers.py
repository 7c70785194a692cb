"""The history on a real QuestDB, and the enriched feed in a real OpenSearch."""

import csv
import json
from collections import defaultdict
from contextlib import closing
from datetime import date

import httpx
import pytest
from paho.mqtt import publish

from mileage.core.errors import MileageError
from mileage.days.store import open_store
from mileage.history.server import HistoryServer, Refused
from scripts.chaos import plane
from scripts.stack import settings_from, wait_for
from tests import reference
from tests.drives import NOON, VIN, bind, drive, sound
from tests.gateway.running import HOST, start_gateway, values_on
from tests.pages.browsing import expect_rows, press, visit
from tests.pages.conftest import browser, new_page, page  # noqa: F401
from tests.sinks.test_ingress import send
from tests.sinks.test_mappings import MAPPING, MESSAGE
from tests.sinks.test_mocked_servers import position_record
from workers.kafka import dead_letters
from workers.kafka.publisher import Publisher
from workers.sinks import search_faults
from workers.sinks.search import Indexer, SearchServer
from workers.web.models.days import Frames

pytestmark = pytest.mark.slow


def test_no_kill_loses_doubles_or_reorders_an_acknowledged_frame(whole, heavy):
    with closing(plane.Plane(whole, *heavy, 1)) as running, running.streaming():
        for fault in plane.QUICK_FAULTS:
            fault(running)
            running.flow()
    assert running.acknowledged > 1000


def test_capmetros_speeds_by_geohash_are_the_same_in_opensearch_as_on_the_topic(shared, whole):
    stack, path, index = (
        whole,
        shared / "data/files/capmetro_2015-03-08.csv",
        f"{whole.variables['SEARCH_URL']}/{whole.settings.search_index}-*",
    )
    rows = {
        (row["vehicle_id"], row["timestamp"]): row
        for row in csv.DictReader(path.read_text().splitlines())
        if float(row["latitude"])
    }
    header, *lines = path.read_text().splitlines()
    (stack.folder / "day.csv").write_text("\n".join([header, *sorted(lines, key=lambda line: line.split(",")[1])]))
    enricher = stack.start("enrich")
    assert stack.run("publish", "day.csv", "--source", "gtfs", MILEAGE_TIMEZONE="Asia/Shanghai").returncode == 0
    topic = stack.settings.enriched_topic()
    wait_for("every position", lambda: enricher.metric("vehicle_enrich_writes_total", status="ok") >= len(rows))
    messages = [json.loads(value) for value in values_on(stack, topic)]
    assert {(each["vehicle"], each["route_id"]) for each in messages} == {
        (row["vehicle_id"], row["route_id"]) for row in rows.values()
    }
    first, second = [each for each in messages if each["vehicle"] == "8852"][:2]
    assert (first["speed_kmh"], first["geohash"][:5]) == (None, "9v6kr")
    metres = 1000 * reference.haversine_km(
        *(dict(zip(("lon", "lat"), each["location"]["coordinates"], strict=True)) for each in (first, second))
    )
    assert (second["speed_kmh"], second["speed_mph"]) == pytest.approx(
        (metres * 3.6 / 120, metres * 3600 / 120 / 1609.344), abs=0.001
    )

    publisher = Publisher(stack.settings)
    for value in (b"[]", json.dumps(first | {"location": {"type": "Point", "coordinates": [0, 95]}}).encode()):
        publisher.send(topic, b"8852", value)
    for each in messages[:100]:
        publisher.send(topic, each["vehicle"].encode(), json.dumps(each | {"speed_kmh": None}, indent=1).encode())
    publisher.flush()
    indexer = stack.start("index")
    wait_for("the documents", lambda: indexer.metric("vehicle_index_writes_total", status="ok") == len(messages) + 100)
    assert sorted(each.letter.reason for each in dead_letters.read(stack.settings)) == [
        "index_corrupt",
        "index_refused",
    ]

    cells = defaultdict(list)
    for each in messages:
        cells[each["geohash"]].append(each["speed_kmh"] or 0)
    grid = {
        "geohash_grid": {"field": "location", "precision": 7, "size": 20_000},
        "aggs": {"speed": {"sum": {"field": "speed_kmh"}}},
    }
    with httpx.Client(trust_env=False, timeout=60) as client:
        client.post(f"{index}/_refresh")
        buckets = client.post(f"{index}/_search", json={"size": 0, "aggs": {"cells": grid}}).json()["aggregations"][
            "cells"
        ]["buckets"]
    assert {each["key"]: (each["doc_count"], round(each["speed"]["value"], 3)) for each in buckets} == {
        cell: (len(speeds), round(sum(speeds), 3)) for cell, speeds in cells.items()
    }
    assert len(cells) > 1000


def test_a_disputed_stretch_leads_to_its_frames_and_replay_adds_no_rows(whole, mosquitto, serve, request):
    stack, track, server = whole, drive(5, odometer=sound), HistoryServer(whole.settings)
    store, strange = open_store(stack.settings), "o'd \"d\\,x=%浙"
    bind(store, "777", date(2026, 1, 1), VIN)
    bind(store, "777", NOON + 240_000, "sold")
    (stack.folder / "topics.toml").write_text(MAPPING)
    stack.start("bridge"), stack.start("worker", "-c", "1")
    _, port, _ = start_gateway(stack, NATS_URL="", MILEAGE_TOPICS_FILE="topics.toml", **mosquitto.settings())
    send(port, "777", [track[0], track[0], *track[1:10], *track[20:]], track[10:20])
    publish.multiple(
        [(f"bus/{strange}/up", text, 1) for text in (json.dumps(MESSAGE), json.dumps(MESSAGE, indent=1))],
        HOST,
        mosquitto.port,
    )
    publisher = Publisher(stack.settings)
    publisher.send(stack.settings.raw_topic("jt808"), b"", b"{}")
    publisher.flush()

    def counts():
        frames = "raw_frames WHERE sender = 'JT808:777' OR protocol = 'mqtt'"
        points = f"vehicle_locations WHERE vin IN ('{VIN}', 'sold') OR protocol = 'mqtt'"
        return [server.query(f"SELECT COUNT(*) FROM {rows}")[0][0] for rows in (frames, points)]

    wanted = [2 + 22 + 1 + 2, 31 + 2]  # logging in, the live reports with one sent twice, the batch, and MQTT's
    for options in ((), ("--from", "2000-01-01")):
        writer = stack.start("history", *options).ready()
        wait_for(
            "the records",
            lambda writer=writer: writer.metric("vehicle_history_writes_total", status="ok") == 27 + 32 + 4,
        )
        assert writer.stop() == 0
        wait_for("the rows", lambda: not server.query("SELECT name FROM wal_tables() WHERE writerTxn < sequencerTxn"))
        assert counts() == wanted
    assert {each.letter.reason for each in dead_letters.read(stack.settings)} == {"history_corrupt"}
    assert server.query(
        "SELECT latitude, speed_kmh, direction, mileage_km FROM vehicle_locations WHERE protocol = 'mqtt'"
    ) == [[30.25, 36.5, 90, 1000], [30.26, None, 180, 1001.1]]

    stack.drain()
    site = f"http://127.0.0.1:{serve(stack.variables['MILEAGE_DATABASE_URL'], **stack.variables).web}/"
    query, found = (
        {"vehicle": VIN, "from": "2026-06-02T04:00:00Z", "until": "2026-06-02T13:00", "limit": 7, "cursor": ""},
        [],
    )
    while query["cursor"] is not None:
        reply = httpx.get(f"{site}api/v1/frames", params=query, trust_env=False)
        Frames.model_validate_json(reply.content, strict=True, extra="forbid")
        found, query["cursor"] = found + reply.json()["items"], reply.json()["next_cursor"]
    assert [each["first"][14:] for each in found] == [
        f"{seconds // 60:02}:{seconds % 60:02}+08:00" for seconds in (0, *range(0, 100, 10), 200, 210, 220, 230, 100)
    ]
    assert (found[0]["hex"][:6], len(found[-1]["parsed"]["points"])) == ("7e0200", 10)
    listed = json.loads(
        stack.run("frames", strange, "--from", "2026-06-02", "--until", "2026-06-03", "--format", "json").stdout
    )
    assert [each["text"] for each in listed] == [json.dumps(MESSAGE), json.dumps(MESSAGE, indent=1)]

    visit(tab := request.getfixturevalue("page"), f"{site}#/day?vehicle=sold&date=2026-06-02")
    press(tab, "Raw frames", "link")
    expect_rows(tab, *["7e0200"] * 7)
    assert all(
        each in stack.run("doctor").stdout for each in ("ok   history  QuestDB at", "ok   index    opensearch 3")
    )


@pytest.mark.parametrize(("block", "words"), [("_close", "is closed"), ("_block/write", "is read-only")])
def test_a_blocked_index_is_waited_for_and_then_passed_by_and_its_letters_can_be_replayed(
    heavy, monkeypatch, block, words
):
    settings = settings_from(heavy[1].settings() | {"SEARCH_INDEX": f"blocked{len(block)}"})
    indexer, server, letters = Indexer(settings), SearchServer(settings), []
    may = f"{settings.search_index}-2026.05"
    first, late, june = (position_record(f"2026-{day}T08:00:00Z") for day in ("05-01", "05-02", "06-01"))

    def documents(index):
        server.accepted(server.send("POST", f"{index}/_refresh"))
        return server.json(server.send("GET", f"{index}/_count"))["count"]

    indexer.write([first], pytest.fail)
    server.accepted(server.send("POST" if block == "_close" else "PUT", f"{may}/{block}"))
    waiting = [late, june]
    with pytest.raises(MileageError, match=f"{may} {words}"):
        indexer.write(waiting, pytest.fail)
    assert (waiting, documents(f"{settings.search_index}-2026.06")) == ([late], 1)

    monkeypatch.setattr(search_faults, "BLOCKED_WAIT_S", 0)
    indexer.write(waiting, lambda *letter: letters.append(letter))
    ((record, reason, message),) = letters
    assert (record, reason, f"{may} {words}" in message) == (late, "blocked", True)

    server.accepted(server.send("POST", f"{may}/_open"))
    server.accepted(server.send("PUT", f"{may}/_settings", json={"index.blocks.write": False}))
    indexer.write([record], pytest.fail)
    assert documents(may) == 2


def test_the_form_of_a_location_for_older_servers_is_the_same_place(heavy, monkeypatch):
    monkeypatch.setattr(SearchServer, "takes_geojson_points", lambda _: False)
    settings = settings_from(heavy[1].settings() | {"SEARCH_INDEX": "older"})
    Indexer(settings).write([position_record()], pytest.fail)
    server = SearchServer(settings)
    server.accepted(server.send("POST", "older-*/_refresh"))
    near = {"query": {"geo_distance": {"distance": "1m", "location": {"lat": 30.25, "lon": 120.5}}}}
    assert server.json(server.send("POST", "older-*/_count", json=near))["count"] == 1


def test_a_questdb_column_of_another_type_is_named_and_is_no_fault_of_the_line(heavy):
    server = HistoryServer(settings_from(heavy[0].settings()))
    server.query("CREATE TABLE by_hand (_ts TIMESTAMP, latitude UUID) TIMESTAMP(_ts) PARTITION BY DAY WAL")
    with pytest.raises(MileageError, match=r"column: latitude.*mend the table") as error:
        server.write(["by_hand latitude=30.5 1780000000000000000"])
    assert not isinstance(error.value, Refused)
    with pytest.raises(Refused):
        server.write(["by_hand latitude"])
