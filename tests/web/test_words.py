"""Replies and files in their reader's words."""

import csv
import io
import re
from typing import get_args, get_type_hints
from urllib.parse import unquote

import pytest
from fastapi import Response

from mileage.accounts import tokens
from mileage.accounts.roles import CLERKS_ACTIONS, Role
from mileage.api.database import using
from mileage.billing import documents, terms
from mileage.core.messages import Message, joined, verbatim
from mileage.core.wording import Language
from mileage.days.imports import import_table
from mileage.distance.doubt import GRADES
from mileage.events import event_list
from mileage.findings import finding_rows
from mileage.inputs.protocols import frame
from mileage.jobs import job_list
from mileage.jobs.rules import job
from mileage.reports import daily, distance, export, fleet_list, grouped
from mileage.timeline import trips
from mileage.vehicles import register
from tests.drives import drive, records
from tests.web.serving import caller
from workers.web import readers, server
from workers.web.models import changes, days, statements, timeline

CHINESE = {"Mileage-Language": "zh"}
JUNE = "from=2026-06-01&to=2026-06-30"


@pytest.fixture
def client(sqlite_store, port):
    """A van has a poor day, since it drove 10 km while nothing was reported."""
    points = drive(10) + drive(10, drive(1)[0].time_ms + 1_200_000, 20)
    using(sqlite_store, "office").add_points(records(points, "van"))
    with caller(port, tokens.create(sqlite_store, "office", Role.WRITE)) as opened:
        yield opened


def english_in(text):
    return re.findall("[a-zA-Z]{3,}", text)


def test_only_our_own_header_chooses_the_language_and_caches_are_told(client):
    def error(headers):
        reply = client.get("/api/v1/fleet?from=2026-06-01", headers=headers)
        assert "Mileage-Language" in reply.headers["vary"]
        return reply.json()["error"]

    assert error(CHINESE) == "起止日期须同时填写，或都不填"
    for headers in ({}, {"Accept-Language": "zh"}, {"Mileage-Language": "fr"}):
        assert error(headers) == "give both from and to, or neither"
    assert client.get("/openapi.json").headers["vary"] == "Accept-Encoding, Mileage-Language"


@pytest.mark.parametrize(
    ("path", "body", "english", "chinese"),
    [
        ("nothing", None, "Not Found", "未找到"),
        ("undo", None, "Method Not Allowed", "不支持该请求方法"),
        ("log?x=1", None, "there is no parameter 'x': /docs lists them", "没有参数 'x'：/docs 列出了全部参数"),
        ("days?to=2026-06-01", None, "from: Field required", "开始：必填"),
        ("days?from=x&to=2026-06-01", None, "from: Input should be a valid date, such as 2026-06-02", "开始：应为日期"),
        (f"speed-map?{JUNE}&hour=24", None, "hour: Input should be less than or equal to 23", "起始时刻：不得大于 23"),
        (
            "marks",
            {"trip": 1, "purpose": "x"},
            "purpose: Input should be 'business', 'private' or 'none'",
            "用途：应为 'business'、'private'或'none'",
        ),
        (
            "services",
            {"vehicle": "v" * 65, "km": "x"},
            "vehicle: String should have at most 64 characters; km: Input should be a valid number",
            "车辆：最多 64 个字符；公里：应为数字",
        ),
    ],
)
def test_a_refused_query_or_body_is_explained_in_either_language(client, path, body, english, chinese):
    def error(headers):
        return client.request("POST" if body else "GET", f"/api/v1/{path}", json=body, headers=headers).json()["error"]

    assert error({}) == english
    assert error(CHINESE).startswith(chinese)


def test_a_stranger_is_refused_in_chinese_before_any_route(client):
    reply = client.get("/api/v1/fleet", headers=CHINESE | {"Authorization": "Bearer wrong"})
    assert reply.status_code == 401
    assert reply.json()["error"].startswith("请先登录")


