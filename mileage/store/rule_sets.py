"""The thresholds behind each stored day, so that a change of settings never changes history by itself."""

import hashlib

import sqlalchemy as sa

from mileage.errors import MileageError
from mileage.rules import EstimateRules
from mileage.store import schema
from mileage.store.database import insert_missing, transaction

METHOD = "v1"
"""Raise this with any change to `mileage.distance` that alters a figure."""


class RuleSets:
    def __init__(self, engine: sa.Engine, current: EstimateRules) -> None:
        self._engine = engine
        self._thresholds = current.model_dump_json()
        self.current_id = f"{METHOD}-{hashlib.sha256(self._thresholds.encode()).hexdigest()[:8]}"
        self._known = {self.current_id: current}
        self._registered = False

    def register(self) -> None:
        """Store the current thresholds, before any day names them."""
        if not self._registered:
            with transaction(self._engine) as connection:
                insert_missing(connection, schema.rule_sets, [(self.current_id, self._thresholds)])
            self._registered = True

    def get(self, connection: sa.Connection, rules_id: str) -> EstimateRules:
        if rules_id not in self._known:
            stored = connection.scalar(sa.select(schema.rule_sets.c.thresholds).filter_by(id=rules_id))
            if stored is None:
                raise MileageError(f"the rules {rules_id} are missing from the table mileage_rules: restore the row")
            self._known[rules_id] = EstimateRules.model_validate_json(stored)
        return self._known[rules_id]
