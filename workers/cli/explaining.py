"""The command that shows how one day's figure came about."""

import json
from datetime import date
from enum import StrEnum
from typing import Annotated, Any

import typer

from mileage.accounts.scope import EVERYTHING
from mileage.reports import explain as explaining
from mileage.reports import filters, itinerary
from mileage.timeline.day_figures import NO_RANGE
from workers import runtime
from workers.cli.options import Source, Vehicle, read_date
from workers.cli.output import show
from workers.cli.selecting import select


class ExplainFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    GEOJSON = "geojson"


def explain(
    vehicle: Vehicle,
    day: Annotated[date, typer.Argument(parser=read_date, metavar="DATE")],
    source: Source = None,
    form: Annotated[ExplainFormat, typer.Option("--format", case_sensitive=False)] = ExplainFormat.TABLE,
) -> None:
    """One day as stretches that add up to its figure, and as drives, stops and gaps."""
    filters.every_key(runtime.store(), vehicle)  # refuses an unknown one
    select(day, day, [vehicle], source)
    explanation = explaining.explain(runtime.store(), EVERYTHING, vehicle, day, source)
    if form is ExplainFormat.JSON:
        print(json.dumps(explanation.as_json(), ensure_ascii=False, indent=2))
    elif form is ExplainFormat.GEOJSON:
        print(json.dumps(explanation.as_geojson(), ensure_ascii=False))
    else:
        _show_explanation(explanation.as_json(), day)


def _show_explanation(explained: dict[str, Any], day: date) -> None:
    heading = "{vehicle} on {date}, from {source}: {distance_km:.3f} km in {driving_hours} h of driving"
    print(heading.format(**explained))
    if explained["low_km"] is None:
        print(NO_RANGE)
    else:
        print("Between {low_km:.3f} and {high_km:.3f} km, 19 times in 20".format(**explained))
    print("; ".join([f"Quality {explained['quality']}", *explained["reasons"]]) + "\n")
    for stretch in explained["stretches"] + explained["itinerary"]:
        _shorten_times(stretch, day)
    show(["from", "to", "km", "below_km", "above_km", "method", "reason"], explained["stretches"])
    if explained["itinerary"]:
        print()
        show(itinerary.COLUMNS, explained["itinerary"])
    if explained["corrections"]:
        print()
        show(["id", "time", "who", "action", "before_km", "after_km", "what", "reason"], explained["corrections"])


def _shorten_times(stretch: dict[str, Any], day: date) -> None:
    """Cut a stretch's times to the second, and leave the day's own date out if the stretch starts on that day."""
    starts_on_the_day = stretch["from"].startswith(str(day))
    for end in ("from", "to"):
        time = stretch[end][:19].replace("T", " ")
        stretch[end] = time.removeprefix(f"{day} ") if starts_on_the_day else time
