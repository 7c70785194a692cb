"""What a workbook's sheets refer to: its list of sheets, its date styles and its shared texts."""

import posixpath
import zipfile
from array import array
from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO, cast

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from mileage.core.errors import MileageError
from mileage.inputs.files.allowance import CHARACTERS, VALUES, Allowance
from mileage.inputs.files.xml_walk import KEPT_TEXT_CHARS, Element, walk

MAX_ENTRIES = 200_000
"""Of sheets, links between parts, or styles. Excel allows 65,490 styles."""


class Book:
    """Tags are matched without their namespace, which is all that differs in a Strict Open XML workbook."""

    def __init__(self, archive: zipfile.ZipFile, texts: IO[bytes], allowance: Allowance) -> None:
        """`texts` is an empty file, to keep the shared texts in."""
        self._archive, self._texts, self._ends, self.allowance = archive, texts, array("q", [0]), allowance
        main = next((part for kind, part in self._links("").values() if kind == "officeDocument"), "xl/workbook.xml")
        links, self.epoch, self.sheets = self._links(main), WINDOWS_EPOCH, list[tuple[str, str]]()
        for tag, _, attributes, _ in self._entries(main, {"workbookpr", "sheet"}):
            if attributes.get("date1904") in ("1", "true"):
                self.epoch = MAC_EPOCH
            link = next((value for name, value in attributes.items() if name.endswith(":id")), "")
            kind, part = links.get(link, ("", ""))
            if tag == "sheet" and kind == "worksheet" and attributes.get("state", "visible") == "visible":
                self.sheets.append((attributes.get("name", "")[:100], part))
        parts = {"styles": "xl/styles.xml", "sharedStrings": "xl/sharedStrings.xml"} | dict(links.values())
        self.date_styles = dict(self._date_styles(parts["styles"]))
        """For each style that shows a number as a time, whether that is a duration."""
        self._keep_texts(parts["sharedStrings"])

    def elements(self, part: str, wanted: Collection[str], allowance: Allowance | None = None) -> Iterator[Element]:
        if part not in self._archive.NameToInfo:
            return
        if self._archive.getinfo(part).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is not packed with deflate")  # the others unpack unbounded
        with self._archive.open(part) as stream:
            metered = cast(IO[bytes], _Metered(stream, allowance or self.allowance))
            yield from walk(metered, None, wanted, lambda: 1 << 40, trims=False)  # the allowance is the limit

    def text(self, index: int) -> str:
        if not 0 <= index < len(self._ends) - 1:
            raise ValueError(f"there is no shared text {index}")
        self._texts.seek(self._ends[index])
        return self._texts.read(self._ends[index + 1] - self._ends[index]).decode()

    def _entries(self, part: str, wanted: Collection[str]) -> Iterator[Element]:
        elements = self.elements(part, wanted)
        yield from islice(elements, MAX_ENTRIES)
        if next(elements, None):
            raise MileageError(f"it has over {MAX_ENTRIES:,} sheets or styles: save it as CSV")

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one links to, by the link's id."""
        (folder, name), links = posixpath.split(part), {}
        for _, _, link, _ in self._entries(posixpath.join(folder, "_rels", f"{name}.rels"), {"relationship"}):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", "")[:300])).lstrip("/")
            links[link.get("Id", "")[:300]] = link.get("Type", "").rpartition("/")[2][:40], target
        return links

    def _date_styles(self, part: str) -> Iterator[tuple[int, bool]]:
        codes, style = {str(number): code for number, code in BUILTIN_FORMATS.items()}, 0
        for _, parent, attributes, _ in self._entries(part, {"numfmt", "xf"}):
            number = attributes.get("numFmtId", "0")[:20]
            if parent.endswith("/numfmts"):
                codes[number] = attributes.get("formatCode", "")[:255]
            elif parent.endswith("/cellxfs"):
                if (code := codes.get(number)) and is_date_format(code):
                    yield style, is_timedelta_format(code)
                style += 1

    def _keep_texts(self, part: str) -> None:
        """No point can be read before them, so they have an allowance of their own, and cost the sheets only half."""
        text, size, own = "", 0, Allowance()
        for tag, parent, _, run in self.elements(part, {"si", "t"}, own):
            if tag == "si":
                size += self._texts.write(text.replace("x005F_", "").encode())
                self._ends.append(size)
                text = ""
            elif not parent.endswith("/rph"):  # a guide to its pronunciation
                text = (text + run)[:KEPT_TEXT_CHARS]
        self.allowance.spend(VALUES, own.spent[VALUES] // 2)


class _Metered:
    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._allowance.spend(CHARACTERS, len(data))
        self._allowance.spend(VALUES, 100 + data.count(b"<") - data.count(b"</"))  # opening a part has a cost too
        return data
