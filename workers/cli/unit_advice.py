"""The command that puts right an import whose units were probably misread."""

import re
import shlex
from collections import defaultdict
from pathlib import Path

Options = tuple[tuple[str, str], ...]
"""Flags with their values, such as (("--speed-unit", "mph"),)."""


def command(
    arguments: list[str], paths: list[Path], units: dict[str, dict[str, str]], replaces: int | None
) -> str | None:
    """Return the command line that imports the same inputs in the right units, or None if none was misread.

    `arguments` are the import's own. `units` gives, for each input and field, the unit that it seems to have, which is
    empty if the data bear out the one that was used. Inputs that need different options are imported apart.
    """
    inputs_by_fix = defaultdict[Options, list[str]](list)
    for name, by_field in units.items():
        fix = tuple((f"--{field}-unit", unit) for field, unit in sorted(by_field.items()) if unit)
        inputs_by_fix[fix].append(name)
    fixes = sorted(fix for fix in inputs_by_fix if fix)
    if not fixes:
        return None

    replacing: Options = (("--replace", str(replaces)),) if replaces else ()
    sound_inputs = inputs_by_fix.get((), [])
    flags_borne_out = {f"--{field}-unit" for name in sound_inputs for field in units[name]}
    first_fix, *other_fixes = fixes
    would_spoil_others = any(flag in flags_borne_out for flag, _ in first_fix)
    if not other_fixes and not would_spoil_others:
        return _line(arguments, first_fix + replacing)

    subcommand, *rest = arguments
    shared = [word for word in rest if Path(word) not in paths]
    lines = [_line([subcommand, *inputs_by_fix[first_fix], *shared], first_fix + replacing)]
    for fix in other_fixes:
        lines.append(_line([subcommand, *inputs_by_fix[fix], *shared], fix))
    if sound_inputs:
        lines.append(_line([subcommand, *sound_inputs, *shared], ()))
    return " && ".join(lines)


def _line(arguments: list[str], options: Options) -> str:
    """Return the command with these options in the place of their old values, of `--replace` and of `--dry-run`."""
    dropped = {"--replace", *dict(options)}
    kept = list[str]()
    words = iter(arguments)
    for word in words:
        flag, _, _ = word.partition("=")
        if word in dropped:
            next(words, None)  # its value
        elif word != "--dry-run" and flag not in dropped:
            kept.append(word)
    added = [word for option in options for word in option]
    line = shlex.join(["mileage", *kept, *added])
    for word in kept:
        may_hold_a_password = re.match(r"[\w+]+://.*(@|\?)", word)
        if may_hold_a_password:
            return line.replace(shlex.quote(word), '"$MILEAGE_SQL_URL"')
    return line
