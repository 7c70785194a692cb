"""A value at a time: plates, bindings, labels and prices each hold from an instant until the next one replaces them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Generic, NamedTuple, Protocol, TypeVar


class Entry(Protocol):
    """Any record that says from which instant it holds."""

    @property
    def from_ms(self) -> int: ...


T = TypeVar("T", bound=Entry)
V = TypeVar("V")

_from_ms: Callable[[Entry], int] = attrgetter("from_ms")


class Dated(NamedTuple, Generic[V]):
    """An entry for a value that does not carry an instant of its own."""

    from_ms: int
    value: V


class Period(NamedTuple, Generic[T]):
    """An entry, with the time in which it holds. `until_ms` itself belongs to the next period."""

    from_ms: int
    until_ms: int
    entry: T


class History(list[T]):
    """The entries of one thing, in order of time. Each holds from its `from_ms` until that of the next.

    With the plate A from 100 and the plate B from 300, nothing holds at 99, A holds from 100 to 299, and B holds from
    300 on. Read it like any list, but do not change it in place: `History([*old, entry])` makes a longer one.
    """

    def __init__(self, entries: Iterable[T] = ()) -> None:
        """The entries may come in any order of time. Of several from the same instant, the last one given is kept."""
        by_instant = {entry.from_ms: entry for entry in entries}
        super().__init__(sorted(by_instant.values(), key=_from_ms))

    def at(self, time_ms: int) -> T | None:
        """The entry that holds at the instant, or None before the first."""
        return entry_at(self, time_ms)

    def at_or_first(self, time_ms: int) -> T:
        """Like `at`, but the first entry also holds for all earlier time. The history must not be empty."""
        entry = self.at(time_ms)
        return self[0] if entry is None else entry

    def changes_within(self, from_ms: int, until_ms: int) -> list[T]:
        """The entries that begin after `from_ms` and before `until_ms`."""
        return [entry for entry in self if from_ms < entry.from_ms < until_ms]

    def periods(self, end_ms: int) -> Iterator[Period[T]]:
        """Each entry with the time in which it holds. The last period is given `end_ms` as its end."""
        for index, entry in enumerate(self):
            is_last = index == len(self) - 1
            until_ms = end_ms if is_last else self[index + 1].from_ms
            yield Period(entry.from_ms, until_ms, entry)


def entry_at(entries: Sequence[T], time_ms: int) -> T | None:
    """`History.at`, for entries that are in order of time already."""
    begun = bisect_right(entries, time_ms, key=_from_ms)
    return entries[begun - 1] if begun else None


def histories_by_key(keyed_entries: Iterable[tuple[str, T]]) -> dict[str, History[T]]:
    """Sort entries into one history for each key. The keys stay in the order in which they first came."""
    by_key = defaultdict[str, list[T]](list)
    for key, entry in keyed_entries:
        by_key[key].append(entry)
    return {key: History(entries) for key, entries in by_key.items()}
