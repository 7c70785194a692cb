"""The command that puts right an import whose units were probably misread."""

import re
import shlex
from collections import defaultdict
from pathlib import Path

Fixes = tuple[tuple[str, str], ...]


def command(
    arguments: list[str], paths: list[Path], units: dict[str, dict[str, str]], replaces: int | None
) -> str | None:
    """`arguments` are the import's own, and `units` are by input. Files that bear out their unit go in apart."""
    groups = defaultdict[Fixes, list[str]](list)
    for name, found in units.items():
        groups[tuple((f"--{field}-unit", unit) for field, unit in sorted(found.items()) if unit)].append(name)
    wrong = sorted(filter(None, groups))
    if not wrong:
        return None
    in_place = [("--replace", str(replaces))] * bool(replaces)
    fitting = {f"--{field}-unit" for name in groups.get((), ()) for field in units[name]}
    if len(wrong) == 1 and not fitting & dict(wrong[0]).keys():
        return _line(arguments, [*wrong[0], *in_place])
    options = [word for word in arguments[1:] if Path(word) not in paths]
    return " && ".join(
        _line([arguments[0], *groups[fixes], *options], [*fixes, *in_place * (fixes == wrong[0])])
        for fixes in sorted(groups, key=lambda fixes: (not fixes, fixes))
    )


def _line(arguments: list[str], flags: list[tuple[str, str]]) -> str:
    dropped, kept, words = {"--replace", *dict(flags)}, list[str](), iter(arguments)
    for word in words:
        if word in dropped:
            next(words, None)
        elif word != "--dry-run" and word.partition("=")[0] not in dropped:
            kept.append(word)
    line = shlex.join(["mileage", *kept, *(word for flag in flags for word in flag)])
    secret = next((word for word in kept if re.match(r"[\w+]+://.*(@|\?)", word)), None)  # it may hold a password
    return line.replace(shlex.quote(secret), '"$MILEAGE_SQL_URL"') if secret else line
