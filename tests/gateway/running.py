"""A real gateway, and what it put on Kafka."""

from contextlib import closing

from scripts.servers import free_port
from workers.kafka import clients, partitions

HOST = "127.0.0.1"


def start_gateway(stack, *flags, **variables):
    ports = free_port(), free_port()
    process = stack.start(
        "gateway", "--jt808-port", str(ports[0]), "--gb32960-port", str(ports[1]), *flags, **variables
    )
    return process.ready(), *ports


def values_on(stack, topic):
    with closing(clients.observer(stack.settings)) as client:
        return [
            record.value() for some in partitions.read(client, partitions.spans(client, [topic])) for record in some
        ]


async def joined(terminal, port, log_in=True):
    await terminal.connect(HOST, port)
    if log_in:
        await terminal.log_in()
    return terminal
