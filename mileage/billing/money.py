"""Amounts are `Decimal`, in a currency's own decimals by ISO 4217."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

from mileage.core.errors import MileageError
from mileage.core.messages import Message

MAX_PRICE = 1_000_000
_PRICE = Message("price")
_TYPED_PRICE = re.compile(r"[0-9]{1,7}(\.[0-9]{1,6})?|\.[0-9]{1,6}")

_NOT_TWO_DECIMALS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
"""By the ISO 4217 lists of 2024 to 2026. It must not follow later lists, since stored plans rest on it."""


@cache
def listed_decimals(code: str) -> int:
    """Give a currency's decimals by the installed list. That drops withdrawn ones, so only a new plan may ask it."""
    from iso4217 import Currency  # slow to import

    known = {each.code: each.exponent for each in Currency}
    decimals = known.get(code)
    if decimals is None:
        raise MileageError(
            Message("{code!r} is not a currency's ISO 4217 code, such as CNY, EUR or USD", code=code[:20])
        )
    return decimals


def assumed_decimals(code: str) -> int:
    """Give the decimals for a plan that was stored without them. With no currency, every amount is 0.00."""
    for decimals, codes in _NOT_TWO_DECIMALS.items():
        if code in codes.split():
            return decimals
    return 2


def rounded(amount: Decimal, decimals: int) -> Decimal:
    """Round half away from zero: 0.125 becomes 0.13, and -0.125 becomes -0.13."""
    smallest_unit = Decimal(1).scaleb(-decimals)
    return amount.quantize(smallest_unit, ROUND_HALF_UP) + 0  # adding drops the sign of -0


def price(typed: object, what: Message = _PRICE) -> Decimal:
    """Check a price that was given as text or as a number. `what` names it in the refusal."""
    may_have_exponent = type(typed) in (float, Decimal)
    text = format(Decimal(str(typed)), "f") if may_have_exponent else str(typed).strip()
    if not _TYPED_PRICE.fullmatch(text) or Decimal(text) > MAX_PRICE:
        message = Message(
            "the {what} {text!r} must be a number from 0 to {most:,}, such as 0.35, "
            "with a point and six decimals at most",
            what=what,
            text=text[:40],
            most=MAX_PRICE,
        )
        raise MileageError(message)
    return Decimal(text)
