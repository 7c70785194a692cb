"""The issuer's logos. Each is stored once under its SHA-256, and is never removed, since issued documents name it."""

import hashlib
import io
from pathlib import Path

import sqlalchemy as sa

from mileage.billing import billing_schema
from mileage.core.errors import MileageError
from mileage.core.messages import Message

MAX_BYTES = 2_000_000
MAX_SIDE_PIXELS = 4000
STORED_PIXELS = (540, 170)
"""A logo is shrunk to fit this. That is sharp in print, and fits one row however badly it compresses."""

_NOT_A_LOGO = Message(
    "the logo must be a PNG or JPEG file of at most {megabytes} MB and {pixels:,} pixels a side",
    megabytes=MAX_BYTES // 1_000_000,
    pixels=MAX_SIDE_PIXELS,
)
_LOGO = billing_schema.logos.c


def file_content(path: Path) -> bytes:
    """Read no more of the file than it takes to tell that it is too large."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MileageError(Message("{path} cannot be read: {strerror}", path=path, strerror=error.strerror)) from None
    if not content:
        raise MileageError(_NOT_A_LOGO)
    return content


def prepared(content: bytes) -> bytes:
    """Turn a PNG or JPEG file into the small PNG that is stored, which keeps nothing of it but the picture."""
    from PIL import Image, ImageOps  # slow to import

    if len(content) > MAX_BYTES:
        raise MileageError(_NOT_A_LOGO)
    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as opened:
            if max(opened.size) > MAX_SIDE_PIXELS:
                raise MileageError(_NOT_A_LOGO)
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise MileageError(_NOT_A_LOGO) from None
    picture.thumbnail(STORED_PIXELS, Image.Resampling.LANCZOS)
    picture.info.clear()
    out = io.BytesIO()
    picture.save(out, "PNG")
    return out.getvalue()


def write(connection: sa.Connection, png: bytes) -> str:
    """Store a `prepared` logo unless it is there already, and return its digest. The caller must hold `closes.lock`."""
    digest = hashlib.sha256(png).hexdigest()
    if connection.scalar(sa.select(_LOGO.digest).where(_LOGO.digest == digest)) is None:
        connection.execute(billing_schema.logos.insert().values(digest=digest, data=png))
    return digest


def read(connection: sa.Connection, digests: set[str]) -> dict[str, bytes]:
    """Give these logos' PNGs, by digest."""
    rows = connection.execute(sa.select(billing_schema.logos).where(_LOGO.digest.in_(digests)))
    return {row.digest: row.data for row in rows}
