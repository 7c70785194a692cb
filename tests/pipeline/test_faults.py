import pytest

from scripts.chaos.arena import QUICK, Arena
from scripts.chaos.faults import QUICK_FAULTS
from scripts.stack import Stack


@pytest.fixture(scope="module")
def arena(services, tmp_path_factory):
    with Stack(services, tmp_path_factory.mktemp("faults"), **QUICK) as stack:
        yield Arena(stack, seed=1)


@pytest.mark.parametrize("fault", QUICK_FAULTS)
@pytest.mark.slow
def test_every_row_is_that_of_an_undisturbed_run(arena, fault):
    with arena.streaming():  # compares the rows as it ends
        fault(arena)
    assert arena.in_flight > 0
