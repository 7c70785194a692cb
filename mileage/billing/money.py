"""Amounts are `Decimal`, in a currency's own decimals by ISO 4217."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

from mileage.errors import MileageError

MAX_PRICE = 1_000_000


def currency_code(typed: str) -> str:
    code = typed.strip().upper()
    _decimals(code or "?")
    return code


def rounded(amount: Decimal, currency: str) -> Decimal:
    """Half away from zero."""
    return amount.quantize(Decimal(1).scaleb(-_decimals(currency)), ROUND_HALF_UP) + 0  # adding drops the sign of -0


def price(typed: object, what: str = "price") -> Decimal:
    text = format(Decimal(str(typed)), "f") if type(typed) in (float, Decimal) else str(typed).strip()
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]{1,6})?|\.[0-9]{1,6}", text) or Decimal(text) > MAX_PRICE:
        advice = f"from 0 to {MAX_PRICE:,}, such as 0.35, with a point and six decimals at most"
        raise MileageError(f"the {what} {text[:40]!r} must be a number {advice}")
    return Decimal(text)


@cache
def _decimals(code: str) -> int:
    """With no currency, every amount is 0.00."""
    from iso4217 import Currency  # slow to import

    known = {each.code: each.exponent for each in Currency}
    if (decimals := known.get(code) if code else 2) is None:
        raise MileageError(f"{code[:20]!r} is not a currency's ISO 4217 code, such as CNY, EUR or USD")
    return decimals
