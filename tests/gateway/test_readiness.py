import asyncio

from mileage.simulation.terminals import Jt808Terminal
from scripts.stack import fetch, wait_for
from tests.drives import drive
from tests.gateway.running import joined, start_gateway, values_on
from workers.kafka import clients, topics


def test_a_gateway_is_not_ready_while_a_topic_is_gone(stack):
    (gateway, port, _), admin = start_gateway(stack), clients.admin(stack.settings)

    async def report():
        await asyncio.wait_for((await joined(Jt808Terminal("139"), port)).report(drive(1)), 60)

    asyncio.run(report())
    admin.delete_topics([stack.topic])[stack.topic].result()
    wait_for("a 503", lambda: fetch(gateway.port, "/readyz")[0] == 503, 30)
    assert f"{stack.topic} is gone" in fetch(gateway.port, "/readyz")[1]
    assert fetch(gateway.port, "/healthz")[0] == 200

    topics.ensure(stack.settings, [stack.topic])
    gateway.ready()
    asyncio.run(report())
    assert len(values_on(stack, stack.topic)) == len(drive(1))
