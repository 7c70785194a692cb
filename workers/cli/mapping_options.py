"""The options that say how to read an input, for the commands that take one."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.mapping import FIELDS, Mapping, read_toml
from mileage.inputs.presets import NONE, shapes_of
from workers.cli.options import read_date
from workers.cli.output import say


def _reading(metavar: str, text: str, *names: str) -> Any:
    """Make an option that the help lists under "How to read the input"."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="How to read the input")


def _mapping(
    source: Annotated[str | None, _reading("NAME", "The points' source. Sources are never added together.")] = None,
    tz: Annotated[str | None, _reading("ZONE", "For times without one. Default: MILEAGE_TIMEZONE.")] = None,
    preset: Annotated[str | None, _reading("NAME", "The program that wrote it, such as traccar; or none.")] = None,
    column: Annotated[list[str] | None, _reading("FIELD=NAME", f"FIELD is one of {', '.join(FIELDS)}.")] = None,
    columns: Annotated[str | None, _reading("A,B,…", "Every column's name, for a file with no header.")] = None,
    vehicle: Annotated[str | None, _reading("NAME", "The one vehicle that all the points are from.")] = None,
    speed_unit: Annotated[str | None, _reading("UNIT", "km/h, mph, knots or m/s.")] = None,
    odometer_unit: Annotated[str | None, _reading("UNIT", "km, m or miles.")] = None,
    position_unit: Annotated[str | None, _reading("UNIT", "degrees, ddmm, e5, e6 or e7.")] = None,
    start_date: Annotated[str | None, _reading("DATE", "The first row's, for a log with only times of day.")] = None,
    date_order: Annotated[str | None, _reading("ORDER", "dmy, mdy or ymd.")] = None,
    time_format: Annotated[str | None, _reading("FORMAT", "As for strptime, such as %d%m%y%H%M%S.")] = None,
    keep_times: Annotated[bool, _reading("", "Repair no wrong clock.", "--keep-times")] = False,
    decimal: Annotated[str | None, _reading("MARK", "A point or a comma.")] = None,
    separator: Annotated[str | None, _reading("CHAR", "Between cells; 'tab' for a tab.")] = None,
    encoding: Annotated[str | None, _reading("NAME", "Such as gb18030 or utf-16. Default: utf-8.")] = None,
    format: Annotated[
        str | None, _reading("NAME", "csv, xlsx, json, parquet, gpx, kml, tcx, nmea or gtfs. Default: by file name.")
    ] = None,
    mapping_file: Annotated[Path | None, _reading("FILE", "These options as TOML. Flags win.", "--mapping")] = None,
) -> Mapping:
    """Make a mapping from the options. `with_mapping` hands these parameters on to commands."""
    shapes_of((preset or NONE).lower())  # refuses a wrong name once, not for each file
    if vehicle == "":
        say("--vehicle is empty, so the input names the vehicles.")
    column_by_field = _chosen_columns(column or [])
    mapping = Mapping()
    if mapping_file:
        mapping = mapping.merged(**read_toml(mapping_file))
    return mapping.merged(
        **column_by_field,
        source=source,
        tz=tz,
        preset=preset,
        position_unit=position_unit,
        start_date=start_date and read_date(start_date),
        columns=columns and [name.strip() for name in columns.split(",")],
        vehicle_name=vehicle,
        speed_unit=speed_unit,
        odometer_unit=odometer_unit,
        date_order=date_order,
        time_format=time_format,
        keep_times=keep_times or None,
        decimal=decimal,
        separator="\t" if separator in ("tab", "\\t") else separator,
        encoding=encoding,
        format=format,
    )


def _chosen_columns(choices: list[str]) -> dict[str, str]:
    """Give the column's name for each field, from the values of --column FIELD=NAME."""
    column_by_field: dict[str, str] = {}
    for choice in choices:
        typed_field, equals, name = choice.partition("=")
        field = typed_field.strip().lower()
        if not equals or field not in FIELDS:
            message = Message(
                "--column {choice!r} must be FIELD=NAME, with FIELD one of {fields}",
                choice=choice,
                fields=", ".join(FIELDS),
            )
            raise MileageError(message)
        if field in column_by_field:
            say(f"--column {typed_field.strip()} was given more than once, and only the last is used.")
        column_by_field[field] = name.strip()
    return column_by_field


def with_mapping(*only: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the mapping's options, or `only` these, in place of its first parameter.

    The command is then called with the `Mapping` that they make.
    """
    shared = list(inspect.signature(_mapping).parameters.values())
    if only:
        shared = [option for option in shared if option.name in only]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            for_mapping = {option.name: given.pop(option.name) for option in shared}
            command(_mapping(**for_mapping), **given)

        # Typer finds a command's options in its signature and its annotations.
        _, *own = inspect.signature(command).parameters.values()
        parameters = [*own, *shared]
        vars(wrapper)["__signature__"] = inspect.Signature(parameters)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
