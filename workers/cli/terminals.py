"""Commands for terminals that connect directly."""

import asyncio
from enum import StrEnum
from typing import Annotated

import typer

from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import GB32960, JT808
from mileage.core.messages import Message, counted
from mileage.days import striking
from mileage.days.imports.withdrawal import sealed
from mileage.simulation.fleet import Fleet
from mileage.vehicles.terminals import registrations
from workers import runtime
from workers.cli.loading import checked_store
from workers.cli.options import Reason, Since, read_moment
from workers.cli.output import say, show
from workers.cli.processes import Address
from workers.cli.screen import progress
from workers.gateway.directory import Accept
from workers.monitoring import logs

PORTS = {JT808: 6808, GB32960: 6960}

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 switches the protocol off.")]


class Protocol(StrEnum):
    JT808 = "jt808"
    GB32960 = "gb32960"
    MQTT = "mqtt"


def gateway(
    jt808_port: Port = PORTS[JT808],
    gb32960_port: Port = PORTS[GB32960],
    jt808_udp_port: Port = 0,
    accept: Annotated[
        Accept, typer.Option(case_sensitive=False, help="Which terminals are let in.")
    ] = Accept.REGISTERED,
    address: Address = "127.0.0.1",
) -> None:
    """Take JT/T 808, GB/T 32960 and MQTT from terminals, and put it on Kafka or NATS. Real ones need --host 0.0.0.0."""
    from workers.gateway.server import Gateway
    from workers.monitoring import checks

    if not runtime.settings().nats_url:
        checks.events(runtime.settings())
    server = Gateway(runtime.store(), accept, address, {JT808: jt808_port, GB32960: gb32960_port}, jt808_udp_port)
    logs.configure(runtime.settings())
    asyncio.run(server.run())


def reparse(
    protocol: Annotated[Protocol | None, typer.Option(case_sensitive=False, help="Default: all.")] = None,
    since: Since = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and change nothing.")] = False,
    reason: Reason = "",
) -> None:
    """Run stored raw frames through today's decoders, publish their points again, and take out the wrong ones."""
    from workers.gateway import reparse as reparsing

    store = checked_store()
    author = Author(reason)
    rows = list[dict[str, object]]()
    outcomes = list[striking.Outcome]()
    points = 0
    protocols = [protocol] if protocol else list(Protocol)
    for each in protocols:
        with progress(f"Reparsing {each}") as on_progress:
            from_ms = read_moment("--from", since, store.calendar.zone)
            result = reparsing.reparse(store, each.value, from_ms, dry_run, on_progress, author)
        for (was, now), frames in sorted(result.frames.items()):
            rows.append({"protocol": each, "was": was, "now": now, "frames": frames})
        points += result.points
        outcomes.append(result.corrected)
    show(["protocol", "was", "now", "frames"], rows)
    for outcome in outcomes:
        _print_corrected(outcome, dry_run)
    print(f"{'Found' if dry_run else 'Published'} {counted(points, 'point')}.")


def _print_corrected(outcome: striking.Outcome, dry_run: bool) -> None:
    """Print the days whose points a reparse of one protocol has changed, or would change."""
    if outcome.days:
        show(list(striking.CorrectedDay._fields), [day._asdict() | {"date": str(day.date)} for day in outcome.days])
        wrong = counted(sum(day.taken_out for day in outcome.days), "wrongly decoded point")
        if dry_run:
            print(f"Would take out {wrong}.")
        else:
            print(f"Took out {wrong}, as line {outcome.entry} of the log.")
            say(f"`mileage undo --correction {outcome.entry}` takes this reparse back.")
    if outcome.sealed:
        say(f"warning: {counted(len(outcome.sealed), 'day')} cannot be corrected: {sealed(outcome.sealed[0])}")


def unregister(phone: str) -> None:
    """Withdraw a phone's JT/T 808 auth codes, so that its terminals must register again."""
    if not registrations.deregister_phone(runtime.store().engine, phone):
        raise NotFound(Message("no terminal has registered with the phone {phone}", phone=phone))
    print("Its terminals must register again. A new device is held until `mileage admit`.")


def simulate(
    protocol: Annotated[Protocol, typer.Option(case_sensitive=False, help="jt808 or gb32960.")] = Protocol.JT808,
    vehicles: Annotated[int, typer.Option(min=1, max=50_000)] = 8,
    history: Annotated[int, typer.Option(min=0, help="Minutes of the past to send at once.")] = 120,
    minutes: Annotated[int, typer.Option(min=0, help="Minutes to go on in real time.")] = 60,
    address: Annotated[str, typer.Option("--host", help="The gateway's address.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the gateway's.")] = None,
) -> None:
    """Play simulated terminals against a gateway. Their days are stored like any others."""
    from mileage.simulation import terminals
    from workers.gateway.server import allow_open_files

    if protocol is Protocol.MQTT:
        raise MileageError(Message("only jt808 and gb32960 terminals are simulated"))
    start_ms = (clock.now_s() - history * 60) * 1000
    port = port or PORTS[protocol]
    fleet = Fleet(vehicles, runtime.settings().calendar(), start_ms, (history + minutes) * 60)
    players = dict[str, terminals.Terminal]()
    for vehicle in fleet.vehicles:
        key, phone = vehicle.identity
        if protocol is Protocol.JT808:
            players[key] = terminals.Jt808Terminal(phone)
        else:
            players[key] = terminals.Gb32960Terminal(vehicle.vin)

    async def run() -> None:
        await terminals.connect_all(players.values(), address, port)
        say(f"{counted(vehicles, 'terminal')} connected to {address}:{port}.")
        say(f"Sending the last {counted(history, 'minute')}, and then {minutes} more as they pass.")
        await terminals.play(players, fleet.events())

    allow_open_files(vehicles + 100)
    try:
        asyncio.run(run())
    except OSError as error:
        message = Message(
            "the gateway at {address}:{port} cannot be used ({error}): start `mileage gateway`",
            address=address,
            port=port,
            error=error,
        )
        raise MileageError(message) from None
    acknowledged = sum(player.acknowledged for player in players.values())
    print(f"The gateway acknowledged {counted(acknowledged, 'point')}.")
