"""The command that says who the documents are from."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mileage.billing.issuers import NO_ISSUER
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from workers.cli.billing import Text, billing, print_entry
from workers.cli.options import Form, Reason
from workers.cli.output import Format, say, show


def issuer(
    named: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The same as --name.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Your company's.")] = None,
    address: Text = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="For questions about a document.")] = None,
    phone: Text = None,
    tax_number: Annotated[str | None, typer.Option(metavar="TEXT", help="Or a registration number.")] = None,
    footer: Annotated[str | None, typer.Option(metavar="TEXT", help="Such as your bank account.")] = None,
    logo: Annotated[str | None, typer.Option(metavar="FILE", help="PNG or JPEG, of up to 2 MB.")] = None,
    seal: Annotated[bool | None, typer.Option("--seal/--no-seal", help="Leave room for a seal on a PDF.")] = None,
    form: Form = Format.TABLE,
    reason: Reason = "",
) -> None:
    """Say who the documents are from, or with no options show that. An empty text takes a detail away."""
    if named is not None and name is not None:
        raise MileageError(Message("give the name only once"))
    details: dict[str, Any] = {"name": name if named is None else named, "address": address, "email": email}
    details |= {"phone": phone, "tax_number": tax_number, "footer": footer, "seal": seal}
    details["logo"] = Path(logo) if logo else logo
    if any(value is not None for value in details.values()):
        print_entry("Entered", billing().set_issuer(reason=reason, **details))
        return
    found = billing().issuer()
    if found is None:
        say(NO_ISSUER)
    if form is not Format.TABLE:
        show(list(details), [found] if found else [], form)
    elif found:
        found["logo"] = bool(found["logo"])
        for field, value in found.items():
            if value:
                print(f"{field:<12}{'yes' if value is True else value}")
