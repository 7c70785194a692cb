"""Accuracy against real odometers, with and without injected faults.

    python -m benchmarks.accuracy FOLDER

FOLDER holds `truck_*.csv.gz` and `bus_*.csv.gz` in the plain CSV form. The truth is a day's odometer rise. A day
is scored if that is 20 km or more, and at most half of it falls inside gaps of over five minutes.
"""

import csv
import gzip
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from mileage.core.point import Point, in_time_order, make_point
from mileage.core.rules import EstimateRules, SegmentRules
from mileage.distance.estimate import Estimate
from mileage.distance.segments import Segments

Track = list[Point]

ODOMETER_KNOWN_WRONG = {"AF00098 2018-09-10"}  # it reads 126 km, and the positions show at least 164


def scored_days(folder: Path, fleet: str) -> dict[str, Track]:
    days: dict[str, Track] = defaultdict(list)
    for path in sorted(folder.glob(f"{fleet}_*.csv.gz")):
        with gzip.open(path, "rt") as file:
            for row in csv.DictReader(file):
                lat, lon, speed, odometer = (
                    float(row[name]) if row[name] else None for name in ("lat", "lon", "speed_kmh", "odometer_km")
                )
                time_ms = round(datetime.fromisoformat(row["time"]).timestamp() * 1000)
                days[f"{row['vehicle']} {row['time'][:10]}"].append(make_point(time_ms, lat, lon, speed, odometer))
    ordered = {name: in_time_order(track) for name, track in days.items() if name not in ODOMETER_KNOWN_WRONG}
    return {name: track for name, track in ordered.items() if rise_m(track) >= max(20_000, 2 * in_gaps_m(track))}


def rise_m(track: Track) -> int:
    return (track[-1].odometer_m or 0) - (track[0].odometer_m or 0)


def in_gaps_m(track: Track) -> int:
    return sum(max(0, rise_m([a, b])) for a, b in pairwise(track) if b.time_ms - a.time_ms > 300_000)


def thinned(track: Track, interval_s: int) -> Track:
    kept = track[:1]
    for point in track:
        if point.time_ms - kept[-1].time_ms >= max(1, interval_s * 1000):
            kept.append(point)
    return kept


def altered(track: Track, start: float, end: float, change: Callable[[int, int], int]) -> Track:
    """Replace each reading from one fraction of the track to another by `change(reading, first such reading)`."""
    first, last = int(len(track) * start), int(len(track) * end)
    base = track[first].odometer_m or 0
    middle = [structs.replace(p, odometer_m=change(p.odometer_m or 0, base) or None) for p in track[first:last]]
    return track[:first] + middle + track[last:]


def without_odometer(track: Track) -> Track:
    return altered(track, 0, 1, lambda *_: 0)


def frozen_and_behind(track: Track) -> Track:
    missed_m = rise_m(track[len(track) // 3 : len(track) * 2 // 3 + 1])
    return altered(altered(track, 1 / 3, 2 / 3, lambda _, base: base), 2 / 3, 1, lambda value, _: value - missed_m)


FAULTS: dict[str, Callable[[Track], Track]] = {
    "reset to zero at midday": lambda track: altered(track, 0.5, 1, lambda value, base: value - base),
    "+5,000 km at midday": lambda track: altered(track, 0.5, 1, lambda value, _: value + 5_000_000),
    "zeros for the middle third": lambda track: altered(track, 1 / 3, 2 / 3, lambda *_: 0),
    "middle third frozen, then right": lambda track: altered(track, 1 / 3, 2 / 3, lambda _, base: base),
    "middle third frozen, then behind": frozen_and_behind,
    "last third frozen": lambda track: altered(track, 2 / 3, 1, lambda _, base: base),
    "unit x10 at midday": lambda track: altered(track, 0.5, 1, lambda value, _: value * 10),
    "unit /10 at midday": lambda track: altered(track, 0.5, 1, lambda value, _: value // 10),
    "miles from midday": lambda track: altered(track, 0.5, 1, lambda value, _: round(value / 1.609344)),
}


def by_estimate(track: Track) -> float:
    estimate, rules = Estimate(), EstimateRules()
    estimate.add(track, rules)
    return estimate.summarise(rules).parts.total_mm / 1000


def by_segments(track: Track) -> float:
    segments = Segments()
    segments.add(track, SegmentRules())
    return segments.gps_um / 1e6


def score(label: str, days: list[Track], measured_m: list[float]) -> None:
    errors = [abs(got / rise_m(track) - 1) * 100 for track, got in zip(days, measured_m, strict=True)]
    percentiles = statistics.quantiles(errors, n=100, method="inclusive")
    bias = (sum(measured_m) / sum(map(rise_m, days)) - 1) * 100
    spread = f"median {percentiles[49]:4.1f}%  p90 {percentiles[89]:4.1f}%  p95 {percentiles[94]:4.1f}%"
    print(f"{label:44} {len(days):2} days  {spread}  bias {bias:+.1f}%")


def main(folder: Path) -> None:
    fleets = {fleet: list(scored_days(folder, fleet).values()) for fleet in ("truck", "bus")}
    for fleet, days in fleets.items():
        score(f"{fleet}, with odometer", days, [by_estimate(track) for track in days])
        for interval_s in (0, 30):
            tracks = [without_odometer(thinned(track, interval_s)) for track in days]
            spacing = f"every {interval_s} s" if interval_s else "all points"
            score(f"{fleet}, GPS only, {spacing}", days, [by_estimate(track) for track in tracks])
            score(f"{fleet}, segment rules, {spacing}", days, [by_segments(track) for track in tracks])
    days = fleets["truck"] + fleets["bus"]
    for label, inject in FAULTS.items():
        score(label, days, [by_estimate(inject(track)) for track in days])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
