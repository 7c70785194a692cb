import pytest

from mileage.database import using


@pytest.fixture
def office(store):
    return using(store, "clerk")