def test_messages_are_worded_wherever_they_lie_in_a_reply_and_names_are_not(client):
    def get(path):
        return client.get(f"/api/v1/{path}", headers=CHINESE)

    listing = get(f"days?{JUNE}&limit=1&limit=2").json()
    assert listing["notice"] == "'limit' 出现了 2 次，只使用最后一次。"
    (day,) = listing["items"]
    assert day["quality"] == "POOR"
    track = get("track?vehicle=van&date=2026-06-02").json()
    (first, *_) = get("review?month=2026-06").json()["items"]
    (line,) = get("log").json()["items"]
    refused = client.post("/api/v1/points", json=[{"vehicle": "van"}], headers=CHINESE).json()
    texts = [day["reasons"], *track["day"]["reasons"], first["detail"], first["step"], line["what"].replace("http", "")]
    texts += [feature["properties"]["reason"] for feature in track["features"]]
    texts += [refused["error"], refused["rows"][0]["error"]]
    assert all(texts)
    assert english_in(" ".join(texts)) == []


def test_a_file_is_in_its_own_language_and_its_notice_in_the_readers(client):
    def download(language, headers):
        reply = client.get(f"/api/v1/days?{JUNE}&format=csv&source=&language={language}", headers=headers)
        (row,) = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
        return row, unquote(reply.headers["mileage-notice"])

    row, notice = download("zh", {})
    assert row["质量"] == "较差"
    assert row["原因"]
    assert english_in(row["原因"]) == []
    assert notice == "The source filter is empty, so it selects every source."
    row, notice = download("en", CHINESE)
    assert "guessed across gaps" in row["reasons"]
    assert english_in(notice) == []


def test_events_need_no_days_so_their_listing_has_no_notice_about_that(client):
    query = "from=2026-01-01&to=2026-01-31&vehicle=van"
    assert "has no days" in client.get(f"/api/v1/days?{query}").json()["notice"]
    assert "notice" not in client.get(f"/api/v1/events?{query}").json()


def test_a_users_text_is_never_taken_for_ours():
    row = {"name": "Not Found", "group": "total", "status": "queued", "late": True}
    out = io.StringIO()
    export.write_csv(out, list(row), [row], Language.CHINESE)
    assert out.getvalue() == "名称,分组,状态,迟到\nNot Found,total,排队中,是\n"


def test_two_messages_that_read_alike_are_each_worded_for_the_web():
    advice = Message("give --force", on_web="tick the box")
    content = [advice, verbatim("give --force"), {"deep": [joined([advice, advice])]}]
    assert readers.encoded(content) == b'["tick the box","give --force",{"deep":["tick the box; tick the box"]}]'


def test_no_route_leaves_its_reply_for_fastapi_to_write_unworded():
    endpoints = [route.endpoint for module in server.ROUTES for route in module.router.routes]
    assert {get_type_hints(endpoint)["return"] for endpoint in endpoints} == {Response}


def without_chinese(names):
    return sorted(name for name in set(names) if Language.CHINESE.word_for(name) == name)


def test_every_column_of_every_download_has_chinese():
    columns = [*fleet_list.COLUMNS, *distance.COLUMNS, *trips.COLUMNS, *job_list.COLUMNS, *register.COLUMNS]
    columns += [*event_list.ACTIVITY_COLUMNS, *documents.LINE_COLUMNS, *documents.SUMMARY_COLUMNS]
    columns += [*documents.DAY_COLUMNS, *finding_rows.COLUMNS]
    for by in daily.By:
        columns += grouped.Form(by, merged=True).columns(as_of=True)
    titles = ["mileage", "fleet", "distance", "trips", "jobs", "vehicles", "activities", "statements"]
    titles += ["findings", "review"]
    sheets = ["Lines", "Totals", "Days"]
    assert without_chinese(columns + titles + sheets) == []


def test_every_name_that_a_page_or_a_file_shows_has_chinese():
    names = [*GRADES, *trips.Purpose, *job.Status, *frame.Status, *get_args(days.Method), grouped.MERGED]
    for model, field in [
        (days.Spell, "kind"),
        (days.Rejected, "method"),
        (timeline.Trip, "kind"),
        (statements.Line, "kind"),
        (changes.Reading, "result"),
        (changes.Imported, "status"),
    ]:
        names += get_args(model.model_fields[field].annotation)
    names += [import_table.UNFINISHED, import_table.UNDOING, import_table.UNDONE]
    names += [import_table.REPLACING, import_table.REPLACED]
    names += [*CLERKS_ACTIONS, "plan", "close", "erase", "recompute", "timezone", "accept_loss", "hold", "reparse"]
    names += [*terms.ACTIONS, "reissue"]
    names += ["DRIVE", "WORK", "REST", "BREAK_REST", "AVAILABILITY", "total", "yes", "no"]
    assert without_chinese(names) == []
