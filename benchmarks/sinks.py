"""The gateway's rate with and without NATS, and how fast the relay and each sink drain what it sent."""

import argparse
import asyncio
import statistics
import time
from contextlib import closing

from benchmarks.harness import Usage, new_stack, save, servers
from benchmarks.live import event
from mileage.core.point import Point
from mileage.simulation.terminals import Jt808Terminal
from scripts.chaos import plane
from scripts.other_servers import OpenSearch, QuestDB
from scripts.servers import free_port
from scripts.stack import Stack, wait_for
from workers.gateway.server import allow_open_files
from workers.kafka import clients, partitions

TERMINALS, EACH = 10_000, 3
CONNECTED, BURST, TURNS = 1000, 30, 3
WRITES = {"relay": "vehicle_bridge_kafka_writes_total"}


def track(first: int, count: int) -> list[Point]:
    start_ms = int(time.time() - 86_400) // 86_400 * 86_400_000
    return [event(0, start_ms + 10_000 * step)[3] for step in range(first, first + count)]


async def send(stack: Stack, terminals: int, rounds: list[list[Point]], **variables: str) -> float:
    """Frames a second, each terminal waiting for the answers to one round before it sends the next."""

    async def speak(terminal: Jt808Terminal) -> None:
        for points in rounds:
            await terminal.report(points)

    ports = "--jt808-port", str(port := free_port()), "--gb32960-port", "0"
    gateway = stack.start("gateway", *ports, "--accept", "anyone", **variables).ready()
    fleet = [Jt808Terminal(f"139{number:08}") for number in range(terminals)]
    for terminal in fleet:
        await terminal.connect("127.0.0.1", port)
    began = time.monotonic()
    await asyncio.gather(*map(speak, fleet))
    rate = terminals * sum(map(len, rounds)) / (time.monotonic() - began)
    for terminal in fleet:
        terminal.writer.close()
    gateway.kill()
    return rate


def compare(stack: Stack) -> dict[str, object]:
    """In turns, with the relay at work beside the gateway."""
    relay, rates = stack.start("relay").ready(), {"direct": list[float](), "nats": list[float]()}
    for turn in range(TURNS):
        for name, variables in (("direct", {"NATS_URL": ""}), ("nats", {})):
            rounds = [[point] for point in track(turn * BURST, BURST)]
            rates[name].append(asyncio.run(send(stack, CONNECTED, rounds, **variables)))
    relay.kill()
    medians = {name: round(statistics.median(some)) for name, some in rates.items()}
    return {**medians, "ratio": round(medians["nats"] / medians["direct"], 2)}


def drain(stack: Stack, name: str, records: int, points: int) -> dict[str, object]:
    """From its first finished batch to its last, with nothing else at work."""

    def written() -> float:
        usage.sample()
        return process.metric(WRITES.get(name, f"vehicle_{name}_writes_total"), status="ok")

    process = stack.start(name)
    usage = Usage(stack.services, sink=process)
    first, began = wait_for("a first batch", written), time.monotonic()
    wait_for(f"{name} to finish", lambda: written() >= records, 600)
    rate = (records - first) * points / records / (time.monotonic() - began)
    print(name, result := {"points_per_s": round(rate), "mb": usage.result()["largest_process_mb"]["sink"]}, flush=True)
    process.stop()
    return result


def drain_all(stack: Stack, points: int) -> dict[str, object]:
    asyncio.run(send(stack, TERMINALS, [track(first, EACH) for first in range(0, points // TERMINALS, EACH)]))
    points = TERMINALS * EACH * len(range(0, points // TERMINALS, EACH))
    records = {"relay": 2 * points, "history": 2 * points, "latest": 2 * points, "enrich": points, "index": points}
    results: dict[str, object] = {name: drain(stack, name, count, points) for name, count in records.items()}
    with closing(clients.observer(stack.settings)) as client:
        assert sum(map(len, partitions.spans(client, [stack.settings.enriched_topic()]).values())) == points
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=300_000)
    wanted = parser.parse_args().points
    allow_open_files(TERMINALS + 1000)
    with servers() as services:
        questdb, opensearch = (
            QuestDB(services.kafka.folder.parent / "questdb"),
            OpenSearch(services.kafka.folder.parent / "search"),
        )
        settings = plane.variables("bench", services.nats, questdb, opensearch) | {"NATS_MAX_BYTES": str(1 << 30)}
        try:
            with new_stack(services, **settings) as running:
                print(found := {"gateway_frames_per_s": compare(running)}, flush=True)
            questdb.start()
            opensearch.start()
            with new_stack(services, **settings) as running:
                save("sinks", found | drain_all(running, wanted))
        finally:
            questdb.stop()
            opensearch.discard()
