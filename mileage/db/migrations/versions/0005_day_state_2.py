"""Day state 2. No table changes: the revision alone keeps earlier releases from starting on these days."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
