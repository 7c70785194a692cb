"""Amounts are `Decimal`, in a currency's own decimals by ISO 4217."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

from mileage.core.errors import MileageError
from mileage.core.messages import Message

MAX_PRICE = 1_000_000
_PRICE = Message("price")
_TYPED_PRICE = re.compile(r"[0-9]{1,7}(\.[0-9]{1,6})?|\.[0-9]{1,6}")
_TYPED_AMOUNT = re.compile(r"[-+]?([0-9]{1,12}(\.[0-9]{1,6})?|\.[0-9]{1,6})")
_TYPED_MONTHLY = re.compile(r"[0-9]{1,11}(\.[0-9]{1,4})?")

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


def amount(typed: object) -> Decimal:
    """Check an amount that was given as text or as a number. It may be negative, and must not be nothing."""
    text = _as_text(typed).replace("−", "-")
    if not _TYPED_AMOUNT.fullmatch(text) or not Decimal(text):
        message = Message(
            "the amount {text!r} must be a number other than 0, such as 150 or -49.90, with a point and no commas",
            text=text[:40],
        )
        raise MileageError(message)
    return Decimal(text)


def monthly(typed: object, what: Message) -> Decimal:
    """Check a fee or a minimum. In a currency such as the dong, it may be far more than any km costs."""
    text = _as_text(typed)
    if not _TYPED_MONTHLY.fullmatch(text):
        message = Message(
            "the {what} {text!r} must be a number from 0, such as 450 or 449.90, with a point and no commas",
            what=what,
            text=text[:40],
        )
        raise MileageError(message)
    return Decimal(text)


def price(typed: object, what: Message = _PRICE) -> Decimal:
    """Check a price that was given as text or as a number. `what` names it in the refusal."""
    text = _as_text(typed)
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


def _as_text(typed: object) -> str:
    may_have_exponent = type(typed) in (float, Decimal)
    return format(Decimal(str(typed)), "f") if may_have_exponent else str(typed).strip()
