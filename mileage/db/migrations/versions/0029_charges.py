"""The issued documents' charges, for accounting systems."""

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    pass
