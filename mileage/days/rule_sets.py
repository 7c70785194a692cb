"""The thresholds behind each stored day, so that a change of settings never changes history by itself.

A day's `rules_id`, such as `v3-1a2b3c4d5e6f`, names the method that measured it, and then a digest of its thresholds
and of the odometer factors that bear on it.
"""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.errors import LaterRelease, MileageError
from mileage.core.messages import Message
from mileage.core.rules import EstimateRules, Factors
from mileage.days import day_schema
from mileage.db.database import insert_missing, transaction

METHOD = 3
"""Raise this with any change to `mileage.distance` that alters a figure."""
DIGEST_DIGITS = 12
"""Each odometer factor makes rules of its own. Among 10,000, two share a digest once in five million databases."""


def has_earlier_method(rules_id: str) -> bool:
    """Whether an earlier release's method measured the day. Raises `LaterRelease` if a later one's did."""
    method = _method(rules_id)
    if method > METHOD:
        raise LaterRelease(Message("a day was measured by method {method}", method=method))
    return method < METHOD


def read(connection: sa.Connection, rules_id: str) -> EstimateRules:
    stored = connection.scalar(sa.select(day_schema.rule_sets.c.thresholds).filter_by(id=rules_id))
    if stored is None:
        raise MileageError(
            Message("the rules {rules_id} are missing from the table mileage_rules: restore the row", rules_id=rules_id)
        )
    return EstimateRules.model_validate_json(stored)


class RuleSets:
    """The thresholds of today's settings, and a cache of those that stored days name."""

    def __init__(self, engine: sa.Engine, current: EstimateRules) -> None:
        self._engine = engine
        self.current_id = _row(current).id
        self._known = {self.current_id: current}
        self._is_registered = False

    def register(self) -> None:
        """Store the current thresholds, before any day names them. Only the first call does anything."""
        if not self._is_registered:
            with transaction(self._engine) as connection:
                insert_missing(connection, day_schema.rule_sets, [_row(self._known[self.current_id])])
            self._is_registered = True

    def get(self, connection: sa.Connection, rules_id: str) -> EstimateRules:
        if rules_id not in self._known:
            self._known[rules_id] = read(connection, rules_id)
        return self._known[rules_id]

    def have_same_thresholds(self, connection: sa.Connection, rules_id: str, other_id: str) -> bool:
        """Whether the two differ in nothing but their method and their odometer factors."""
        return with_factors(self.get(connection, rules_id), ()) == with_factors(self.get(connection, other_id), ())

    def with_current_method(self, connection: sa.Connection, rules_id: str) -> str:
        """Return the id of the same thresholds under this release's method, and store them under it if need be."""
        if not has_earlier_method(rules_id):
            return rules_id
        return self._store(connection, self.get(connection, rules_id))

    def calibrated(self, connection: sa.Connection, rules_id: str, factors: Factors) -> str:
        """Like `with_current_method`, and with these odometer factors in place of any that the rules have."""
        rules = self.get(connection, rules_id)
        if rules.odometer_factors == factors:
            return self.with_current_method(connection, rules_id)
        return self._store(connection, with_factors(rules, factors))

    def _store(self, connection: sa.Connection, rules: EstimateRules) -> str:
        """Return the rules' id. It looks for their row each time, since an insert may have been rolled back."""
        row = _row(rules)
        if row.id == self.current_id:
            return row.id
        # Inserting a row that exists would lock it, and hold up every other vehicle with the same factor.
        if connection.scalar(sa.select(day_schema.rule_sets.c.id).filter_by(id=row.id)) is None:
            insert_missing(connection, day_schema.rule_sets, [row])
        return row.id


def with_factors(rules: EstimateRules, factors: Factors) -> EstimateRules:
    """The same thresholds, with these odometer factors."""
    return rules.model_copy(update={"odometer_factors": factors})


@lru_cache(256)
def _method(rules_id: str) -> int:
    version, _ = rules_id.split("-", 1)
    return int(version[1:])


class _Row(NamedTuple):
    id: str
    thresholds: str


def _row(rules: EstimateRules) -> _Row:
    thresholds = rules.model_dump_json()
    digest = hashlib.sha256(thresholds.encode()).hexdigest()[:DIGEST_DIGITS]
    return _Row(f"v{METHOD}-{digest}", thresholds)
