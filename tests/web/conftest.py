import pytest

from tests.web.serving import serving


@pytest.fixture
def sqlite_store(opened, migrated_sqlite, tmp_path):
    """For what does not depend on the kind of database."""
    return opened(migrated_sqlite.copy_to(tmp_path / "web.db"))


@pytest.fixture
def port(sqlite_store):
    with serving(sqlite_store) as number:
        yield number
