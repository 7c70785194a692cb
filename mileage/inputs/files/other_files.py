"""Files that hold no table that we read, known by their names' endings."""

from mileage.core.errors import MileageError
from mileage.core.messages import Message

_PACKED_OR_FOREIGN = (".xls", ".ods", ".numbers", ".zip", ".fit", ".bz2", ".xz", ".7z", ".rar")
_PICTURES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".svg")
_DOCUMENTS = (".doc", ".docx", ".docm", ".odt", ".rtf", ".pages", ".wps")

_PDF = Message("it is a PDF, which is not read: have the program that made it export the same rows as CSV or xlsx")
_PICTURE = Message(
    "it is a picture, which is not read: if it shows an odometer, enter the km with `mileage reading`, and if it shows "
    "a table, export that as CSV or xlsx",
    on_web=(
        "it is a picture, which is not read: if it shows an odometer, enter the km as a reading, and if it shows a "
        "table, export that as CSV or xlsx"
    ),
)
_DOCUMENT = Message(
    "it is a document of Word or a program like it, which is not read: copy its table into a spreadsheet, and save "
    "that as CSV or xlsx"
)
_ADVICE = {".pdf": _PDF} | dict.fromkeys(_PICTURES, _PICTURE) | dict.fromkeys(_DOCUMENTS, _DOCUMENT)


def refuse_by_ending(suffix: str) -> None:
    """Raise an error that says what the file is and what to do, if its ending in lower case is one of these."""
    if suffix in _ADVICE:
        raise MileageError(_ADVICE[suffix])
    if suffix in _PACKED_OR_FOREIGN:
        raise MileageError(Message("{suffix} files are not read: unpack it, or save it as CSV or xlsx", suffix=suffix))
