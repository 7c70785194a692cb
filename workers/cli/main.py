"""The `mileage` command. Until a command is run, it loads no library but Typer."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from mileage.core.errors import MileageError
from workers.cli.on_demand import OnDemand

app = typer.Typer(cls=OnDemand, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("mileage"))
        raise typer.Exit


@app.callback()
def _top(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Daily vehicle distance that a fleet can bill on. Settings come from the environment or .env."""
    from workers import runtime

    atexit.register(runtime.close)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
    atexit.register(gc.freeze)  # else leaving takes a fifth of a second to collect what the system frees anyway
    try:
        app()
    except MileageError as error:
        from workers.cli.output import printable

        sys.exit(printable(f"Error: {error}"))
    except BrokenPipeError:  # as in `mileage report | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from workers import runtime
        from workers.monitoring import checks

        if not isinstance(error, checks.SERVER_ERRORS):
            raise
        sys.exit(f"Error: {checks.explain(error, runtime.settings())}")
