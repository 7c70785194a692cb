"""What a workbook's sheets refer to: its list of sheets, its number styles and its shared texts."""

import posixpath
import zipfile
from array import array
from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO, NamedTuple, cast

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.files.allowance import CHARACTERS, VALUES, Allowance
from mileage.inputs.files.xml_walk import KEPT_TEXT_CHARS, Element, walk

MAX_ENTRIES = 200_000
"""Of sheets, links between parts, or styles. Excel allows 65,490 styles."""


class _Link(NamedTuple):
    kind: str
    """Such as "worksheet" or "styles"."""
    part: str
    """The name in the archive of what it leads to."""


class Book:
    """An open workbook, which is a zip archive of XML parts.

    Tags are matched without their namespace, which is all that differs in a Strict Open XML workbook.
    """

    def __init__(self, archive: zipfile.ZipFile, texts: IO[bytes], allowance: Allowance) -> None:
        """`texts` is an empty file, to keep the shared texts in."""
        self.allowance = allowance
        self._archive = archive
        self._texts = texts
        self._text_starts = array("q", [0])
        """Where each shared text begins in that file, and last where they end."""
        self.epoch = WINDOWS_EPOCH
        self.sheets: list[tuple[str, str]] = []
        """The title and the part of each visible sheet."""

        main = self._main_part()
        links = self._links(main)
        self._read_main(main, links)
        part_by_kind = {link.kind: link.part for link in links.values()}
        self.date_styles: dict[int, bool] = {}
        """For each style that shows a number as a time, whether that is a duration."""
        self.least_digits: dict[int, int] = {}
        """For each style with a format such as 0000, to how many digits it fills a number with zeros."""
        self._read_styles(part_by_kind.get("styles", "xl/styles.xml"))
        self._keep_texts(part_by_kind.get("sharedStrings", "xl/sharedStrings.xml"))

    def elements(self, part: str, wanted: Collection[str], allowance: Allowance | None = None) -> Iterator[Element]:
        """Give a part's elements with the wanted tags, and charge the part to an allowance. A missing part has none."""
        if part not in self._archive.NameToInfo:
            return
        if self._archive.getinfo(part).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(Message("it is not packed with deflate"))  # the others unpack unbounded
        with self._archive.open(part) as stream:
            metered = cast(IO[bytes], _Metered(stream, allowance or self.allowance))
            yield from walk(metered, None, wanted, lambda: 1 << 40, trims=False)  # the allowance is the limit

    def text(self, index: int) -> str:
        """Give one of the shared texts. Raises ValueError if there is none at this index."""
        if not 0 <= index < len(self._text_starts) - 1:
            raise ValueError(Message("there is no shared text {index}", index=index))
        start = self._text_starts[index]
        self._texts.seek(start)
        return self._texts.read(self._text_starts[index + 1] - start).decode()

    def _main_part(self) -> str:
        for link in self._links("").values():
            if link.kind == "officeDocument":
                return link.part
        return "xl/workbook.xml"

    def _read_main(self, part: str, links: dict[str, _Link]) -> None:
        """Find the visible sheets, and the day from which dates are counted."""
        for tag, _, attributes, _ in self._entries(part, {"workbookpr", "sheet"}):
            if attributes.get("date1904") in ("1", "true"):
                self.epoch = MAC_EPOCH
            link_id = next((value for name, value in attributes.items() if name.endswith(":id")), "")
            link = links.get(link_id)
            is_visible = attributes.get("state", "visible") == "visible"
            if tag == "sheet" and is_visible and link and link.kind == "worksheet":
                self.sheets.append((attributes.get("name", "")[:100], link.part))

    def _entries(self, part: str, wanted: Collection[str]) -> Iterator[Element]:
        """Give the elements of a part whose entries are all held in memory, and so must be few."""
        elements = self.elements(part, wanted)
        yield from islice(elements, MAX_ENTRIES)
        if next(elements, None):
            raise MileageError(Message("it has over {most:,} sheets or styles: save it as CSV", most=MAX_ENTRIES))

    def _links(self, part: str) -> dict[str, _Link]:
        """Give the links from a part by their ids. An empty name stands for the archive itself."""
        folder, name = posixpath.split(part)
        links = {}
        for _, _, attributes, _ in self._entries(posixpath.join(folder, "_rels", f"{name}.rels"), {"relationship"}):
            target = posixpath.normpath(posixpath.join(folder, attributes.get("Target", "")[:300]))
            _, _, kind = attributes.get("Type", "").rpartition("/")
            links[attributes.get("Id", "")[:300]] = _Link(kind[:40], target.lstrip("/"))
        return links

    def _read_styles(self, part: str) -> None:
        """The part lists the number formats, and then the styles, which are numbered from 0 and each name a format."""
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        style = 0
        for _, parent, attributes, _ in self._entries(part, {"numfmt", "xf"}):
            number = attributes.get("numFmtId", "0")[:20]
            if parent.endswith("/numfmts"):
                codes[number] = attributes.get("formatCode", "")[:255]
            elif parent.endswith("/cellxfs"):
                code = codes.get(number)
                if code and is_date_format(code):
                    self.date_styles[style] = is_timedelta_format(code)
                elif code and len(code) > 1 and not code.strip("0"):
                    self.least_digits[style] = len(code)
                style += 1

    def _keep_texts(self, part: str) -> None:
        """No point can be read before them, so they have an allowance of their own, and cost the sheets only half."""
        own_allowance = Allowance()
        text = ""
        size = 0
        for tag, parent, _, run in self.elements(part, {"si", "t"}, own_allowance):
            if tag == "si":  # the end of a text, whose runs have come before
                size += self._texts.write(text.replace("x005F_", "").encode())
                self._text_starts.append(size)
                text = ""
            elif not parent.endswith("/rph"):  # a guide to its pronunciation
                text = (text + run)[:KEPT_TEXT_CHARS]
        self.allowance.spend(VALUES, own_allowance.spent(VALUES) // 2)


class _Metered:
    """A stream of XML that charges its bytes and its elements to an allowance as they are read."""

    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream = stream
        self._allowance = allowance

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._allowance.spend(CHARACTERS, len(data))
        elements = data.count(b"<") - data.count(b"</")
        self._allowance.spend(VALUES, elements + 100)  # opening a part has a cost too
        return data
