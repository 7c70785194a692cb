"""What reports, the register and jobs say reaches a Chinese page in Chinese, and names no command there."""

from datetime import date

import pytest

from mileage.accounts.scope import EVERYTHING
from mileage.core.errors import MileageError
from mileage.core.point import Arrival, Point
from mileage.core.wording import Language, Reader
from mileage.days.day import DayKey
from mileage.days.receipt import Receipt, pack_refusals
from mileage.reports import filters
from mileage.reports.daily import Selection
from tests.drives import NOON, drive, put, sound
from tests.jobs.making import job
from tests.timeline.cuts import EVER

in_chinese = Reader(Language.CHINESE, is_on_web=True).worded
on_a_page = Reader(is_on_web=True).worded


def refusal(call, *arguments, **options):
    with pytest.raises(MileageError) as caught:
        call(*arguments, **options)
    return caught.value.message


def test_a_rows_reasons_are_worded_for_the_reader(store, office):
    put(store, [Point(NOON, 300_000_000, 1_200_000_000, 0, None)], "van")
    (row,) = office.report(*EVER)
    assert row["reasons"] == "fewer than two points had a position or an odometer reading"
    assert in_chinese(row["reasons"]) == "带位置或里程表读数的点少于两个"


def test_a_report_has_the_parts_of_its_km_side_by_side(store, office):
    put(store, drive(4, NOON, 0, sound), "van")
    (row,) = office.report(*EVER)
    assert list(row)[3:6] == ["distance_km", "low_km", "high_km"]
    assert list(row)[6:11] == ["odometer_km", "gps_km", "guessed_km", "carried_km", "adjusted_km"]


def test_the_notices_about_filters_are_chinese_in_every_clause(store, office):
    put(store, drive(4, NOON, 0, sound), "box-17")
    office.set_vehicle("van", aliases=["box-17"])
    january = Selection(date(2026, 1, 1), date(2026, 1, 31))
    _, notices = filters.narrow(store, EVERYTHING, january, ["", "box-18", "van"], None)
    assert list(map(in_chinese, notices)) == [
        "车辆筛选为空，已忽略。",
        "没有车辆 'box-18' 的定位点：最接近的标识是 'box-17'，已绑定到 'van'。",
        "'van' 在 2026-01-01 至 2026-01-31 没有数据：它的数据从 2026-06-02 到 2026-06-02。",
    ]


def test_only_a_command_line_is_told_of_a_command(office):
    message = refusal(office.unbind, "13800000001")
    assert message == "13800000001 has no binding: `mileage vehicles` lists them"
    assert on_a_page(message) == "13800000001 has no binding: the register lists them"
    assert in_chinese(message) == "13800000001 没有绑定：绑定见车辆档案"


def test_a_bad_job_in_a_list_is_named_in_chinese(office):
    errand = job(5, 900) | {"id": "errand", "started_at": "2026-06-02T08:00", "customer": "北\x00方"}
    worded = in_chinese(refusal(office.jobs.put_all, [errand]))
    assert worded == "任务 0：customer：客户 '北\\x00方' 含有无法显示的字符；未存储任何内容"


def test_refused_points_go_to_the_bridge_with_their_english():
    receipt = Receipt()
    receipt.refuse_flood(DayKey(date(2026, 6, 2), "jt808", "van"), Arrival("jt808", "van", "", []), 2000)
    assert b"van on 2026-06-02 has over 2,000 points (MILEAGE_MAX_POINTS_PER_DAY)" in pack_refusals(receipt.refusals)
