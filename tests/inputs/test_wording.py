"""What an upload is told: in Chinese with no English of ours, and on the web with no flag."""

import re
from zoneinfo import ZoneInfo

import pytest

from mileage.api import uploads
from mileage.api.database import using
from mileage.core.errors import BadRows, MileageError
from mileage.core.wording import Language, Reader
from mileage.days.imports.import_table import ImportPeriod
from mileage.days.imports.intake import Intake
from mileage.days.imports.notes import warnings_among
from mileage.inputs.documents import packages
from mileage.inputs.files.opening import as_upload
from mileage.inputs.mapping import Mapping
from mileage.inputs.times import typed_time

ENGLISH_PAGE = Reader(Language.ENGLISH, is_on_web=True)
CHINESE_PAGE = Reader(Language.CHINESE, is_on_web=True)
HEADER = "vehicle,time,lat,lon\n"
ROW = "van,2026-06-02T04:00:00Z,30.1,120.1\n"


@pytest.fixture
def sqlite_store(opened, migrated_sqlite, tmp_path):
    return opened(migrated_sqlite.copy_to(tmp_path / "a.db"))


@pytest.fixture
def upload(sqlite_store):
    def load(name, content, kind=uploads.UploadKind.POINTS, dry_run=False):
        with uploads.place_for(name) as path:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return uploads.load(sqlite_store, "clerk", path, kind, None, dry_run, "")

    return load


def test_an_uploads_notes_are_chinese_and_the_troubling_ones_are_its_warnings(upload):
    rows = "van,2026-06-02 12:00,30.1,120.1,fast\n" + "van,2026-06-02 12:01,x,120.1,5\n" * 2
    result = upload("a.csv", "vehicle,time,lat,lon,speed\n" + rows)
    assert [CHINESE_PAGE.worded(note) for note in result["notes"]] == [
        "a.csv：以逗号分隔的文本；车辆 = 'vehicle'；时间 = 'time'（Asia/Shanghai）；纬度 = 'lat'；经度 = 'lon'；"
        "速度 = 'speed'（km/h）",
        "a.csv，第 3 行：纬度 'x' 不是数字",
        "a.csv：警告：列 'speed' 中有 1 个值无法读取，例如 'fast'：这些定位点仍保留，但不含该值",
        "a.csv：另有 1 行同样有误：纬度 'x' 不是数字",
    ]
    assert result["warnings"] == result["notes"][1:3]


def test_a_files_name_cannot_make_a_note_a_warning(upload):
    result = upload("warning: a.csv", HEADER + ROW)
    assert len(result["notes"]) == 1
    assert result["warnings"] == []


def test_a_page_is_advised_of_its_own_field_where_a_command_is_of_a_flag(upload):
    upload("a.csv", HEADER + ROW)
    (warning,) = upload("b.csv", HEADER + ROW.replace("30.1", "30.2"), dry_run=True)["warnings"]
    assert warning.endswith("If it corrects that one, give --replace 1")
    assert ENGLISH_PAGE.worded(warning).endswith('If it corrects that one, set "In place of import" to 1')


@pytest.mark.parametrize(
    ("name", "content", "foreign_words"),
    [
        ("a.csv", "1,2\n", "vehicle time lat lon"),
        ("a.csv", "time,lat,lon\n", "vehicle time lat lon"),
        ("a.csv", HEADER + "van,01/02/2026 08:00,30,120\n", "vehicle time lat lon dmy mdy"),
        ("a.csv", HEADER + "van,2026-06-02 08:00,301000000,1201000000\n", "ddmm"),
        ("a.csv", HEADER.encode("utf-16"), "utf gb"),
        ("a.csv", "vehicle,time,lat,lon,speed (furlongs)\n", "speed furlongs"),
        ("a.gpx", "<!DOCTYPE a [<!ENTITY b 'c'>]><gpx/>", "gpx"),
        ("a.json", "[]", "json"),
        ("a.xlsx", b"PK\x05\x06" + bytes(18), "xlsx"),
    ],
)
def test_a_refused_file_is_told_in_chinese_and_of_no_flag(name, content, foreign_words):
    notes = []
    intake = Intake(Mapping(source="file"), ZoneInfo("UTC"), ImportPeriod(), False, notes.append)
    with uploads.place_for(name) as path, as_upload(path):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        assert list(intake.from_files([path], lambda done, total: None)) == []
    refusal = intake.refusal().message
    told = CHINESE_PAGE.worded(refusal)
    assert told.startswith(name)
    assert set(re.findall("[a-z]{2,}", told)) <= {"csv", *foreign_words.split()}
    assert "--" not in ENGLISH_PAGE.worded(refusal)
    assert warnings_among(notes) == [f"Error: {refusal}"]


def test_a_refused_list_names_its_rows_in_chinese_without_the_temporary_folder(upload):
    with pytest.raises(MileageError) as refused:
        upload("a.csv", "vehicle,time,km\nvan,2026-06-02,\nvan,2026-06-03,5,6\n", uploads.UploadKind.READINGS)
    assert CHINESE_PAGE.worded(refused.value.message).splitlines() == [
        "有 2 行无法使用，因此未保存任何读数：",
        "a.csv，第 3 行：该行与表头不符",
        "a.csv，第 2 行：缺少读数",
    ]


def test_a_posted_points_fault_is_chinese(sqlite_store):
    with pytest.raises(BadRows) as refused:
        using(sqlite_store).add_points([{"vehicle": "van", "lat": 30, "lon": 120}])
    assert [CHINESE_PAGE.worded(fault) for _, fault in refused.value.rows] == ["缺少时间"]


def test_an_imports_input_is_translated_only_if_it_is_our_own_text(sqlite_store, upload):
    office = using(sqlite_store)
    office.add_points([{"vehicle": "van", "time": "2026-06-03T04:00Z", "lat": 30, "lon": 120}])
    upload("1 posted point", HEADER + ROW)
    assert [CHINESE_PAGE.worded(each["input"]) for each in office.imports()] == ["1 个推送的定位点", "1 posted point"]


def test_our_own_check_of_a_document_keeps_its_message_through_the_decoder():
    with pytest.raises(MileageError) as refused:
        packages.decoded({"type": "SOURCE_ORGANISATION_SUBTREE"}, packages.ImportScope)
    assert CHINESE_PAGE.worded(refused.value.message) == "rootSourceOrganisation 须有 sourceEntityId 或 code"


def test_only_the_web_is_told_how_to_write_a_plus_in_a_url():
    with pytest.raises(MileageError) as refused:
        typed_time("2026-06-01T08:00 08:00", ZoneInfo("UTC"))
    assert "%2B" not in refused.value.message
    assert "%2B" in ENGLISH_PAGE.worded(refused.value.message)
