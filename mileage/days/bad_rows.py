"""Doing one piece of work for many items at once, so that a bad one is set aside and stops no other."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from mileage.db import faults

T = TypeVar("T")


def work_around_bad_items(
    items: list[T],
    work: Callable[[list[T]], None],
    may_be_one_items_fault: Callable[[Exception], bool],
    set_aside: Callable[[T, Exception], None],
) -> None:
    """Call `work` with all the items. If it fails, call it with each half, and so on until a bad item stands alone.

    That item goes to `set_aside` with its error, and the work goes on. With the items 1 to 4, of which 3 is bad, `work`
    is called with [1, 2, 3, 4], [1, 2], [3, 4], [3] and [4]. So a call that fails must leave nothing behind.

    An error for which `may_be_one_items_fault` is false is raised at once, and so is any that `set_aside` raises.
    """
    groups = [items]
    while groups:
        group = groups.pop()
        try:
            work(group)
        except Exception as error:
            if not group or not may_be_one_items_fault(error):
                raise
            if len(group) == 1:
                set_aside(group[0], error)
            else:
                middle = len(group) // 2
                groups.append(group[middle:])
                groups.append(group[:middle])


def may_come_from_the_data(error: Exception) -> bool:
    """Whether the values of one row may have caused the error, and not a passing fault or the setup."""
    if isinstance(error, DBAPIError):
        return faults.is_about_values(error)
    return not faults.is_passing(error) and not faults.is_about_the_setup(error)
