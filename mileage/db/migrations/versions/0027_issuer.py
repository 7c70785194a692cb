"""Who the documents are from."""

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    pass
