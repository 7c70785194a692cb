"""Taking an erased driver out of the text around events: headers, sources, imports, runs, notes, jobs and the log."""

import re
from collections.abc import Collection, Iterator

import sqlalchemy as sa
from msgspec import json

from mileage.billing import billing_schema, sending_schema
from mileage.changes import change_schema
from mileage.days import day_schema
from mileage.db import labels, schema
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.db.labels import LabelKind
from mileage.events import event_schema, stop_names
from mileage.events.mentions import Mentions, squeezed, terms_of, terms_of_id

ROWS_AT_ONCE = 2000

_REQUEST_FIELDS = {"name", "tenantProviderSettingKey", "externalFleetKey"}
"""Not those that say what to import and as which source, since its updates go on with them."""
_HEADER_FIELDS = _REQUEST_FIELDS | {"externalPackageId", "code", "sourceEntityId", "sourceKey", "sourceInstanceKey"}
_PLAIN_COLUMNS = (
    event_schema.sources.c.source_key,
    event_schema.sources.c.instance,
    day_schema.imports.c.input,
    change_schema.log.c.reason,
    billing_schema.acceptances.c.reason,
    billing_schema.waivers.c.reason,
    billing_schema.credits.c.reason,
    sending_schema.answers.c.text,
)
_PACKAGE, _RUN = event_schema.packages.c, event_schema.runs.c
_LABEL, _LINE = schema.labels.c, change_schema.log.c
_ACTIONS_WITH_FREE_TEXT = ("import", "replace", "mark")
_UNDONE = re.compile(r"(?P<action>\w+) \d+: (?P<what>.*)", re.DOTALL)
_FROM_A_FILE = re.compile(r"[\d,]+ (row|reading|zone|change)s? from ")


def others_terms(connection: sa.Connection) -> set[str]:
    """Of the drivers, organisations and customers that are known."""
    terms = set[str]()
    for kind in (LabelKind.DRIVER, LabelKind.ORGANISATION):
        for label in labels.read(connection, kind):
            terms |= terms_of_id(label.vehicle_key) | terms_of(label.value)
    customer = billing_schema.customers.c
    for key, printed_name in connection.execute(sa.select(customer.customer, customer.name).where(customer.entry > 0)):
        terms |= terms_of(key) | terms_of(printed_name or "")
    return terms


def cleaned_header(header: str, mentions: Mentions) -> str:
    """A package's, as JSON."""
    return json.encode(mentions.removed_from_fields(json.decode(header), _HEADER_FIELDS)).decode()


def cleaned_request(request: str, mentions: Mentions) -> str:
    """A tachograph import's, as JSON."""
    return json.encode(mentions.removed_from_fields(json.decode(request), _REQUEST_FIELDS)).decode()


def without_package_id(header: str) -> str:
    """For a package with an erased driver's events. Its id is often a card file's name, in a spelling of its own."""
    return json.encode(json.decode(header) | {"externalPackageId": None}).decode()


def drop_package_ids(connection: sa.Connection, packages: Collection[int]) -> None:
    for some in batched(sorted(packages), KEYS_PER_QUERY):
        headers = connection.execute(sa.select(_PACKAGE.id, _PACKAGE.header).where(_PACKAGE.id.in_(some))).all()
        for number, header in headers:
            _set(connection, _PACKAGE.header, number, without_package_id(header))


def remove_mentions(connection: sa.Connection, terms: Collection[str]) -> None:
    """From everything that is stored, including packages that were undone or have none of the driver's events."""
    mentions = Mentions(lambda term: term in terms, lambda: others_terms(connection))
    spellings = set(map(squeezed, terms))
    for column in _PLAIN_COLUMNS:
        for key, text in _candidates(connection, column, spellings):
            _set(connection, column, key, mentions.removed(text))
    for key, what in _candidates(connection, _LINE.what, spellings):
        action = connection.execute(sa.select(_LINE.action).filter_by(id=key)).scalar_one()
        if _may_name_a_driver(action, what):
            _reword_line(connection, key, what, mentions.removed(what))
    for key, note in _candidates(connection, _LABEL.note, spellings, _LABEL.kind == LabelKind.PURPOSE.value):
        _set(connection, _LABEL.note, key, mentions.removed(note))
    for key, header in _candidates(connection, _PACKAGE.header, spellings):
        _set(connection, _PACKAGE.header, key, cleaned_header(header, mentions))
    for key, request in _candidates(connection, _RUN.request, spellings):
        _set(connection, _RUN.request, key, cleaned_request(request, mentions))
    for key, notes in _candidates(connection, _RUN.notes, spellings):
        cleaned = [mentions.removed(note) for note in json.decode(notes)]
        _set(connection, _RUN.notes, key, json.encode(cleaned).decode())
    stop_names.clean(connection, lambda name: mentions.removed(name) if _has_letters(name, spellings) else name)


def _may_name_a_driver(action: str, what: str) -> bool:
    """Whether a line of the log quotes a note, or the name of a file or a source. An undo quotes what it undoes."""
    if action == "undo" and (undone := _UNDONE.fullmatch(what)):
        return _may_name_a_driver(undone["action"], undone["what"])
    return action in _ACTIONS_WITH_FREE_TEXT or bool(_FROM_A_FILE.match(what))


def _reword_line(connection: sa.Connection, key: object, old_what: str, new_what: str) -> None:
    """A line's message holds the same names as its English, so a line that changes keeps only its English."""
    if new_what != old_what:
        connection.execute(change_schema.log.update().filter_by(id=key).values(what=new_what, what_message=None))


def _has_letters(text: str, spellings: Collection[str]) -> bool:
    letters = squeezed(text)
    return any(each in letters for each in spellings)


def _candidates(
    connection: sa.Connection,
    column: sa.ColumnElement[str],
    spellings: Collection[str],
    *conditions: sa.ColumnElement[bool],
) -> Iterator[tuple[object, str]]:
    """The ids and texts of the rows that hold a term's letters, which is far quicker to tell than a mention."""
    row_id = column.table.c.id
    query = sa.select(row_id, column).where(*conditions).order_by(row_id).limit(ROWS_AT_ONCE)
    page = query
    while rows := connection.execute(page).all():
        for key, text in rows:
            if _has_letters(text, spellings):
                yield key, text
        page = query.where(row_id > rows[-1].id)


def _set(connection: sa.Connection, column: sa.ColumnElement[str], key: object, text: str) -> None:
    connection.execute(column.table.update().filter_by(id=key).values({column: text}))
