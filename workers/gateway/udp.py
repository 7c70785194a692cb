"""JT/T 808 over UDP. Each sender's address is a connection, which ends as a TCP one would."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, cast

MAX_WAITING_BYTES = 16_384
"""For each sender. What is dropped is not acknowledged, so the terminal sends it again."""


class Peer:
    """The part of a stream's reader and writer that a conversation uses."""

    def __init__(self, transport: asyncio.DatagramTransport, address: Any) -> None:
        self._transport, self._address, self._inbox, self._has_data = (
            transport,
            address,
            deque[bytes](),
            asyncio.Event(),
        )
        self._bytes = 0

    def receive(self, data: bytes) -> None:
        if data and self._bytes < MAX_WAITING_BYTES:
            self._inbox.append(data)
            self._bytes += len(data)
            self._has_data.set()

    async def read(self, _: int) -> bytes:
        await self._has_data.wait()
        self._has_data.clear()
        data, self._inbox, self._bytes = b"".join(self._inbox), deque(), 0
        return data

    def writelines(self, frames: Iterable[bytes]) -> None:
        for frame in frames:
            self._transport.sendto(frame, self._address)

    async def drain(self) -> None:
        pass


class Listener(asyncio.DatagramProtocol):
    def __init__(self, converse: Callable[[Peer], Coroutine[Any, Any, None]], most_peers: int) -> None:
        self.peers = dict[Any, tuple[Peer, asyncio.Task[None]]]()
        self._converse, self._most_peers = converse, most_peers

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, address: Any) -> None:
        if address not in self.peers and len(self.peers) < self._most_peers:
            task = asyncio.create_task(self._converse(peer := Peer(self._transport, address)))
            task.add_done_callback(lambda _: self.peers.pop(address))
            self.peers[address] = peer, task
        if address in self.peers:
            self.peers[address][0].receive(data)
