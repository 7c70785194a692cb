"""One, two and four workers, and what a killed one costs. The database answers slowly, so CPU is not the limit."""

import asyncio
import signal
import threading
import time
from contextlib import suppress
from typing import Any

from benchmarks import live
from benchmarks.contenders import Processes
from benchmarks.harness import new_stack, save, servers
from benchmarks.live import event
from scripts.servers import free_port
from scripts.services import Services
from scripts.stack import Stack, wait_for
from workers.kafka import topics

WORKERS = (1, 2, 4)
DELAY_S = 0.05
"""Each of the database's answers comes this much later."""
START_MS = 1_780_358_400_000
LIVE_LOAD = live.Load(vehicles=10_000, late=0.1, seconds=100, warm_up=40)

BACKLOG_VEHICLES = 400
BACKLOG_POINTS_EACH = 800
BACKLOG_BUFFER_POINTS = "5000"
"""With the default, one worker would simply take larger batches."""
BACKLOG_WARM_UP_S = 10
BACKLOG_MEASURED_S = 20


async def delay_answers(port: int, to_port: int) -> None:
    """Relay connections from one port to another, for ever."""

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay_s: float) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                asyncio.get_running_loop().call_later(delay_s, writer.write, data)
        writer.close()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, questions = await asyncio.open_connection("127.0.0.1", to_port)
        await asyncio.gather(pump(reader, questions, 0), pump(answers, writer, DELAY_S), return_exceptions=True)

    server = await asyncio.start_server(relay, "127.0.0.1", port)
    await server.serve_forever()


def start(stack: Stack, slow_port: int, workers: int) -> Processes:
    """Start a bridge, and workers of one process each that reach the database through the slow port."""
    topics.ensure(stack.settings, [stack.topic])
    stack.run("migrate")
    slow_url = stack.settings.database_url().set(port=slow_port).render_as_string(hide_password=False)
    started = {f"worker {n}": stack.start("worker", "-c", "1", MILEAGE_DATABASE_URL=slow_url) for n in range(workers)}
    for worker in started.values():
        worker.ready()
    return started | {"bridge": stack.start("bridge").ready()}


def live_fleet(services: Services, slow_port: int, workers: int) -> dict[str, Any]:
    """At the default settings."""
    with new_stack(services) as stack:
        measured = live.measure(stack, start(stack, slow_port, workers), LIVE_LOAD)
    return {name: measured[name] for name in ("p50_s", "p99_s")}


def backlog_points_per_s(services: Services, slow_port: int, workers: int) -> int:
    with new_stack(services, MILEAGE_BUFFER_POINTS=BACKLOG_BUFFER_POINTS) as stack:
        times_ms = range(START_MS, START_MS + 10_000 * BACKLOG_POINTS_EACH, 10_000)
        stack.publish(event(number, time_ms) for time_ms in times_ms for number in range(BACKLOG_VEHICLES))
        bridge = start(stack, slow_port, workers)["bridge"]
        time.sleep(BACKLOG_WARM_UP_S)
        before = bridge.metric("vehicle_stat_writes_total", status="ok")
        time.sleep(BACKLOG_MEASURED_S)
        return round((bridge.metric("vehicle_stat_writes_total", status="ok") - before) / BACKLOG_MEASURED_S)


def delay_after_a_kill_s(services: Services, slow_port: int) -> float:
    """At the default deadline. The slow link makes it easy to strike in mid-task."""
    with new_stack(services) as stack:
        doomed, bridge = start(stack, slow_port, 1).values()
        sent = stack.publish(event(number, START_MS) for number in range(BACKLOG_VEHICLES))
        wait_for("a task to begin", lambda: stack.redis.keys("vehicle:mileage:lock:*"), every_s=0.01)
        doomed.send(signal.SIGKILL)
        began = time.monotonic()
        stack.start("worker", "-c", "1")
        wait_for("every point", lambda: bridge.metric("vehicle_stat_writes_total", status="ok") == sent)
        return round(time.monotonic() - began, 1)


def main() -> None:
    with servers() as services:
        slow_port = free_port()
        link = delay_answers(slow_port, services.mysql.port)
        threading.Thread(target=asyncio.run, args=(link,), daemon=True).start()
        result = {
            "live": {count: live_fleet(services, slow_port, count) for count in WORKERS},
            "backlog_points_per_s": {count: backlog_points_per_s(services, slow_port, count) for count in WORKERS},
            "delay_after_a_kill_s": delay_after_a_kill_s(services, slow_port),
        }
    print(result)
    save("scaling", result)


if __name__ == "__main__":
    main()
