"""Taking an erased driver out of the text around events: headers, sources, imports, runs and the log."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa
from msgspec import json

from mileage.changes import change_schema
from mileage.days import day_schema
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.events import event_schema
from mileage.events.mentions import Mentions, squeezed

ROWS_AT_ONCE = 2000

_REQUEST_FIELDS = {"name", "tenantProviderSettingKey", "externalFleetKey"}
"""Not those that say what to import and as which source, since its updates go on with them."""
_HEADER_FIELDS = _REQUEST_FIELDS | {"externalPackageId", "code", "sourceEntityId", "sourceKey", "sourceInstanceKey"}
_PLAIN_COLUMNS = (
    event_schema.sources.c.source_key,
    event_schema.sources.c.instance,
    day_schema.imports.c.input,
    change_schema.log.c.what,
    change_schema.log.c.reason,
)
_PACKAGE, _RUN = event_schema.packages.c, event_schema.runs.c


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
    mentions = Mentions(lambda term: term in terms)
    for column in _PLAIN_COLUMNS:
        for key, text in _candidates(connection, column, terms):
            _set(connection, column, key, mentions.removed(text))
    for key, header in _candidates(connection, _PACKAGE.header, terms):
        _set(connection, _PACKAGE.header, key, cleaned_header(header, mentions))
    for key, request in _candidates(connection, _RUN.request, terms):
        _set(connection, _RUN.request, key, cleaned_request(request, mentions))
    for key, notes in _candidates(connection, _RUN.notes, terms):
        cleaned = [mentions.removed(note) for note in json.decode(notes)]
        _set(connection, _RUN.notes, key, json.encode(cleaned).decode())


def _candidates(
    connection: sa.Connection, column: sa.ColumnElement[str], terms: Collection[str]
) -> Iterator[tuple[object, str]]:
    """The ids and texts of the rows that hold a term's letters, which is far quicker to tell than a mention."""
    row_id = column.table.c.id
    query = sa.select(row_id, column).order_by(row_id).limit(ROWS_AT_ONCE)
    page = query
    while rows := connection.execute(page).all():
        for key, text in rows:
            letters = squeezed(text)
            if any(term in letters for term in terms):
                yield key, text
        page = query.where(row_id > rows[-1].id)


def _set(connection: sa.Connection, column: sa.ColumnElement[str], key: object, text: str) -> None:
    connection.execute(column.table.update().filter_by(id=key).values({column: text}))
