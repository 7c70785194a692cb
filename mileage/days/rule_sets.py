"""The thresholds behind each stored day, so that a change of settings never changes history by itself."""

import hashlib
from functools import lru_cache

import sqlalchemy as sa

from mileage.core.errors import LaterRelease, MileageError
from mileage.core.rules import EstimateRules
from mileage.days import day_schema
from mileage.db.database import insert_missing, transaction

METHOD = 2
"""Raise this with any change to `mileage.distance` that alters a figure."""


def has_earlier_method(rules_id: str) -> bool:
    method = _method(rules_id)
    if method > METHOD:
        raise LaterRelease(f"a day was measured by method {method}")
    return method < METHOD


def read(connection: sa.Connection, rules_id: str) -> EstimateRules:
    stored = connection.scalar(sa.select(day_schema.rule_sets.c.thresholds).filter_by(id=rules_id))
    if stored is None:
        raise MileageError(f"the rules {rules_id} are missing from the table mileage_rules: restore the row")
    return EstimateRules.model_validate_json(stored)


class RuleSets:
    def __init__(self, engine: sa.Engine, current: EstimateRules) -> None:
        self._engine, self.current_id = engine, _row(current)[0]
        self._known = {self.current_id: current}
        self._registered = False

    def register(self) -> None:
        """Store the current thresholds, before any day names them."""
        if not self._registered:
            with transaction(self._engine) as connection:
                insert_missing(connection, day_schema.rule_sets, [_row(self._known[self.current_id])])
            self._registered = True

    def get(self, connection: sa.Connection, rules_id: str) -> EstimateRules:
        if rules_id not in self._known:
            self._known[rules_id] = read(connection, rules_id)
        return self._known[rules_id]

    def with_current_method(self, connection: sa.Connection, rules_id: str) -> str:
        """The id of the same thresholds under this release's method."""
        if not has_earlier_method(rules_id):
            return rules_id
        row = _row(self.get(connection, rules_id))
        if row[0] != self.current_id:
            insert_missing(connection, day_schema.rule_sets, [row])
        return row[0]


@lru_cache(256)
def _method(rules_id: str) -> int:
    return int(rules_id[1 : rules_id.index("-")])


def _row(rules: EstimateRules) -> tuple[str, str]:
    thresholds = rules.model_dump_json()
    return f"v{METHOD}-{hashlib.sha256(thresholds.encode()).hexdigest()[:8]}", thresholds
