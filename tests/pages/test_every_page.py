"""Each page with days and with none, at two widths and in both languages."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.drives import NOON, drive, records, sound
from tests.events.making import activity, package
from tests.jobs.making import job, stop
from tests.pages.browsing import press, settled, visit
from tests.timeline.cuts import band, geojson

PAGES = [
    *("", "vehicle?vehicle=v1", "day?vehicle=v1&date=2026-06-02", "trips", "month?month=2026-07"),
    *("statement?customer=c1&month=2026-07", "import", "log", "register", "customers", "zones", "speed", "sign-in"),
    *("drivers", "drivers?by=organisation", "driver?driver=d1", "jobs", "job?id=j1", "findings"),
]
NOT_ENGLISH = re.compile(
    r"(?i)mileage|English|clerk|office|depot|VEHICLE_UNIT|Asia/Shanghai|GPS|VIN|EUR|UTF|gzip|localhost|jt808|api|csv|xlsx|pdf|(geo)?json|gpx|kml|tcx|nmea|parquet"
)
CLIPPED = """() => [...document.querySelectorAll('.chart text')].filter((text) => {
    const [own, box] = [text, text.ownerSVGElement].map((node) => node.getBoundingClientRect());
    return own.left < box.left - 1 || own.right > box.right + 1 || own.top < box.top - 1 || own.bottom > box.bottom + 1;
}).length + (document.documentElement.scrollWidth > innerWidth)"""
WORDS = """() => {
    const copy = document.body.cloneNode(true);
    for (const node of copy.querySelectorAll('pre, noscript, option, .map, .field small')) node.remove();
    return document.title + ' ' + copy.textContent;
}"""


@pytest.mark.parametrize("has_days", [True, False])
def test_every_page_is_accessible_fits_a_phone_has_its_own_title_and_speaks_chinese(clerk, site, office, has_days):
    office.events.load_master_data(
        {"drivers": [{"id": "d1"}], "cards": [{"driver": "d1", "nation": "AT", "number": "C4"}]}
    )
    if has_days:
        office.events.add_package(
            package(*activity("DRIVE", "02T08:00", "02T09:00", vin="v1", plate=None), provider="s1")
        )
        office.add_points(
            records(drive(1500, NOON - 43_000_000, 0, sound, 240)[:350] + drive(9, NOON + 86_400_000, 1500), "v1"),
            source="s1",
        )
        office.load_zones(geojson(z1=[band(0, 5)]))
        office.set_vehicle("v1", plate="浙A1", group="g1")
        office.billing.set_plan("p1", per_km="1", currency="EUR")
        office.billing.assign("v1", "c1", "2026-06-01", plan="p1")
        office.billing.close("2026-06", force=True)
        office.adjust("v1", "2026-06-02", 3, reason="原因")
    office.jobs.put(
        "j1", job(stop(2, name="甲", until="2026-06-02T00:01"), stop(9000 / 2, name="乙"), vehicle="v1", start="00:00")
    )
    page, titles, faults = clerk, set(), []
    visit(page, site)
    for language, width in (("en", 1280), ("zh", 360)):
        page.set_viewport_size({"width": width, "height": 800})
        for address in PAGES:
            page.evaluate("(to) => { location.hash = to; dispatchEvent(new Event('reload')) }", f"#/{address}")
            settled(page)
            page.wait_for_function("() => !/Loading…|加载中/.test(document.body.textContent)")
            titles.add((language, page.title()))
            faults += [(address, "clipped")] * page.evaluate(CLIPPED)
            if language == "zh":
                faults += [
                    (address, word) for word in re.findall("[a-zA-Z]{3,}", NOT_ENGLISH.sub("", page.evaluate(WORDS)))
                ]
            if (language == "en") == has_days:
                faults += [(address, each["id"]) for each in Axe().run(page).response["violations"]]
        with page.expect_event("load"):
            press(page, "中文" if language == "en" else "English")
        settled(page)
    assert faults == []
    assert len(titles) == 2 * len(PAGES), sorted(titles)
