"""Telling a target what is new: `take_turn` when its message is due, and then `send`, perhaps in another process.

A turn is a lease in the target's row, so only one process sends to it, and no lock is held meanwhile. Findings count as
told only once the target has taken the message. If a process dies, its turn lapses and they are sent by the next.
"""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from mileage.core import clock
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.findings import due, finding_rows, listing
from mileage.notifications import letters, target_table
from mileage.notifications.pacing import Standing
from mileage.notifications.targets import NotSent, Target

TURN_MS = 120_000
"""It outlasts a try to send, and the minute for which noting its outcome is tried again."""


class Failure(NamedTuple):
    why: Message
    wait_s: float
    turn: int
    """With it, the caller may try again after the wait."""


class Outcome(NamedTuple):
    told: int = 0
    """How many findings the target was told."""
    failure: Failure | None = None


class _News(NamedTuple):
    rows: list[finding_rows.Row]
    ids: set[int]
    """Theirs, and those of the silences that a feed's finding stands for."""


def take_turn(store: Store, target: Target, at_once: bool = False) -> int | None:
    """Return a turn if the target's message is due. With nothing new, it only reads.

    `at_once` waits neither for more findings nor after a failure. The bound on messages still holds.
    """
    now_ms = clock.now_ms()
    with snapshot(store.engine) as connection:
        standing = target_table.read(connection, target.digest, now_ms)
        if now_ms < standing.turn_until_ms:
            return None
        untold = target_table.untold_ids(connection, target.digest)
        if not untold and not standing.waiting_since_ms:
            return None
        are_more_due = bool(due.where(connection, due.ROW.due_ms == due.NOW, limit=1))

    turn = None
    with transaction(store.engine) as connection:
        if target_table.lock(connection, target.digest, now_ms) != standing:
            return None  # another process has just looked
        if untold:
            standing = standing.having_seen(max(untold), now_ms)
            waits = now_ms < standing.retry_ms or standing.waits_for_more(len(untold), are_more_due, now_ms)
            if (at_once or not waits) and not standing.has_had_its_fill(now_ms):
                standing = _with_a_new_turn(standing, now_ms)
                turn = standing.turn
        else:
            standing = standing.with_nothing_to_tell()
        target_table.write(connection, target.digest, standing, now_ms)
    return turn


def send(store: Store, target: Target, turn: int) -> Outcome:
    """Send one message with all that the target has not been told. With a used or lost turn it does nothing."""
    # 1. Use up the turn, so that a task which is delivered twice sends once.
    mine = _change(store, target, turn, _with_a_new_turn)
    if mine is None:
        return Outcome()

    # 2. Read what is new.
    news = _news(store, target)

    # 3. Send it, outside any transaction.
    if news.rows:
        try:
            target.send(letters.about(news.rows, store.settings, target.most_bytes()))
        except NotSent as error:
            failed = _change(store, target, mine.turn, _kept_for_a_retry) or mine
            wait_ms = max(0, failed.retry_ms - clock.now_ms())
            return Outcome(failure=Failure(error.message, wait_ms / 1000, mine.turn))

    # 4. Note it as told, and end the turn.
    retrying(_note_told, store, target, mine.turn, news)
    return Outcome(told=len(news.rows))


def send_here(store: Store, target: Target, at_once: bool = False) -> Outcome:
    """Take a turn and send, in this process. After a failure, a later call tries again."""
    turn = take_turn(store, target, at_once)
    if turn is None:
        return Outcome()
    outcome = send(store, target, turn)
    if outcome.failure:
        _change(store, target, outcome.failure.turn, _without_a_turn)
    return outcome


def count_untold(store: Store, target: Target) -> int:
    return len(_news(store, target).rows)


def _news(store: Store, target: Target) -> _News:
    with snapshot(store.engine) as connection:
        untold = target_table.untold_ids(connection, target.digest)
        if not untold:
            return _News([], set())
        shown = listing.shown(connection, listing.Wanted())
        new = [each for each in shown if each.finding.id in untold]
        ids = {finding.id for each in shown for finding in (each.finding, *each.others)}
        return _News(finding_rows.rows(store, connection, new), ids & untold)


def _note_told(store: Store, target: Target, turn: int, news: _News) -> None:
    now_ms = clock.now_ms()
    with transaction(store.engine) as connection:
        standing = target_table.lock(connection, target.digest, now_ms)
        target_table.note_told(connection, target.digest, news.ids)
        if standing.turn == turn:
            ended = standing.after_a_message(now_ms) if news.rows else standing.with_nothing_to_tell()
            target_table.write(connection, target.digest, ended, now_ms)


def _change(store: Store, target: Target, turn: int, change: Callable[[Standing, int], Standing]) -> Standing | None:
    """Change the target's row and return it, unless the turn is no longer this one."""
    now_ms = clock.now_ms()
    with transaction(store.engine) as connection:
        standing = target_table.lock(connection, target.digest, now_ms)
        if standing.turn != turn:
            return None
        changed = change(standing, now_ms)
        target_table.write(connection, target.digest, changed, now_ms)
    return changed


def _with_a_new_turn(standing: Standing, now_ms: int) -> Standing:
    return standing._replace(turn=1 + secrets.randbits(52), turn_until_ms=now_ms + TURN_MS)


def _kept_for_a_retry(standing: Standing, now_ms: int) -> Standing:
    failed = standing.after_a_failure(now_ms)
    return failed._replace(turn_until_ms=failed.retry_ms + TURN_MS)


def _without_a_turn(standing: Standing, now_ms: int) -> Standing:
    return standing._replace(turn=0, turn_until_ms=0)
