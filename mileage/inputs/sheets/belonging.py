"""Telling from a header which list a file is, and so where it belongs."""

from collections.abc import Sequence

from mileage.core.messages import Message
from mileage.inputs.columns import field_of
from mileage.inputs.sheets import billing_files, job_file, master_file, reading_file, register_file
from mileage.inputs.sheets.sheet import Sheet

_LISTS = (
    (
        billing_files.ASSIGNMENTS,
        Message(
            "It looks like a list of assignments: load it with `mileage assign --file`",
            on_web="It looks like a list of assignments: upload it as that",
        ),
    ),
    (
        billing_files.CUSTOMERS,
        Message(
            "It looks like a list of customers: load it with `mileage customer --file`",
            on_web="It looks like a list of customers: upload it as that",
        ),
    ),
    (
        reading_file.SHEET,
        Message(
            "It looks like a list of readings: load it with `mileage reading --file`",
            on_web="It looks like a list of readings: upload it as that",
        ),
    ),
    (
        register_file.SHEET,
        Message(
            "It looks like a list of vehicles: load it with `mileage vehicle --file`",
            on_web="It looks like a list of vehicles: upload it as that",
        ),
    ),
    (
        job_file.SHEET,
        Message(
            "It looks like a list of jobs: load it with `mileage jobs load`",
            on_web="It looks like a list of jobs: upload it as that",
        ),
    ),
    (
        master_file.SHEET,
        Message(
            "It looks like master data: load it with `mileage master-data`",
            on_web="It looks like master data: upload it as that",
        ),
    ),
)
"""A header that fits several is taken for the first. The register takes every list of bindings too."""
_POINTS = Message(
    "It looks like a file of points: load it with `mileage import`",
    on_web="It looks like a file of points: upload it as that",
)


def advice_for_list(header: Sequence[str]) -> Message | None:
    """Say which list has this header and where it belongs, or give None.

    A vehicle, a customer and a start make a list of assignments, even beside columns that it would refuse.
    """
    for sheet, advice in _LISTS:
        has_telling_columns = sheet is billing_files.ASSIGNMENTS and sheet.is_header(header)
        if sheet.fits(header) or (has_telling_columns and "lat" not in map(field_of, header)):
            return advice
    return None


def advice_for(header: Sequence[str], but_not: Sheet | None = None) -> Message | None:
    """Say in a sentence what a file with this header is and where it belongs, or give None if that is not known.

    `but_not` is the list that has refused the header.
    """
    for sheet, advice in _LISTS:
        if sheet.fits(header):
            return None if sheet is but_not else advice
    fields = {field_of(name) for name in header}
    has_a_position = "position" in fields or {"lat", "lon"} <= fields
    is_about_jobs = but_not is job_file.SHEET and not fields & {"speed", "odometer"}
    return _POINTS if "time" in fields and has_a_position and not is_about_jobs else None
