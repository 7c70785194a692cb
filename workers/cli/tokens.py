"""Commands for the tokens of the HTTP API."""

from typing import Annotated

import typer

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.billing import month_reports
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from workers import runtime
from workers.cli.options import Form
from workers.cli.output import Format, say, show

app = typer.Typer(no_args_is_help=True)

ROLES = (
    "metrics reads /metrics. ingest posts points and packages. read reads everything. "
    "clerk also imports, corrects, assigns and accepts. write also prices, closes and erases."
)


@app.command()
def create(
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False, help=ROLES)],
    customer: Annotated[
        str | None, typer.Option(metavar="NAME", help="It sees only this customer's statements and vehicles.")
    ] = None,
) -> None:
    """Print a new token. It cannot be shown again, and from now on every route needs one."""
    key = None if customer is None else month_reports.customer_key(runtime.store(), customer)
    if key and not role.includes(Role.READ):
        raise MileageError(
            Message("a customer's token only reads, which the role {role} may not: give --role read", role=role)
        )
    if key and role is not Role.READ:
        say("A customer's token only reads, whatever its role.")
    print(tokens.create(runtime.store(), name, Role.READ if key else role, key))


@app.command("list")
def list_(form: Form = Format.TABLE) -> None:
    """List the tokens by name."""
    show(tokens.COLUMNS, tokens.listed(runtime.store()), form)


@app.command()
def revoke(name: str) -> None:
    """Stop a token from working, at once."""
    tokens.revoke(runtime.store(), name)
    say("Revoked.")
