"""10,000 JT/T 808 terminals, each reporting every 10 s: is any frame lost, and what does it cost?"""

import asyncio
import time
from contextlib import closing

from benchmarks.harness import Usage, new_stack, percentile, save, servers
from benchmarks.live import event
from mileage.simulation.terminals import Jt808Terminal, Terminal, connect_all, play
from scripts.servers import free_port
from scripts.stack import Process, Stack
from workers.gateway.server import allow_open_files
from workers.kafka import clients, partitions

TERMINALS, ROUNDS, BURST = 10_000, 6, 50


async def measure(stack: Stack, gateway: Process, port: int) -> dict[str, object]:
    fleet: dict[str, Terminal] = {
        vin: Jt808Terminal(phone) for _, vin, phone, _ in (event(n, 0) for n in range(TERMINALS))
    }
    began = time.monotonic()
    await connect_all(fleet.values(), "127.0.0.1", port)
    joining_s, connections = time.monotonic() - began, gateway.metric("vehicle_gateway_connections")

    began, past_ms = time.monotonic(), int(time.time() - 3600) * 1000
    points = [event(0, past_ms + 10_000 * step)[3] for step in range(BURST)]
    await asyncio.gather(*(terminal.report(points) for terminal in list(fleet.values())[:2000]))
    flat_out = 2000 * BURST / (time.monotonic() - began)

    start_ms, waits, usage = int(time.time() + 1) * 1000, list[float](), Usage(stack.services, gateway=gateway)
    await play(fleet, (event(step % TERMINALS, start_ms + step) for step in range(TERMINALS * ROUNDS)), waits)
    usage.sample()
    with closing(clients.observer(stack.settings)) as client:
        stored = sum(map(len, partitions.spans(client, [stack.topic]).values()))
    acknowledged = sum(terminal.acknowledged for terminal in fleet.values())
    assert stored == acknowledged == TERMINALS * ROUNDS + 2000 * BURST, "frames were lost"
    return {
        "connections": connections,
        "joining_s": round(joining_s),
        "frames": acknowledged,
        "frames_per_s": round(len(waits) / (time.time() - start_ms / 1000)),
        "answer_p99_s": percentile(waits, 0.99),
        "flat_out_frames_per_s": round(flat_out),
        **usage.result(),
    }


if __name__ == "__main__":
    allow_open_files(TERMINALS + 1000)
    with servers() as services, new_stack(services) as running:
        number = free_port()
        process = running.start("gateway", "--jt808-port", str(number), "--gb32960-port", "0").ready()
        print(result := asyncio.run(measure(running, process, number)))
    save("gateway", result)
