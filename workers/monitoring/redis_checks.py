"""Whether a Redis can be reached, and whether it takes writes."""

from contextlib import closing
from typing import Any

import redis

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.db import faults

PROBE_KEY = "vehicle:mileage:probe"
BATCH_BYTES = 1 << 20
"""A full Redis hovers just under its limit, where a probe fits and a batch does not."""


def check(url: str, setting: str, writes: bool) -> str:
    """Return where the Redis is, or raise MileageError with advice. `setting` names where its URL came from."""
    try:
        client = redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5)
    except ValueError:
        raise MileageError(
            Message("{setting} does not give a Redis address such as redis://:password@host:6379/1", setting=setting)
        ) from None
    options = client.connection_pool.connection_kwargs
    name = f"Redis at {options.get('host')}:{options.get('port')}"
    number = options.get("db", 0)
    try:
        with closing(client):
            client.ping()
            if writes:
                _check_writable(client, name)
    except redis.AuthenticationError:
        raise MileageError(
            Message("{name} refuses the login: check REDIS_PASSWORD and REDIS_USERNAME", name=name)
        ) from None
    except redis.RedisError as error:
        if "DB index" in str(error):
            message = Message(
                "{name} has no database {number}, since stock Redis has only 0 to 15: start it with "
                "`--databases 64`, or set {setting} to use 14 or lower",
                name=name,
                number=number,
                setting=setting,
            )
            raise MileageError(message) from None
        message = Message(
            "{name} cannot be reached ({error}): start it, or check REDIS_HOST and REDIS_PORT",
            name=name,
            error=faults.describe(error),
        )
        raise MileageError(message) from None
    return f"{name}, database {number}"


def _check_writable(client: redis.Redis, name: str) -> None:
    full = Message(
        "{name} is full (maxmemory): raise it with `CONFIG SET maxmemory`, or delete what else it holds", name=name
    )
    try:
        client.set(PROBE_KEY, "", px=1)
        memory: Any = client.info("memory")
    except redis.OutOfMemoryError:
        raise MileageError(full) from None
    except redis.ReadOnlyError:
        raise MileageError(Message("{name} is a read-only replica: use the primary", name=name)) from None
    except redis.ResponseError as error:
        if isinstance(error, redis.exceptions.NoPermissionError) or "unknown command" in str(error):
            return  # a restricted login may have the keys that it needs, and neither the probe nor INFO
        raise MileageError(
            Message("{name} refuses writes ({error}): see its log", name=name, error=faults.describe(error))
        ) from None
    limit = memory.get("maxmemory")
    evicts = memory.get("maxmemory_policy") != "noeviction"
    if not limit or evicts:
        return
    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
    if used > limit - BATCH_BYTES:
        raise MileageError(full)
