"""Values at the edges of what a reader expects, and ways to spoil sound input."""

import re
from random import Random
from typing import Any

TIMES: list[Any] = [
    *("9999-12-31T23:59:59.9999999", "0001-01-01T00:00:00", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
    *("9999-12-31 23:59:60", "12/31/9999 11:59:60 PM", "0001-01-01 00:00 EST", "2026-06-02 12:00+99", "24:00:00"),
    *("2026-11-01 01:30:00", "2026-03-08 02:30:00", "9999-11-07 01:30:00", "1999-10-31 01:30:00", "99:99:99"),
    *("2006-10-17T04:00:00Z", "2000-01-01T00:00:00Z", "2099-12-31T23:59:59.9999Z", "01/02/2026", "260602", "235960"),
    *("Tue Jun 02 12:00:00 GMT+02:00 9999", "20260602T120000", "99991231_235959", "2026年6月2日 下午1时2分"),
]
TEXTS: list[Any] = [
    *("", " ", "\0", "\ud800", "\udcff", "²", "①", "٣", "İ", "ß" * 32, "x" * 300, "9" * 5000, "9" * 400, "\n", '"'),
    *("nan", "inf", "-inf", "1e999", "1e-999", "-0", "1,234", "1.234,5", "1_0", "0x10", "1e5 kn", "9" * 400 + " N"),
    *("49°99'99\"N", "4904.2N", "S 1e9", "POINT(1 2)", "[1, 2]", "91 181", "a=1 odometer=1e999", '{"odometer": [1]}'),
    *("jt808:", "jt808:jt808:1", "unknown", "UTC+99", "Time (UTC+99)", "Speed (²)", "Device:", "TimeZone", "../x"),
    *("[" * 3000 + "]" * 3000, "[" * 900 + "]" * 900, "\\ud800", "&#0;", "1e400"),
]
NUMBERS: list[Any] = [
    0,
    -1,
    0.5,
    90,
    -180,
    2**31,
    2**32 - 1,
    2**63,
    -(2**63),
    2**64,
    10**400,
    1e308,
    1e-320,
    36_526,
    2e13,
    1e11,
]
NESTED: list[Any] = [None, True, [], {}, [[]], [None], [[1, 2], []], {"value": {}}, [{"key": "a", "value": [1]}]]

_TOKEN = re.compile(rb'[^,;<>"\n*]+')
XML_VALUE = re.compile(rb'(?<=>)[^<]+|(?<==")[^"]+')


def odd_text(random: Random) -> str:
    return str(random.choice(random.choice([TIMES, TEXTS, NUMBERS])))


def odd_value(random: Random) -> Any:
    return random.choice(random.choice([TIMES, TEXTS, NUMBERS, NESTED, [float("nan"), float("inf")]]))


def spoil_tree(random: Random, tree: Any, share: float) -> Any:
    """A copy in which about that share of the values, at any depth, is odd, renamed or gone."""
    if random.random() < share:
        return odd_value(random)
    if isinstance(tree, list):
        return [spoil_tree(random, item, share) for item in tree if random.random() > share / 4]
    if isinstance(tree, dict):
        return {
            odd_text(random) if random.random() < share / 4 else name: spoil_tree(random, value, share)
            for name, value in tree.items()
        }
    return tree


def spoil_text(random: Random, data: bytes, token: re.Pattern[bytes] = _TOKEN) -> bytes:
    """Mostly keeps the syntax, so that the damage gets past the parser."""
    for _ in range(random.randint(1, 4)):
        if tokens := list(token.finditer(data)):
            start, end = random.choice(tokens).span()
            odd = odd_text(random).encode(errors="ignore")
            cut = random.randint(start, end)
            data = data[: random.choice([start, start, start, cut])] + odd + data[random.choice([end, end, cut]) :]
    return data if random.random() < 0.85 else spoil_bytes(random, data)


def spoil_bytes(random: Random, data: bytes) -> bytes:
    spoilt = bytearray(data)
    for _ in range(random.randint(1, 4)):
        at, size = random.randint(0, len(spoilt)), random.choice([1, 1, 1, 2, 4, 8])
        match random.randrange(8):
            case 0:
                del spoilt[at : at + random.choice([size, len(spoilt)])]
            case 1:
                spoilt[at:at] = spoilt[random.randint(0, at) : at][:200]
            case 2 | 3 | 4:
                spoilt[at : at + size] = bytes([random.choice(b"\0\1\x7e\x7f\x80\xfe\xff")]) * size
            case _:
                spoilt[at : at + size] = random.randbytes(size)
    return bytes(spoilt)
