"""Retrying a transaction in a process that has no Celery to do it."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

from mileage.db import faults

P = ParamSpec("P")
T = TypeVar("T")

GIVE_UP_S = 60


def retrying(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    passing, wait = retry_if_exception(faults.is_passing), wait_random_exponential(0.1, max=4)
    return Retrying(retry=passing, wait=wait, stop=stop_after_delay(GIVE_UP_S), reraise=True)(call, *args, **kwargs)
