"""A database in which an earlier release erased a driver, and left the package's header as it was."""

from importlib import import_module

from alembic.migration import MigrationContext
from alembic.operations import Operations

from tests.events.making import event, package
from tests.events.test_erasure import headers


def test_the_upgrade_drops_the_ids_of_packages_with_erased_events_and_of_no_others(store, office):
    erased = event("02T07:00", card=None) | {"externalSourceEventId": "erased:" + "0" * 32}
    office.events.add_package(package(erased, externalPackageId="Erika Musterfrau"))
    office.events.add_package(package(erased, externalPackageId="Erika Musterfrau, again"))
    office.events.add_package(package(event("02T08:00"), externalPackageId="Max Bleibt"))
    with store.engine.begin() as connection, Operations.context(MigrationContext.configure(connection)):
        import_module("mileage.db.migrations.versions.0018_erased_package_ids").upgrade()
    assert [each["externalPackageId"] for each in headers(store)] == [None, None, "Max Bleibt"]
