"""Zones, and km by zone."""

import json
import math
from pathlib import Path

import pytest

from mileage.core.errors import MileageError
from tests.corrections.doing import DAY_MS
from tests.drives import NOON, as_csv, drive, point, put, records, reported, sound
from tests.timeline.cuts import EVER, band, geojson


def by_zone(office, period=EVER, column="distance_km", **options):
    return {row["zone"]: round(row[column], 2) for row in office.report(*period, by="zone", **options)}


def test_a_stretch_is_split_at_each_border_of_holes_and_multi_polygons(office, store):
    put(store, drive(40, every_s=120), "van")
    islands = {"type": "MultiPolygon", "coordinates": [[band(20.5, 20.75)], [band(30, 33.1)]]}
    office.load_zones(geojson(ring=[band(1, 11.5), band(4.25, 7, 119.5, 120.5)], islands=islands, far=[band(90, 99)]))
    assert by_zone(office) == {"ring": 7.75, "islands": 3.35, "": 28.9}
    assert set(by_zone(office, column="estimated_km").values()) == {0}


def test_where_zones_overlap_the_smallest_has_the_km_and_a_shared_border_counts_once(office, store):
    put(store, drive(40), "van")
    sides = {"west": [band(30, 40, 119, 120)], "east": [band(30, 40, 120, 122)]}
    office.load_zones(geojson(depot=[band(5, 7)], city=[band(0, 30)], **sides))
    assert by_zone(office) == {"depot": 2, "city": 28, "west": 10}


def test_km_across_a_gap_lie_on_its_straight_line_and_are_estimated(office, store):
    put(store, drive(10, odometer=sound) + drive(10, NOON + DAY_MS, 110, lambda km: 1020 + km), "van")
    office.load_zones(geojson(south=[band(-1, 35)], north=[band(35, 200)]))
    assert by_zone(office) == {"south": 40, "north": 100}
    assert by_zone(office, column="estimated_km") == {"south": 30, "north": 90}
    # The silence runs from 12:10 to noon, so the first day has 710 of its 1,430 minutes: 59.58 of its 120 km.
    assert by_zone(office, ("2026-06-02", "2026-06-02")) == {"south": 40, "north": 29.58}
    assert by_zone(office, ("2026-06-03", "2026-06-03")) == {"north": 70.42}


def test_km_with_no_position_at_all_are_outside_and_estimated(office, store):
    put(store, [point(60 * minute, None, 60, 1000 + minute) for minute in range(11)], "van")
    office.load_zones(geojson(all=[band(-1, 20)]))
    assert by_zone(office) == by_zone(office, column="estimated_km") == {"": 10}


def test_loading_adds_or_replaces_and_each_step_can_be_undone(office):
    circle = [[120 + math.cos(step / 8000), 30 + math.sin(step / 8000)] for step in range(50_000)]
    office.load_zones(geojson(a=[band(0, 1)], b=[circle]))
    lines = [office.load_zones(geojson(a=[band(0, 9), band(1, 2, 119.5, 120.5)], c=[band(0, 1)]))["id"]]
    assert [tuple(row.values()) for row in office.zones()] == [("a", 1, 1, 10), ("b", 1, 0, 50_001), ("c", 1, 0, 5)]
    lines += [office.remove_zone("c")["id"], office.load_zones(geojson(d=[band(0, 1)]), replace=True)["id"]]
    assert [row["name"] for row in office.zones()] == ["d"]
    for line in lines[::-1]:
        office.undo_correction(line)
    assert [(row["name"], row["holes"]) for row in office.zones()] == [("a", 0), ("b", 0)]


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ([[[0, 0], [1, 1], [1, 0], [0, 1], [0, 0]]], "Self-intersection"),
        ([band(0, 1), band(5, 6)], "Hole lies outside"),
        ([[[0, 0], [1, 1]]], "fewer than three"),
        ([[[30, 120], [31, 120], [31, 121]]], "longitude first"),
        ([[[179, 0], [-179, 0], [-179, 1], [179, 1]]], "180th meridian"),
        ([[["a", 0], [1, 1], [1, 0]]], "not those of a Polygon"),
        ({"type": "LineString", "coordinates": [[0, 0], [1, 1]]}, "a LineString"),
        (None, "empty"),
    ],
)
def test_a_broken_polygon_is_refused_by_name_and_nothing_is_stored(mileage, geometry, message):
    Path("z.geojson").write_bytes(geojson(good=[band(0, 1)], 北区=geometry))
    result = mileage("zones", "load", "z.geojson")
    assert result.returncode
    assert "the zone '北区': " in result.stderr
    assert message in result.stderr
    assert json.loads(mileage("zones", "list", "--format", "json").stdout) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"name,wkt", "not GeoJSON"),
        (b"[" * 100_000, "not GeoJSON"),
        (geojson(), "it has 0 zones"),
        (
            geojson(a=[band(0, 1)]).replace(b'"name"', b'"title"'),
            "feature 1: it has no text in a property 'name', only title",
        ),
        (b'{"features": [], "crs": {"properties": {"name": "EPSG:3857"}}}', "export them in WGS 84"),
    ],
    ids=["csv", "nested", "empty", "nameless", "projected"],
)
def test_a_file_that_is_no_zones_says_why(opened, tmp_path, data, message):
    from mileage.api.database import using

    with pytest.raises(MileageError, match=message):
        using(opened(f"sqlite:///{tmp_path}/a.db")).load_zones(data)


def test_the_commands_take_a_file_as_a_map_program_saves_it(mileage):
    ring = [[*position, 12.5] for position in band(2, 5)[::-1]]
    Path("z.json").write_bytes(b"\xef\xbb\xbf" + geojson(town=[ring]).replace(b'"name"', b'"NAME"'))
    Path("a.csv").write_text(as_csv(records(drive(10))))
    assert mileage("import", "a.csv").returncode == mileage("zones", "load", "z.json").returncode == 0
    rows = reported(mileage, "--by", "zone", "--total")
    assert [(row["vehicle"], row["zone"], row["distance_km"]) for row in rows] == [
        ("truck-1", "", 7),
        ("truck-1", "town", 3),
        ("total", None, 10),
    ]


def test_the_first_step_after_a_silent_stop_is_no_estimate(office, store):
    put(store, drive(10, odometer=sound) + drive(10, NOON + DAY_MS // 8, 10, sound), "van")
    office.load_zones(geojson(south=[band(-1, 15)]))
    assert by_zone(office, column="estimated_km") == {"south": 0, "": 0}


def test_what_no_source_saw_lies_between_the_places_where_any_saw_it(office, store):
    put(store, drive(10, odometer=sound) + drive(10, NOON + DAY_MS // 3, 110, sound), "van", "a")
    put(store, drive(20, NOON + DAY_MS // 24, 20, sound), "van", "b")
    office.load_zones(geojson(south=[band(-1, 50)], north=[band(50, 200)]))
    assert by_zone(office, merged=True) == pytest.approx({"south": 50, "north": 70}, abs=1)
