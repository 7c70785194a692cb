"""Reading a file that holds one JSON document, and telling such a file from a spreadsheet."""

import codecs
from pathlib import Path

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.documents.packages import MAX_BYTES
from mileage.inputs.files.opening import naming, shown_name
from mileage.inputs.mapping import Mapping

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx")


def read_json(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise MileageError(Message("it may be {most} MB at most: give it in parts", most=MAX_BYTES >> 20))
    return content


def is_json(path: Path) -> bool:
    """Go by the name's ending, or else by the first character. A pipe can be read only once, and is taken for JSON."""
    if path.suffix.lower() in _TABLE_ENDINGS:
        return False
    if path.suffix.lower() == ".json" or not path.is_file():
        return True
    with naming(shown_name(path)), path.open("rb") as file:
        return file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))


def refuse_options(mapping: Mapping) -> None:
    """The options for reading a table would have no effect on JSON, so none may be given."""
    if given := mapping.model_dump(exclude_none=True):
        raise MileageError(Message("{option} is for CSV and xlsx, and not for JSON", option=min(given)))
