"""Loading a command's module only when that command is run. Loading them all would take most of a short one's time."""

import ast
import gc
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from workers.cli.commands import PANELS, Command, Group
from workers.cli.repeats import NamingRepeats

_BY_NAME = {entry.name: entry for entries in PANELS.values() for entry in entries}


class _Commands(Mapping[str, Any]):
    """Every command by its name. Each is loaded when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        return _loaded(_BY_NAME[name])

    def __iter__(self) -> Iterator[str]:
        return iter(_BY_NAME)

    def __len__(self) -> int:
        return len(_BY_NAME)


class OnDemand(TyperGroup):
    """Gives the real commands to whoever asks for them. Only its own help makes do with stand-ins."""

    commands: Any

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _Commands()

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.commands = {
            entry.name: TyperCommand(entry.name, help=_help_of(entry), rich_help_panel=panel)
            for panel, entries in PANELS.items()
            for entry in entries
        }
        try:
            super().format_help(ctx, formatter)
        finally:
            self.commands = _Commands()


def _loaded(entry: Command | Group) -> Any:
    """Import the entry's module, and give the command that Typer makes of it."""
    module = _imported(entry.module)
    holder = typer.Typer()
    if isinstance(entry, Group):
        group: typer.Typer = getattr(module, entry.variable)
        for registered in group.registered_commands:
            registered.cls = NamingRepeats
        holder.add_typer(group, name=entry.name, help=entry.help)
    else:
        settings = {"ignore_unknown_options": entry.takes_a_negative_number}
        register = holder.command(entry.name, cls=NamingRepeats, context_settings=settings)
        register(getattr(module, entry.function))
    return typer.main.get_group(holder).commands[entry.name]


@cache
def _imported(module: str) -> ModuleType:
    """What an import makes lasts as long as the process, so the garbage collector need never look through it."""
    gc.disable()
    try:
        return import_module(f"workers.cli.{module}")
    finally:
        gc.freeze()
        gc.enable()


def _help_of(entry: Command | Group) -> str | None:
    if isinstance(entry, Group):
        return entry.help
    return _docstrings(entry.module)[entry.function]


@cache
def _docstrings(module: str) -> dict[str, str | None]:
    """Read the docstring of each function from a module's source, without running it."""
    source = Path(__file__).with_name(f"{module}.py").read_bytes()
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    return {function.name: ast.get_docstring(function) for function in functions}
