"""Naming an option that takes one value and was given several."""

import sys
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class NamingRepeats(TyperCommand):
    """It names no value, which may be a password."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                print(f"{option.opts[0]} was given {times} times, and only the last is used.", file=sys.stderr)
        return super().parse_args(ctx, args)
