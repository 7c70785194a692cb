"""Which documents have been mailed, and what customers have answered."""

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    pass
