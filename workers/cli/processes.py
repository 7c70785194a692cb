"""Commands that run until they are stopped. Each checks its servers first, and says in one line what is wrong."""

import os
import socket
import threading
from typing import Annotated

import typer

from mileage.accounts import tokens
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from workers import runtime
from workers.cli.output import say, stop_on_signal
from workers.monitoring import logs

FLOWER_TASKS = 10_000

Address = Annotated[str, typer.Option("--host", help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


def bridge() -> None:
    """Read Kafka, and hand batches to the workers. Run one, or several to share the partitions."""
    from workers.bridge.consumer import Bridge
    from workers.bridge.decoders import on_existing_topics
    from workers.monitoring import checks, endpoint

    settings = runtime.settings()
    decoders = on_existing_topics(settings)
    checks.broker(settings)
    logs.configure(settings)
    running = Bridge(settings, decoders)
    stop_on_signal(running.stopping)
    endpoint.serve(settings, "bridge", running.pipeline.metrics.registry, running.unready, running.unhealthy)
    threading.Thread(target=running.watch_lag, daemon=True).start()
    running.run()


def worker(
    concurrency: Annotated[int | None, typer.Option("--concurrency", "-c", min=1, help="Default: one a core.")] = None,
) -> None:
    """Store batches. Start more, on any host, to go faster."""
    from workers.app import app
    from workers.monitoring import checks

    checks.broker(runtime.settings())
    checks.state(runtime.settings())
    runtime.store()
    logs.configure(runtime.settings())
    os.environ.setdefault("C_FORCE_ROOT", "1")  # Celery's refusal to run as root is about pickle
    arguments = ["--quiet", "worker", f"--hostname=worker-{os.getpid()}@%h", "--without-gossip", "--without-mingle"]
    if concurrency:
        arguments.append(f"--concurrency={concurrency}")
    app.start(arguments)


def beat() -> None:
    """Start the workers' upkeep every minute. Run one."""
    from workers.app import app
    from workers.monitoring import checks

    checks.broker(runtime.settings())
    app.start(["--quiet", "beat"])


def flower(address: Address = "127.0.0.1", port: Annotated[int, typer.Option(envvar="FLOWER_PORT")] = 5555) -> None:
    """Watch the workers and their tasks in a browser."""
    from workers.app import app
    from workers.monitoring import checks
    from workers.web import local_flower
    from workers.web.locality import is_loopback

    settings = runtime.settings()
    if settings.flower_basic_auth:
        if ":" not in settings.flower_basic_auth.get_secret_value():
            raise MileageError(Message("FLOWER_BASIC_AUTH must be user:password"))
        os.environ["FLOWER_BASIC_AUTH"] = settings.flower_basic_auth.get_secret_value()  # it may be from .env
    elif is_loopback(address):
        os.environ.pop("FLOWER_BASIC_AUTH", None)
        os.environ["FLOWER_UNAUTHENTICATED_API"] = "true"
        os.environ.setdefault("FLOWER_READ_ONLY", "true")  # else any web page could post commands to it
        local_flower.install()
    else:
        message = Message(
            "Flower on {address} would be open to strangers: set FLOWER_BASIC_AUTH=user:password", address=address
        )
        raise MileageError(message)
    checks.broker(settings)
    check_port(address, port)
    os.environ.setdefault("FLOWER_MAX_TASKS", str(FLOWER_TASKS))
    os.environ.setdefault("FLOWER_PURGE_OFFLINE_WORKERS", "3600")
    os.environ.setdefault("FLOWER_TASKS_COLUMNS", "name,uuid,state,args,result,retries,received,runtime,worker")
    logs.configure(settings)
    app.start(["flower", f"--address={address}", f"--port={port}"])


def serve(address: Address = "127.0.0.1", port: Port = 8080) -> None:
    """Serve the fleet pages and the HTTP API."""
    from workers.web import server
    from workers.web.locality import is_loopback

    if not (is_loopback(address) or runtime.settings().mileage_web_token or tokens.are_in_use(runtime.store())):
        advice = "set MILEAGE_WEB_TOKEN, or run `mileage token create`"
        raise MileageError(
            Message("positions on {address} would be open to strangers: {advice}", address=address, advice=advice)
        )
    check_port(address, port)
    store = runtime.store()
    logs.configure(store.settings)
    host = f"[{address}]" if ":" in address else address
    say(f"The pages are on http://{host}:{port}/")
    server.run(store, address, port)


def check_port(address: str, port: int) -> None:
    """Raise MileageError if nothing could listen there."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        message = Message(
            "{address}:{port} cannot be listened on ({cause}): choose another port",
            address=address,
            port=port,
            cause=error.strerror,
        )
        raise MileageError(message) from None
