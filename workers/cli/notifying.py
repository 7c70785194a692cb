"""The command that sends notifications by hand."""

from typing import Annotated

import typer

from mileage.changes import catching_up
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.core.settings import Settings
from mileage.days.store import Store
from mileage.db.retry import retrying
from mileage.notifications import letters, sending, targets
from workers import runtime
from workers.cli.output import say


def notify(
    test: Annotated[bool, typer.Option("--test", help="Send each target a test message instead.")] = False,
) -> None:
    """Tell the targets in MILEAGE_NOTIFY_URLS of the new findings now. Exits with 1 if one of them fails."""
    settings = runtime.settings()
    if not targets.configured(settings):
        raise MileageError(Message("MILEAGE_NOTIFY_URLS is not set: give it Apprise URLs, with spaces between"))
    if test:
        have_all_worked = _send_tests(settings)
    else:
        catching_up.catch_up(runtime.store(), catching_up.EVERYTHING)
        have_all_worked = send_what_is_new(runtime.store())
    raise typer.Exit(not have_all_worked)


def send_what_is_new(store: Store) -> bool:
    """Say what became of each target's message, and return whether none failed."""
    have_all_worked = True
    for target in targets.configured(store.settings):
        outcome = retrying(sending.send_here, store, target, at_once=True)
        if outcome.failure:
            say(f"Warning: {outcome.failure.why}. Its findings are kept for the next try.")
            have_all_worked = False
        elif outcome.told:
            print(f"Told {target.name} of {counted(outcome.told, 'finding')}.")
        elif untold := sending.count_untold(store, target):
            why = "it has had many messages this hour, or another process has its turn"
            print(f"Kept {counted(untold, 'finding')} for the next message to {target.name}: {why}.")
        else:
            print(f"Nothing is new for {target.name}.")
    return have_all_worked


def _send_tests(settings: Settings) -> bool:
    have_all_worked = True
    for target in targets.configured(settings):
        try:
            target.send(letters.as_a_test(settings))
        except targets.NotSent as error:
            say(f"Error: {error}")
            have_all_worked = False
        else:
            print(f"Sent a test to {target.name}.")
    return have_all_worked
