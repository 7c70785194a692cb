from contextlib import contextmanager

import pytest
import sqlalchemy as sa


@pytest.fixture
def mysql_with(services):
    """Changes a global setting of the shared server for a while."""
    engine = sa.create_engine(services.mysql.url("mileage"), poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")

    @contextmanager
    def changed(name, value):
        with engine.connect() as connection:
            before = connection.exec_driver_sql(f"SELECT @@GLOBAL.{name}").scalar()
            try:
                connection.exec_driver_sql(f"SET GLOBAL {name} = %s", (value,))
                yield
            finally:
                connection.exec_driver_sql(f"SET GLOBAL {name} = %s", (before,))

    return changed
