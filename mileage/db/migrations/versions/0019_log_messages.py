"""A line of the log keeps its `what` as a message too, so that it can be shown in any language."""

import sqlalchemy as sa

from mileage.db.migrations.steps import add_column

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    add_column("mileage_log", sa.Column("what_message", sa.Text))
