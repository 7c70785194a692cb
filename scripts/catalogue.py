"""Bring the Chinese catalogue up to date with the code: `python -m scripts.catalogue`.

It adds an empty entry for each new id, drops those that are no longer used, and lists what is wrong with any message.
The entries for names are kept by hand, since no call spells them out.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import NamedTuple

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from mileage.core.messages import counting_ids
from mileage.core.wording import CATALOGUE, NAME_CONTEXT

ROOT = Path(__file__).parent.parent
TRANSLATED = ("mileage/", "workers/web/")
"""The rest of `workers` speaks only in terminals and logs, which are in English."""
MAKES_ANY_ID = "mileage/core/messages.py"
NOT_ON_THE_WEB = (
    "mileage/inputs/sql.py",
    "mileage/inputs/messages/mapped.py",
    "mileage/days/rezoning/",
    "mileage/simulation/",
)
"""No route calls these, so their advice may be for the command line alone."""
OPERATORS_COMMANDS = ("migrate", "upkeep", "doctor", "rebuild", "move-timezone", "accept-lost-statements", "token")
"""No page does their work, so someone on the web is told of them too."""
_COMMAND_ADVICE = re.compile(rf"(?<![\w-])--[a-z]|`mileage (?!{'|'.join(OPERATORS_COMMANDS)})")
_OPERATORS_COMMAND = re.compile(rf"`mileage (?:{'|'.join(OPERATORS_COMMANDS)})[^`]*`")
HEADER = (
    'msgid ""\nmsgstr ""\n"Language: zh\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n'
    '"Plural-Forms: nplurals=1; plural=0;\\n"\n\n'
)

Id = str | tuple[str, str]
"""One id, or those for one and for several of something."""


class Found(NamedTuple):
    """The ids that need Chinese, and a line for each message that is written wrongly."""

    ids: set[Id]
    faults: list[str]


def in_the_code() -> Found:
    """Look through the Python and the pages."""
    found = Found(ids=set(), faults=[])
    for package in ("mileage", "workers"):
        for path in sorted((ROOT / package).rglob("*.py")):
            in_python(path.relative_to(ROOT).as_posix(), path.read_text(), found)
    for path in sorted((ROOT / "workers/web/static").rglob("*.js")):
        if path.parent.name != "leaflet":
            found.ids.update(str(each[1]) for each in extract_from_file("javascript", path, {"t": None}))
    return found


def in_python(file_name: str, source: str, found: Found) -> None:
    """Add one module's ids and faults to `found`."""
    for call in ast.walk(ast.parse(source)):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            continue
        if call.func.id == "Message":
            written = [call.args[0], *(each.value for each in call.keywords if each.arg == "on_web")]
        elif call.func.id == "counted":
            written = [call.args[1]]
        else:
            continue
        texts = [each.value for each in written if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        place = f"{file_name}:{call.lineno}"
        if len(texts) < len(written):
            if file_name != MAKES_ANY_ID:
                found.faults.append(f"{place}: write the id out in the call")
            continue
        if call.func.id == "Message":
            found.faults.extend(f"{place}: {fault}" for fault in _faults_of(call, texts, file_name))
        if file_name.startswith(TRANSLATED):
            found.ids.update(texts if call.func.id == "Message" else [counting_ids(texts[0])])


def _faults_of(call: ast.Call, ids: list[str], file_name: str) -> Iterator[str]:
    """`ids` has the message's id, and then any for the web."""
    given = {each.arg for each in call.keywords} - {"on_web"}
    if given != set().union(*map(_names_in, ids)):
        yield "the values are not those that the id names"
    can_reach_the_web = file_name.startswith(TRANSLATED) and not file_name.startswith(NOT_ON_THE_WEB)
    if can_reach_the_web and _COMMAND_ADVICE.search(_OPERATORS_COMMAND.sub("", ids[-1])):
        yield "it names a flag or a command: give `on_web` advice that fits a page"


def _names_in(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def _formats_in(template: str) -> set[tuple[str, str | None]]:
    """A translation may quote a value in its own way, but must show its digits as the English does."""
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name is not None}


def read() -> Catalog:
    with CATALOGUE.open("rb") as file:
        return read_po(file, abort_invalid=True)


def faults_in(catalogue: Catalog, ids: set[Id]) -> Iterator[str]:
    """Say which ids have no Chinese, which Chinese has other values than its id, and which is not used."""
    entries = {entry.id: entry for entry in catalogue if entry.id and entry.context != NAME_CONTEXT}
    for wanted in sorted(ids, key=str):
        strings = entries[wanted].string if wanted in entries else ""
        chinese = strings if isinstance(strings, str) else (strings or [""])[0]
        english = wanted if isinstance(wanted, str) else wanted[0]
        if not chinese:
            yield f"no Chinese: {english!r}"
        elif _formats_in(chinese) != _formats_in(english):
            yield f"the Chinese has other values: {english!r}"
    for unused in entries.keys() - ids:
        yield f"not used: {unused!r}"


def updated(old: Catalog, ids: set[Id]) -> Catalog:
    """Give a catalogue with the old one's names, and with exactly these ids."""
    new = Catalog(locale="zh")
    for entry in old:
        if entry.context == NAME_CONTEXT:
            new.add(entry.id, entry.string, context=NAME_CONTEXT)
    for wanted in ids:
        before = old.get(wanted)
        new.add(wanted, None if before is None else before.string)
    return new


def write(catalogue: Catalog) -> None:
    """Write it in order, and with no dates, flags or line numbers, so that it changes only where the words do."""
    for entry in catalogue:
        entry.flags.clear()
    with CATALOGUE.open("wb") as file:
        file.write(HEADER.encode())
        write_po(file, catalogue, width=0, omit_header=True, sort_output=True)


def main() -> None:
    found = in_the_code()
    catalogue = updated(read(), found.ids)
    write(catalogue)
    faults = [*found.faults, *faults_in(catalogue, found.ids)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
