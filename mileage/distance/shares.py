"""Sharing out a whole number."""

from collections.abc import Sequence


def shared(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to the weights, which add up to `amount`: 10 by (1, 1, 1) gives 3, 3 and 4.

    With no weight, the last takes all.
    """
    total = sum(weights)
    if len(weights) == 1 or not total:
        return [0] * (len(weights) - 1) + [amount]
    parts = []
    weight_so_far = 0
    given = 0
    for weight in weights:
        weight_so_far += weight
        due = amount * weight_so_far // total
        parts.append(due - given)
        given = due
    return parts
