"""One worker against four, behind a slow database link so that CPU is not the limit; and the cost of a killed one."""

import asyncio
import signal
import threading
import time
from contextlib import suppress

from benchmarks.harness import new_stack, save, servers
from benchmarks.live import event
from scripts.servers import free_port
from scripts.services import Services
from scripts.stack import wait_for

DELAY_S, VEHICLES, MEASURE_S = 0.05, 400, 20
BUFFER_POINTS = "5000"
"""With the default, one worker would simply take larger batches."""


async def delay_answers(port: int, to_port: int) -> None:
    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay_s: float) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                asyncio.get_running_loop().call_later(delay_s, writer.write, data)
        writer.close()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, questions = await asyncio.open_connection("127.0.0.1", to_port)
        await asyncio.gather(pump(reader, questions, 0), pump(answers, writer, DELAY_S), return_exceptions=True)

    await (await asyncio.start_server(relay, "127.0.0.1", port)).serve_forever()


def points_per_s(services: Services, port: int, workers: int) -> int:
    with new_stack(services, MILEAGE_BUFFER_POINTS=BUFFER_POINTS) as stack:
        stack.publish(event(n, 1_780_358_400_000 + 10_000 * step) for step in range(800) for n in range(VEHICLES))
        stack.run("migrate")
        slow = stack.settings.database_url().set(port=port).render_as_string(hide_password=False)
        for worker in [stack.start("worker", "-c", "1", MILEAGE_DATABASE_URL=slow) for _ in range(workers)]:
            worker.ready()
        bridge = stack.start("bridge").ready()
        time.sleep(10)
        before = bridge.metric("vehicle_stat_writes_total", status="ok")
        time.sleep(MEASURE_S)
        return round((bridge.metric("vehicle_stat_writes_total", status="ok") - before) / MEASURE_S)


def delay_after_a_kill_s(services: Services, port: int) -> float:
    """At the default deadline. The slow link makes it easy to strike in mid-task."""
    with new_stack(services) as stack:
        stack.run("migrate")
        slow = stack.settings.database_url().set(port=port).render_as_string(hide_password=False)
        doomed, bridge = (
            stack.start("worker", "-c", "1", MILEAGE_DATABASE_URL=slow).ready(),
            stack.start("bridge").ready(),
        )
        sent = stack.publish(event(n, 1_780_358_400_000) for n in range(VEHICLES))
        wait_for("a task to begin", lambda: stack.redis.keys("vehicle:mileage:lock:*"), every_s=0.01)
        doomed.send(signal.SIGKILL)
        began, _ = time.monotonic(), stack.start("worker", "-c", "1")
        wait_for("every point", lambda: bridge.metric("vehicle_stat_writes_total", status="ok") == sent)
        return round(time.monotonic() - began, 1)


if __name__ == "__main__":
    with servers() as running:
        link = delay_answers(number := free_port(), running.mysql.port)
        threading.Thread(target=asyncio.run, args=(link,), daemon=True).start()
        result = {
            "points_per_s": {count: points_per_s(running, number, count) for count in (1, 4)},
            "delay_after_a_kill_s": delay_after_a_kill_s(running, number),
        }
    print(result)
    save("scaling", result)
