"""The terminals as a gateway knows them. They are in memory, so a known one gets in while the database is away."""

import asyncio
import logging
import secrets
import threading
from collections.abc import Callable
from typing import TypeVar

import sqlalchemy as sa
from msgspec import structs
from sqlalchemy.exc import SQLAlchemyError

from mileage.core import clock
from mileage.core.errors import Busy, MileageError
from mileage.core.identity import folded
from mileage.core.messages import Message, verbatim
from mileage.core.point import Terminal
from mileage.days.store import Store
from mileage.db import faults
from mileage.db.database import snapshot, transaction
from mileage.vehicles.terminals import new_terminals, registrations, terminal_table
from mileage.vehicles.terminals.terminal_table import BySender, Known

T = TypeVar("T")

MAX_HELD_A_DAY = 20
"""For each phone or VIN. Any further new terminal is refused, so that a stranger cannot fill the list."""
DAY_MS = 86_400_000
REFRESH_EVERY_S = 2
ANSWER_S = 10
"""A question to the database that takes longer counts as an outage."""
QUESTIONS_AT_ONCE = 3

log = logging.getLogger(__name__)


class TooManyHeld(MileageError):
    pass


class KnownTerminals:
    def __init__(self, store: Store) -> None:
        self.trouble: str | None = None
        """Why the database cannot be asked."""
        self._store = store
        self._by_sender = BySender()
        self._version = -1
        self._changing = threading.Lock()
        self._turns = asyncio.Semaphore(QUESTIONS_AT_ONCE)
        self._refresh()

    async def run(self) -> None:
        """Follow what other gateways and people change."""
        while True:
            await asyncio.sleep(REFRESH_EVERY_S)
            refreshing = asyncio.ensure_future(asyncio.to_thread(self._refresh))
            answered, _ = await asyncio.wait([refreshing], timeout=ANSWER_S)
            if not answered:
                self._report(f"no answer in {ANSWER_S} s")
            try:
                await refreshing
                self.trouble = None
            except (SQLAlchemyError, MileageError) as error:
                self._report(faults.describe(error))

    def mark_for(self, terminal: Terminal) -> Terminal | None:
        """Return the mark that a terminal's events must carry, which is None if it is admitted.

        The workers have the last word on one that is held, or that this gateway does not know.
        """
        known = terminal_table.among(self._by_sender, terminal)
        if known is None:
            return structs.replace(terminal, is_undecided=True)
        return terminal if known.is_held else None

    async def meet(self, terminal: Terminal) -> bool:
        """Store the terminal if it is new. False if it must be refused."""
        if terminal_table.among(self._by_sender, terminal) is None:
            try:
                await self._ask(self._store_new, terminal)
            except TooManyHeld:
                return False
            except Busy:
                pass
        return True

    async def register(self, terminal: Terminal, plate: str, vin_matched: bool) -> str | None:
        """Its auth code, or None if it must be refused. Raises Busy if it has none and the database is away.

        The same device gets the same code again, since a terminal repeats a request whose answer it missed.
        """
        try:
            return await self._ask(self._store_registration, terminal, plate, vin_matched)
        except TooManyHeld:
            return None
        except Busy:
            known = terminal_table.among(self._by_sender, terminal)
            if known and known.auth_code:
                return known.auth_code
            raise

    async def authenticate(self, sender: str, code: bytes) -> Terminal | None:
        """The terminal that was given this code. Raises Busy if it is not in memory and the database is away."""
        if found := self._with_code(sender, code):
            return found
        await self._ask(self._read_sender, sender)  # it may have registered at another gateway just now
        return self._with_code(sender, code)

    async def deregister(self, terminal: Terminal) -> None:
        await self._ask(self._store_deregistration, terminal)

    async def _ask(self, work: Callable[..., T], *arguments: object) -> T:
        """Run database work in a thread, a few at a time. Raises Busy if the database is away or does not answer."""
        async with self._turns:
            if self.trouble is None:
                try:
                    return await asyncio.wait_for(asyncio.to_thread(work, *arguments), ANSWER_S)
                except TooManyHeld:
                    raise
                except (SQLAlchemyError, MileageError, TimeoutError) as error:
                    self._report(faults.describe(error))
            raise Busy(verbatim(str(self.trouble)))

    def _report(self, cause: str) -> None:
        trouble = f"the database cannot be used ({cause}), so no new JT/T 808 terminal can register"
        if self.trouble is None:
            log.error("Not ready: %s", trouble)
        self.trouble = trouble

    def _with_code(self, sender: str, code: bytes) -> Terminal | None:
        for each in self._by_sender.get(folded(sender), ()):
            if each.auth_code and secrets.compare_digest(each.auth_code.encode(), code.strip(b"\0 ")):
                return Terminal(each.protocol, sender, each.identity or "")
        return None

    def _refresh(self) -> None:
        with snapshot(self._store.engine) as connection:
            version = terminal_table.latest_version(connection)
            was_restored = version < self._version
            changed = terminal_table.changed_after(connection, -1 if was_restored else self._version)
        if was_restored:
            self._by_sender = BySender()
        for each in changed:
            self._remember(each)
        self._version = version

    def _read_sender(self, sender: str) -> None:
        with snapshot(self._store.engine) as connection:
            for each in terminal_table.of_senders(connection, [sender]).get(folded(sender), ()):
                self._remember(each)

    def _store_new(self, terminal: Terminal) -> None:
        with transaction(self._store.engine) as connection:
            known = _found_or_added(connection, terminal)
        self._remember(known)

    def _store_registration(self, terminal: Terminal, plate: str, vin_matched: bool) -> str:
        with transaction(self._store.engine) as connection:
            known = _found_or_added(connection, terminal)
            if not known.auth_code:
                known = terminal_table.change(connection, known.id, auth_code=secrets.token_hex(8))
            registrations.show(connection, known, plate, vin_matched, clock.wall_time(self._store.calendar.zone))
        self._remember(known)
        return known.auth_code

    def _store_deregistration(self, terminal: Terminal) -> None:
        with transaction(self._store.engine) as connection:
            known = terminal_table.among(terminal_table.of_senders(connection, [terminal.sender]), terminal)
            if known is None:
                return
            known = registrations.deregister(connection, known)
        self._remember(known)

    def _remember(self, known: Known) -> None:
        """It makes a new list, since the event loop may be reading the old one."""
        sender = folded(known.sender)
        with self._changing:
            others = [each for each in self._by_sender.get(sender, ()) if each.id != known.id]
            self._by_sender[sender] = [*others, known]


def _found_or_added(connection: sa.Connection, terminal: Terminal) -> Known:
    """Return the terminal's row, adding one if it is new. TooManyHeld makes the transaction store nothing."""
    now_ms = clock.now_ms()
    before = terminal_table.of_senders(connection, [terminal.sender])
    if known := terminal_table.among(before, terminal):
        return known
    known = new_terminals.meet(connection, terminal, now_ms)
    others = before.get(folded(terminal.sender), [])
    held_lately = [each for each in others if each.is_held and each.first_seen_ms > now_ms - DAY_MS]
    if known.is_held and len(held_lately) >= MAX_HELD_A_DAY:
        raise TooManyHeld(Message("{sender} has too many new terminals held", sender=terminal.sender))
    return known
