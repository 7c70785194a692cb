"""Sharing out a whole number."""

from collections.abc import Sequence
from itertools import accumulate, pairwise


def shared(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to the weights, which add up to `amount`: 10 by (1, 1, 1) gives 3, 3 and 4.

    With no weight, the last takes all.
    """
    total = sum(weights)
    if len(weights) == 1 or not total:
        return [0] * (len(weights) - 1) + [amount]
    running = [0] + [amount * weight // total for weight in accumulate(weights)]
    return [after - before for before, after in pairwise(running)]
