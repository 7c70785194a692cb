"""The stream that holds the gateway's records until the relay has moved them on. Each message holds many."""

import asyncio
import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress

from msgspec import DecodeError

from mileage.core.errors import MileageError
from mileage.core.extras import needing
from mileage.core.messages import Message, verbatim
from mileage.core.settings import Settings
from mileage.db import blobs
from workers.jetstream.logins import Login, servers_by_login
from workers.kafka.clients import Record

with needing("nats", verbatim("NATS_URL")):
    from nats.aio.client import Client as Client
    from nats.errors import Error
    from nats.js.api import DiscardPolicy, RetentionPolicy, StreamConfig, StreamState
    from nats.js.errors import NotFoundError

    from workers.jetstream import safety

TIMEOUT_S = 2
MESSAGE_BYTES = 400_000
"""With one more record of the largest size, that is under a stock server's 1 MB."""
FAULTS = (Error, OSError, TimeoutError)

_OURS = b"mileage"
CODEC = blobs.Codec[list[Record]](list[Record], blobs.Format(Message("a message in NATS"), 1))

logging.getLogger("nats").setLevel(logging.CRITICAL)  # each fault is raised, and told once


class Unsafe(MileageError):
    """Somebody has made or changed the stream so that it could drop frames."""


def name(settings: Settings) -> str:
    return re.sub(r"\W", "_", f"{settings.kafka_topic_prefix}_ingress", flags=re.ASCII).upper()


def subject(settings: Settings) -> str:
    return f"{settings.kafka_topic_prefix}.ingress.v1"


def packed(records: list[Record]) -> Iterator[bytes]:
    """Pack the records into messages, in order. A message ends with the record that takes it past MESSAGE_BYTES."""
    start = 0
    size = 0
    for end, (topic, key, value) in enumerate(records, 1):
        size += len(topic) + len(key) + len(value) + 16
        if size > MESSAGE_BYTES or end == len(records):
            yield _OURS + CODEC.pack(records[start:end])
            start = end
            size = 0


def unpacked(message: bytes) -> list[Record]:
    """Return a message's records. Raises DecodeError for a message that no gateway wrote."""
    if not message.startswith(_OURS):
        raise DecodeError
    return CODEC.unpack(message.removeprefix(_OURS))


async def connect(settings: Settings, creating: bool = True) -> Client:
    """Connect with the first login that works. With `creating`, also create the stream if it is missing.

    The client never reconnects, since it would then send what it had buffered out of turn. Make a new one.
    """
    assert settings.nats_url
    *earlier, last = servers_by_login(settings.nats_url.get_secret_value()).items()
    for login, servers in earlier:
        with suppress(MileageError):
            return await _connect_as(settings, login, servers, creating)
    login, servers = last
    return await _connect_as(settings, login, servers, creating)


async def checked_state(client: Client, settings: Settings) -> StreamState:
    """Raises Unsafe if the stream, as it is configured now, could drop a frame that it has acknowledged."""
    info = await client.jsm(timeout=TIMEOUT_S).stream_info(name(settings))
    if hazard := safety.hazard(info.config, subject(settings)):
        raise Unsafe(hazard)
    return info.state


async def close(client: Client) -> None:
    """Close a connection, giving up after TIMEOUT_S so that a frozen server cannot hold us up."""
    await asyncio.gather(asyncio.wait_for(client.close(), TIMEOUT_S), return_exceptions=True)


def away(error: BaseException) -> Message:
    cause = str(error).removeprefix("nats: ") or "no answer"
    return Message("NATS cannot be used ({cause}): start it with JetStream, or check NATS_URL", cause=cause)


def check(settings: Settings) -> str:
    """Return the line of `doctor` about the stream. It creates nothing."""

    async def ask() -> str:
        client = await connect(settings, creating=False)
        try:
            state = await checked_state(client, settings)
            return f"the stream {name(settings)} holds {state.bytes:,} bytes for the relay"
        except NotFoundError:
            return f"the stream {name(settings)} will be made when the gateway starts"
        except FAULTS as error:
            raise MileageError(away(error)) from None
        finally:
            await close(client)

    return asyncio.run(ask())


async def _connect_as(settings: Settings, login: Login, servers: list[str], creating: bool) -> Client:
    client = Client()
    errors = list[Exception]()

    async def note(error: Exception) -> None:
        errors[:] = [error]

    try:
        async with asyncio.timeout(3 * TIMEOUT_S):
            await client.connect(
                servers,
                user=login.user,
                password=login.password,
                token=login.token,
                allow_reconnect=False,
                connect_timeout=TIMEOUT_S,
                error_cb=note,
                tls=ssl.create_default_context(cafile=settings.nats_ca_file) if settings.nats_ca_file else None,
            )
            if creating:
                await _create(client, settings)
            else:
                await client.jsm(timeout=TIMEOUT_S).account_info()
    except (*FAULTS, ValueError) as error:
        await close(client)
        cause = errors[0] if errors else error
        if isinstance(cause, ConnectionResetError | BrokenPipeError):  # the server's own reason is then lost
            raise MileageError(
                Message("NATS hung up, as it does on a wrong login or as it stops: check NATS_URL")
            ) from None
        raise MileageError(away(cause)) from None
    return client


async def _create(client: Client, settings: Settings) -> None:
    """Create the stream. One that exists stays as it is, with any replicas or size that its operator gave it."""
    streams = client.jsm(timeout=TIMEOUT_S)
    try:
        await streams.stream_info(name(settings))
    except NotFoundError:
        limits = {
            "retention": RetentionPolicy.WORK_QUEUE,
            "discard": DiscardPolicy.NEW,
            "max_bytes": settings.nats_max_bytes,
        }
        await streams.add_stream(StreamConfig(name(settings), subjects=[subject(settings)]), **limits)
