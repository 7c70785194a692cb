"""Why a search server did not take a document, and whether to wait for it or to set the document aside."""

import time
from typing import NamedTuple

BLOCKED_WAIT_S = 60
"""Long enough for an index that was closed to change a setting."""

_ADVICE = {
    "security_exception": "let the user in SEARCH_URL create this index and write to it",
    "index_not_found_exception": "create the index, or allow that in action.auto_create_index",
    "validation_exception": "see that the server has room for another index's shards",
}
_FULL_DISK_BLOCK = "/12/"
"""The block's number. The server sets it at its flood-stage watermark, and lifts it by itself."""


class Fault(NamedTuple):
    """One item of a bulk's reply."""

    index_name: str
    status: int
    kind: str
    reason: str

    @property
    def is_documents_own(self) -> bool:
        return self.kind.endswith("parsing_exception") or "immense term" in self.reason

    @property
    def is_blocked_index(self) -> bool:
        """Whether somebody, or a lifecycle policy, has closed this index or made it read-only."""
        if self.kind == "cluster_block_exception":
            return self.status == 403 and _FULL_DISK_BLOCK not in self.reason
        return self.kind == "index_closed_exception"

    def explained(self) -> str:
        """The cause, and what an operator can do about it."""
        cause = f"{self.kind}: {self.reason[:300]}"
        if self.kind == "index_closed_exception":
            return f"the index {self.index_name} is closed ({cause}): open it"
        if self.is_blocked_index:
            return f"the index {self.index_name} is read-only ({cause}): lift its block"
        advice = "make room on the server's disk" if _FULL_DISK_BLOCK in self.reason else _ADVICE.get(self.kind)
        fact = f"the index {self.index_name} did not take a document ({cause})"
        return f"{fact}: {advice}" if advice else fact


class BlockedIndexes:
    """An old month's index may stay blocked for good, and one late position must not hold up all that follow it."""

    def __init__(self) -> None:
        self._blocked_since = dict[str, float]()

    def has_waited_enough(self, index_name: str) -> bool:
        """The first call for an index starts its wait."""
        now = time.monotonic()
        return now - self._blocked_since.setdefault(index_name, now) >= BLOCKED_WAIT_S

    def forget(self, index_name: str) -> None:
        """End the wait of an index that has taken a document."""
        self._blocked_since.pop(index_name, None)
