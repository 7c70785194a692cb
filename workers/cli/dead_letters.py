"""`mileage dead-letters`: list, show and replay."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from google.protobuf.message import DecodeError

from mileage.core.errors import MileageError, NotFound
from mileage.core.messages import Message, counted
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope
from workers import runtime
from workers.cli.options import Form, Since, read_moment, show_moment
from workers.cli.output import Format, say, show

if TYPE_CHECKING:
    from workers.kafka.dead_letters import Stored

Reason = Annotated[str | None, typer.Option(help="Only letters with this reason.")]

app = typer.Typer()


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_()


@app.command("list")
def list_(
    reason: Reason = None,
    since: Since = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 50,
    form: Form = Format.TABLE,
) -> None:
    """The latest letters, and a count by reason."""
    counts = Counter[str]()
    latest = list["Stored"]()
    zone = runtime.settings().calendar().zone
    for stored in _letters(reason, since):
        counts[stored.letter.reason] += 1
        latest.append(stored)
        if len(latest) > 2 * limit:
            latest = _newest(latest, limit)
    rows = [
        {"id": stored.id, "time": show_moment(stored.time_ms, zone), **stored.letter._asdict()}
        for stored in _newest(latest, limit)
    ]
    show(["id", "time", "reason", "origin", "message"], rows, form)
    parts: list[str] = [counted(counts.total(), "dead letter")]
    parts += [f"{count:,} {name}" for name, count in counts.most_common()]
    say("; ".join(parts))


def _newest(letters: list["Stored"], limit: int) -> list["Stored"]:
    return sorted(letters, key=lambda stored: stored.time_ms)[-limit:]


@app.command("show")
def show_(letter_id: Annotated[str, typer.Argument(metavar="ID", help="As `list` gives it.")]) -> None:
    """One letter in full."""
    letter = _one(letter_id).letter
    show(["field", "value"], ({"field": name, "value": getattr(letter, name)} for name in letter._fields))
    try:
        print(f"\nRead as an envelope:\n{VehicleEnvelope.FromString(letter.value)}")
    except DecodeError:
        print(f"\nIn hex: {letter.value.hex()}")


@app.command()
def replay(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]…")] = None,
    reason: Reason = None,
    since: Since = None,
    everything: Annotated[bool, typer.Option("--all", help="Every letter.")] = False,
) -> None:
    """Put letters back on their topics. Twice is harmless; one that is still unusable becomes a new letter."""
    from workers.kafka.publisher import Publisher

    if not (ids or reason or since or everything):
        raise MileageError(Message("say which letters: ids, --reason, --from or --all"))
    publisher = Publisher(runtime.settings())
    sent = 0
    cut = 0
    chosen = map(_one, ids) if ids else _letters(reason, since)
    for stored in chosen:
        letter = stored.letter
        if letter.replay_to:
            publisher.send(letter.replay_to, letter.key, letter.value)
            sent += 1
        else:
            cut += 1
    publisher.flush()
    if reason and not (sent or cut):
        raise NotFound(
            Message("no letter has the reason {reason!r}: `mileage dead-letters` counts them by reason", reason=reason)
        )
    left_out = f"; {cut:,} too large to have been kept whole" if cut else ""
    print(f"Replayed {counted(sent, 'letter')}{left_out}.")


def _letters(reason: str | None, since: str | None) -> Iterator["Stored"]:
    from workers.kafka import dead_letters

    settings = runtime.settings()
    letters = dead_letters.read(settings, read_moment("--from", since, settings.calendar().zone))
    return (stored for stored in letters if reason in (None, stored.letter.reason))


def _one(letter_id: str) -> "Stored":
    from workers.kafka import dead_letters

    if parts := re.fullmatch(r"(\d{1,9}):(\d{1,18})", letter_id):
        partition, offset = map(int, parts.groups())
        for stored in dead_letters.read(runtime.settings(), only=(partition, offset)):
            return stored
    raise NotFound(
        Message("there is no dead letter {letter_id!r}: `mileage dead-letters` lists their ids", letter_id=letter_id)
    )
