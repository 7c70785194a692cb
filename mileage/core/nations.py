"""One code for a nation, however a tachograph, a platform or a person writes it.

Tachographs use the signs of the Vienna Convention, such as `A`, or the numbers of Regulation (EU) 2016/799, Annex IC,
Appendix 1, section 2.101. Platforms use ISO 3166. We keep the two letters of ISO 3166.
"""

from functools import cache, lru_cache

from babel import Locale
from babel.core import get_global

from mileage.core.errors import BadPoint
from mileage.core.identity import letters
from mileage.core.messages import Message

_IN_ORDER_OF_NUMBER = (
    "AT AL AD AM AZ BE BG BA BY CH CY CZ DE DK ES EE FR FI LI FO GB GE GR HU HR IT IE IS KZ LU "
    "LT LV MT MC MD MK NO NL PT PL RO SM RU SE SK SI TM TR UA VA YU ME RS UZ TJ KG IL"
)
"""From the number 1 on."""
_REGIONS = {253: "EC", 254: "EUR", 255: "WLD"}
"""The European Community, the rest of Europe and the rest of the world."""
_BY_NUMBER = dict(enumerate(_IN_ORDER_OF_NUMBER.split(), 1)) | _REGIONS | {0: ""}
_BY_SIGN = {
    "A": "AT",
    "B": "BE",
    "D": "DE",
    "E": "ES",
    "F": "FR",
    "FL": "LI",
    "GBG": "GG",
    "GBJ": "JE",
    "GBM": "IM",
    "GBZ": "GI",
    "H": "HU",
    "HKJ": "JO",
    "I": "IT",
    "KS": "KG",
    "L": "LU",
    "M": "MT",
    "MGL": "MN",
    "N": "NO",
    "NMK": "MK",
    "P": "PT",
    "RKS": "XK",
    "RL": "LB",
    "RSM": "SM",
    "S": "SE",
    "SLO": "SI",
    "UK": "GB",
    "UNK": "",
    "V": "VA",
}
"""The signs that are not also the nation's two or three letters in ISO 3166."""
_NO_NATIONS = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
"""Babel lists these among its territories."""


def nation_code(given: str | int | None) -> str:
    """Give the nation's code, which is empty if none is given or it is given as unknown. Refuse any other by name."""
    code = _understood("" if given is None else str(given))
    if code is None:
        message = Message(
            "{found!r} is no nation: give its ISO code, its sign or its tachograph number, such as AT, A or 1",
            found=str(given)[:40],
        )
        raise BadPoint("bad_identity", message)
    return code


def code_of_stored(nation: str) -> str:
    """Like `nation_code`, for the nation in a stored key. One that is not understood stays as it is."""
    code = _understood(nation)
    return nation if code is None else code


@lru_cache(maxsize=1000)
def _understood(text: str) -> str | None:
    name = letters(text)
    if not name:
        return "" if text.strip() in ("", "-") else None
    if name.isdecimal():
        may_be_iso_number = len(name) == 3 and name.startswith("0")  # 040 is Austria there, and 40 is Poland here
        if may_be_iso_number or len(name) > 3 or name != text.strip():
            return None
        return _BY_NUMBER.get(int(name))
    if name in _BY_NUMBER.values():
        return name
    return _BY_SIGN.get(name, _of_the_world().get(name))


@cache
def _of_the_world() -> dict[str, str]:
    """Each nation's code, by itself, by its three letters, and by its name in the languages of our pages."""
    codes = {}
    for language in ("en", "zh"):
        for code, name in Locale(language).territories.items():
            if code.isalpha() and code not in _NO_NATIONS:
                codes[code] = code
                codes[letters(name)] = code
    for alias, successors in get_global("territory_aliases").items():
        if len(alias) == 3 and alias.isalpha() and len(successors) == 1 and successors[0] in codes:
            codes[alias] = successors[0]
    return codes
