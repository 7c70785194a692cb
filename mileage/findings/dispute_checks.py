"""The lines that customers dispute. What they typed is not stored with a finding, where no erasure would reach it."""

from collections.abc import Iterator

import sqlalchemy as sa

from mileage.billing import answers
from mileage.billing.answers import Answer, AnswerStatus
from mileage.core.messages import Message
from mileage.findings.finding import FindingKind, Money, Noticed, Stake


def disputes(connection: sa.Connection, customer: str) -> Iterator[tuple[str, Noticed]]:
    """Each dispute of a statement that stands, with that statement's month. Its `cause` is the dispute's id."""
    found = answers.disputes_of(connection, customer)
    statuses = answers.statuses(connection, found)
    for each in found:
        if statuses[each.id] is not AnswerStatus.REISSUED:
            yield each.month, _noticed(each)


def _noticed(dispute: Answer) -> Noticed:
    disputed = dispute.disputed
    if dispute.kind == "final":
        step = Message("Check the line. If it is wrong, mend the cause or give a credit. Then accept this finding.")
    else:
        step = Message("Check the line. Mend the cause and reissue the statement, or else accept this finding.")
    return Noticed(
        kind=FindingKind.DISPUTE,
        vehicle=disputed.vehicle_key,
        customer=dispute.customer,
        from_ms=disputed.from_ms,
        until_ms=max(disputed.until_ms, disputed.from_ms + 1),
        stake=Stake(below_m=disputed.metres),
        detail=Message("line {line} of statement {number} is disputed", line=disputed.line, number=dispute.number),
        step=step,
        keys=(dispute.acceptance(),),
        holds_close=False,
        cause=str(dispute.id),
        money=Money(dispute.amount_at_stake, dispute.currency) if dispute.currency else None,
    )
