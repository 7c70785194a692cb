"""Retrying a transaction in a process that has no Celery to do it."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

from mileage.db import faults

P = ParamSpec("P")
T = TypeVar("T")

GIVE_UP_S = 60


def retrying(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Make the call, and make it again after each passing fault, for up to a minute. It must be harmless to repeat."""
    attempts = Retrying(
        retry=retry_if_exception(faults.is_passing),
        wait=wait_random_exponential(0.1, max=4),
        stop=stop_after_delay(GIVE_UP_S),
        reraise=True,
    )
    return attempts(call, *args, **kwargs)
