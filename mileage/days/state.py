"""Per-key locks and a cache of each day's state, in Redis or in this process.

Neither is needed for correctness: row locks and tokens are. So Redis can be wiped at any moment.
"""

import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Protocol

import msgspec
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

from mileage.core.errors import Busy
from mileage.core.identity import JT808, folded
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days.day import FORMAT, Day, DayKey, date_text
from mileage.db.database import batched

if TYPE_CHECKING:
    import redis

LOCK_PREFIX = "vehicle:mileage:lock:"
LOCK_WAIT_S = 2
MEMORY_DAYS = 50_000
DAYS_PER_SAVE = 100
"""A request of megabytes would cost both sides more in fresh memory than it saves in round trips."""

# These scripts read a thousand keys at a time, since Lua can unpack only so many arguments.
_LOCK_ALL = """
for first = 1, #KEYS, 1000 do
  for i, owner in ipairs(redis.call('MGET', unpack(KEYS, first, math.min(first + 999, #KEYS)))) do
    if owner then return KEYS[first + i - 1] end
  end
end
for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
return false
"""
_UNLOCK_OURS = """
for first = 1, #KEYS, 1000 do
  local ours = {}
  for i, owner in ipairs(redis.call('MGET', unpack(KEYS, first, math.min(first + 999, #KEYS)))) do
    if owner == ARGV[1] then ours[#ours + 1] = KEYS[first + i - 1] end
  end
  if #ours > 0 then redis.call('DEL', unpack(ours)) end
end
"""
_SAVE = "for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i + 1], 'EX', ARGV[1]) end"


class _Cached(msgspec.Struct, gc=False):
    format: int
    day: Day


_decode = msgspec.json.Decoder(_Cached).decode


class State(Protocol):
    def locked(self, vehicles: Iterable[str]) -> AbstractContextManager[object]:
        """Hold all of these vehicles, or none and raise `Busy`."""

    def load(self, keys: list[DayKey]) -> Iterable[Day | None]:
        """Return a private copy of each day in turn, or None for one that is not cached. A copy may be stale."""

    def save(self, days: dict[DayKey, Day]) -> None:
        """Cache these days, once they are committed. Any of them may be forgotten at any time."""


class MemoryState:
    """The state of a process that has no Redis. One lock stands for all vehicles."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._days: dict[DayKey, bytes] = {}

    def locked(self, vehicles: Iterable[str]) -> AbstractContextManager[object]:
        return self._lock

    def load(self, keys: list[DayKey]) -> Iterable[Day | None]:
        return [_from_json(self._days.get(key)) for key in keys]

    def save(self, days: dict[DayKey, Day]) -> None:
        if len(self._days) > MEMORY_DAYS:
            self._days.clear()
        self._days.update((key, _to_json(day)) for key, day in days.items())


class RedisState:
    """The state that all workers share. Its keys have the names that the settings give."""

    def __init__(self, settings: Settings) -> None:
        from redis import RedisError

        self._error = RedisError
        self._redis = connect_redis(settings, settings.redis_database)
        self._prefix = settings.jt808_mileage_redis_key_prefix
        self._ttl_s = int(settings.jt808_mileage_redis_ttl.total_seconds())
        # A dead worker's locks must be gone by the time the bridge sends its batch again.
        deadline_ms = settings.mileage_task_deadline.total_seconds() * 1000
        self._lock_ms = int(deadline_ms * 3 / 4)

    @contextmanager
    def locked(self, vehicles: Iterable[str]) -> Iterator[None]:
        keys = list({LOCK_PREFIX + folded(vehicle) for vehicle in vehicles})
        owner = secrets.token_hex(8)
        self._lock(keys, owner)
        try:
            yield
        finally:
            with suppress(self._error):  # they expire
                self._redis.eval(_UNLOCK_OURS, len(keys), *keys, owner)

    def load(self, keys: list[DayKey]) -> Iterable[Day | None]:
        if not keys:
            return []
        texts = self._redis.mget([self._name(key) for key in keys])
        return map(_from_json, texts)

    def save(self, days: dict[DayKey, Day]) -> None:
        with suppress(self._error):  # the transaction is committed, and a stale copy fails the token check
            for keys in batched(list(days), DAYS_PER_SAVE):
                texts = [_to_json(days[key]) for key in keys]
                self._redis.eval(_SAVE, len(keys), *map(self._name, keys), self._ttl_s, *texts)

    @retry(
        retry=retry_if_exception_type(Busy),
        wait=wait_random(0.005, 0.05),
        stop=stop_after_delay(LOCK_WAIT_S),
        reraise=True,
    )
    def _lock(self, keys: list[str], owner: str) -> None:
        if taken := self._redis.eval(_LOCK_ALL, len(keys), *keys, owner, self._lock_ms):
            raise Busy(Message("another process holds {lock}", lock=taken.decode()))

    def _name(self, key: DayKey) -> str:
        prefix = self._prefix if key.source == JT808 else f"vehicle:mileage:{key.source}:daily"
        return f"{prefix}:{date_text(key.date)}:{key.vehicle}"


def open_state(settings: Settings) -> State:
    return RedisState(settings) if settings.keeps_state_in_redis() else MemoryState()


def connect_redis(settings: Settings, database: int) -> "redis.Redis":
    import redis  # slow to import, and a process may have no Redis

    return redis.Redis.from_url(settings.redis_url(database), socket_timeout=5, socket_connect_timeout=5)


def _to_json(day: Day) -> bytes:
    return msgspec.json.encode(_Cached(FORMAT, day))


def _from_json(text: bytes | str | None) -> Day | None:
    """Return the cached day. Anything unreadable, such as another service's state under the same key, is a miss.

    So is an earlier format, since the figure of such a day is only in its row.
    """
    if not text:
        return None
    try:
        cached = _decode(text)
    except msgspec.DecodeError:
        return None
    return cached.day if cached.format == FORMAT else None
