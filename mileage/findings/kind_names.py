"""The kinds of findings as words, for the log and for downloads. The pages have their own, in `findings.js`."""

from mileage.core.messages import Message
from mileage.findings.finding import FindingKind


def name_of(kind: FindingKind) -> Message:
    """In English it is the kind itself."""
    return {
        FindingKind.POOR: Message("poor"),
        FindingKind.DOUBT: Message("doubt"),
        FindingKind.SILENT: Message("silent"),
        FindingKind.ODOMETER_BACK: Message("odometer_back"),
        FindingKind.ODOMETER_SCALE: Message("odometer_scale"),
        FindingKind.UNASSIGNED: Message("unassigned"),
        FindingKind.SOURCES: Message("sources"),
        FindingKind.TWO_VEHICLES: Message("two_vehicles"),
        FindingKind.READING: Message("reading"),
        FindingKind.NEW_TERMINAL: Message("new_terminal"),
        FindingKind.LATE_CHANGE: Message("late_change"),
        FindingKind.UNUSUAL_AMOUNT: Message("unusual_amount"),
        FindingKind.ALLOWANCE: Message("allowance"),
        FindingKind.DISPUTE: Message("dispute"),
        FindingKind.SERVICE: Message("service"),
        FindingKind.FEED: Message("feed"),
    }[kind]
