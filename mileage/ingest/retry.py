"""Retrying a transaction in a process that has no Celery to do it."""

import random
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from mileage.store import faults

P = ParamSpec("P")
T = TypeVar("T")

GIVE_UP_S = 60


def retrying(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    give_up, wait_s = time.monotonic() + GIVE_UP_S, 0.1
    while True:
        try:
            return call(*args, **kwargs)
        except Exception as error:
            if not faults.is_passing(error) or time.monotonic() > give_up:
                raise
        time.sleep(wait_s * random.uniform(0.5, 1))
        wait_s = min(4, wait_s * 2)
