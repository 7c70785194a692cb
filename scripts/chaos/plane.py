"""Terminals streaming through NATS, the relay and every sink, and the faults that strike them."""

import asyncio
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

from mileage.core.errors import MileageError
from mileage.core.point import make_point
from mileage.history.server import HistoryServer
from mileage.simulation.terminals import Jt808Terminal, connect_all
from scripts.other_servers import OpenSearch, QuestDB
from scripts.servers import Server, free_port
from scripts.stack import Stack, wait_for
from workers.sinks.search import SearchServer

TERMINALS, POINTS_PER_TICK, TICK_S = 8, 3, 0.05
START_MS = 1_780_329_600_000  # a midnight in Shanghai
STEP_DEGREES, STEP_KMH = 0.0001, 40.03
"""Due north, each second."""
SINKS = ("relay", "history", "enrich", "index")


class Plane:
    def __init__(self, stack: Stack, questdb: QuestDB, opensearch: OpenSearch, seed: int) -> None:
        """The stack's settings must name the three servers."""
        self.stack, self.questdb, self.opensearch, self.random = stack, questdb, opensearch, random.Random(seed)
        self._history, self._search = HistoryServer(stack.settings), SearchServer(stack.settings)
        self._terminals = [Jt808Terminal(f"139{seed:04}{number:04}") for number in range(TERMINALS)]
        self._senders, self._seconds, port = f"139{seed:04}%", count(), free_port()
        self.gateway = stack.start("gateway", "--jt808-port", str(port), "--gb32960-port", "0")
        self.sinks = {name: stack.start(name) for name in SINKS}
        for process in (stack.start("bridge"), stack.start("worker", "-c", "1"), self.gateway, *self.sinks.values()):
            process.ready()
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(connect_all(self._terminals, "127.0.0.1", port))

    @property
    def acknowledged(self) -> int:
        return sum(terminal.acknowledged for terminal in self._terminals)

    @contextmanager
    def streaming(self) -> Iterator[None]:
        """Afterwards, each acknowledged point must be everywhere exactly once, and in its order."""
        stopping = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            playing = pool.submit(self._loop.run_until_complete, self._play(stopping))
            try:
                self.flow()
                yield
                self.flow()
            finally:
                stopping.set()
            playing.result(120)
        points = self.acknowledged
        wanted = {
            "jt808": (points, 0),
            "frames": points,
            "locations": points,
            "documents": (points, points - TERMINALS),
        }
        with suppress(TimeoutError):
            wait_for("every point", lambda: self._counts() == wanted, 120, 0.5)
        assert self._counts() == wanted, f"{self._counts()} is not {wanted}"

    def flow(self) -> None:
        """Return once terminals have had some more points acknowledged."""
        wanted = self.acknowledged + TERMINALS * POINTS_PER_TICK * self.random.randint(3, 12)
        wait_for("terminals to be acknowledged", lambda: self.acknowledged >= wanted)

    def restart(self, name: str) -> None:
        self.sinks[name].kill()
        self.flow()
        self.sinks[name] = self.stack.start(name)

    def close(self) -> None:
        for terminal in self._terminals:
            terminal.writer.close()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    async def _play(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            seconds = [next(self._seconds) for _ in range(POINTS_PER_TICK)]
            points = [make_point(START_MS + 1000 * each, 30 + each * STEP_DEGREES, 120, STEP_KMH) for each in seconds]
            await asyncio.gather(asyncio.sleep(TICK_S), *(terminal.report(points) for terminal in self._terminals))

    def _counts(self) -> dict[str, object]:
        sums = "SELECT SUM(accepted_points), SUM(out_of_order_points) FROM vehicle_daily_mileage_jt808"
        found: dict[str, object] = {"jt808": self.stack.sql(sums)[0]}
        with suppress(MileageError, KeyError):
            frames = f"""raw_frames WHERE sender LIKE 'JT808:{self._senders}' AND parsed LIKE '%"message_id":512,%'"""
            for name, rows in (
                ("frames", frames),
                ("locations", f"vehicle_locations WHERE vin LIKE 'jt808:{self._senders}'"),
            ):
                found[name] = self._history.query(f"SELECT COUNT(*) FROM {rows}")[0][0]
            index, right = (
                f"{self.stack.settings.search_index}-*",
                {"speed_kmh": {"gte": STEP_KMH - 0.01, "lte": STEP_KMH + 0.01}},
            )
            self._search.send("POST", f"{index}/_refresh")
            queries: list[object] = [{"match_all": {}}, {"range": right}]
            replies = (self._search.send("POST", f"{index}/_count", json={"query": each}) for each in queries)
            found["documents"] = tuple(self._search.json(reply)["count"] for reply in replies)
        return found


def _killed(plane: Plane, server: Server) -> None:
    """Terminals must be acknowledged all the while."""
    server.stop(signal.SIGKILL)
    try:
        plane.flow()
        time.sleep(plane.random.uniform(0, 1))
    finally:
        server.start()


def nats_killed(plane: Plane) -> None:
    _killed(plane, plane.stack.services.nats)
    wait_for("the gateway to come back", lambda: not plane.gateway.metric("vehicle_gateway_falling_back"))


def nats_killed_with_a_backlog(plane: Plane) -> None:
    plane.sinks["relay"].kill()
    plane.flow()
    nats_killed(plane)
    plane.sinks["relay"] = plane.stack.start("relay")


def nats_frozen(plane: Plane) -> None:
    plane.stack.services.nats.send(signal.SIGSTOP)
    try:
        wait_for("the fallback", lambda: plane.gateway.metric("vehicle_gateway_falling_back"))
        plane.flow()
    finally:
        plane.stack.services.nats.send(signal.SIGCONT)


def relay_killed_holding_a_batch(plane: Plane) -> None:
    plane.stack.services.kafka.send(signal.SIGSTOP)
    try:
        plane.flow()
        plane.restart("relay")
    finally:
        plane.stack.services.kafka.send(signal.SIGCONT)


def kafka_killed(plane: Plane) -> None:
    _killed(plane, plane.stack.services.kafka)


def kafka_and_nats_killed(plane: Plane) -> None:
    """NATS comes back first, and must be enough."""
    plane.stack.services.kafka.stop(signal.SIGKILL)
    try:
        plane.flow()
        plane.stack.services.nats.stop(signal.SIGKILL)
        time.sleep(1)
        plane.stack.services.nats.start()
        plane.flow()
    finally:
        plane.stack.services.kafka.start()


def sinks_killed(plane: Plane) -> None:
    for name in plane.random.sample(SINKS[1:], 3):
        plane.restart(name)


def second_enricher_joins_and_leaves(plane: Plane) -> None:
    second = plane.stack.start("enrich")
    wait_for("it to write", lambda: second.metric("vehicle_enrich_writes_total", status="ok"))
    assert second.stop() == 0


def questdb_killed(plane: Plane) -> None:
    _killed(plane, plane.questdb)


def opensearch_killed(plane: Plane) -> None:
    _killed(plane, plane.opensearch)


QUICK_FAULTS: list[Callable[[Plane], None]] = [
    nats_killed,
    nats_killed_with_a_backlog,
    nats_frozen,
    relay_killed_holding_a_batch,
    second_enricher_joins_and_leaves,
    sinks_killed,
]
FAULTS = [*QUICK_FAULTS, kafka_killed, kafka_and_nats_killed, questdb_killed, opensearch_killed]


def variables(stack_name: str, nats: Server, *others: Server) -> dict[str, str]:
    found = {name: value for server in others for name, value in server.settings().items()}
    return found | {
        "NATS_URL": nats.settings()["MILEAGE_LOCAL_NATS_URL"],
        "NATS_MAX_BYTES": str(64 << 20),
        "SEARCH_INDEX": stack_name,
        "KAFKA_CONFIG_SESSION_TIMEOUT_MS": "6000",
    }
