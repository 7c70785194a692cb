"""JT/T 808 over UDP. Each sender's address is a connection, which ends as a TCP one would."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, NamedTuple, cast

MAX_WAITING_BYTES = 16_384
"""For each sender. What is dropped is not acknowledged, so the terminal sends it again."""


class Peer:
    """The part of a stream's reader and writer that a conversation uses."""

    def __init__(self, transport: asyncio.DatagramTransport, address: Any) -> None:
        self._transport = transport
        self._address = address
        self._inbox = deque[bytes]()
        self._has_data = asyncio.Event()
        self._bytes = 0

    def receive(self, data: bytes) -> None:
        if data and self._bytes < MAX_WAITING_BYTES:
            self._inbox.append(data)
            self._bytes += len(data)
            self._has_data.set()

    async def read(self, _: int) -> bytes:
        await self._has_data.wait()
        self._has_data.clear()
        data = b"".join(self._inbox)
        self._inbox = deque()
        self._bytes = 0
        return data

    def writelines(self, frames: Iterable[bytes]) -> None:
        for frame in frames:
            self._transport.sendto(frame, self._address)

    async def drain(self) -> None:
        pass


class _Conversation(NamedTuple):
    peer: Peer
    task: asyncio.Task[None]
    """Kept here, since the event loop holds a task only weakly."""


class Listener(asyncio.DatagramProtocol):
    def __init__(self, converse: Callable[[Peer], Coroutine[Any, Any, None]], most_peers: int) -> None:
        self.peers = dict[Any, _Conversation]()
        self._converse = converse
        self._most_peers = most_peers

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, address: Any) -> None:
        if address not in self.peers and len(self.peers) < self._most_peers:
            peer = Peer(self._transport, address)
            task = asyncio.create_task(self._converse(peer))
            task.add_done_callback(lambda _: self.peers.pop(address))
            self.peers[address] = _Conversation(peer, task)
        if address in self.peers:
            self.peers[address].peer.receive(data)
