"""Who the documents are from."""

import base64

from fastapi import APIRouter, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from workers.web.access import BULK_BYTES, needs
from workers.web.models import statements as models
from workers.web.models.changes import Done
from workers.web.routes.parameters import NoQuery, Opened, Parameters, Reason
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


class Issuer(Parameters):
    name: str | None = Field(None, description="Your company's. What is left out stays as it was.")
    address: str | None = Field(None, description="An empty text takes it away, like any detail but the name.")
    email: str | None = Field(None, description="For questions about a document.")
    phone: str | None = Field(None, description="For questions about a document.")
    tax_number: str | None = Field(None, description="Or a registration number.")
    footer: str | None = Field(None, description="Such as your bank account.")
    logo: str | None = Field(None, description="A PNG or JPEG file of up to 2 MB, in Base64.")
    seal: bool | None = Field(None, description="Leave room for a seal on a PDF.")
    reason: Reason = ""


@router.get("/issuer", summary="Who the next documents are from", response_model=models.CurrentIssuer)
@needs(Role.READ)
def get_issuer(database: Opened, _: NoQuery) -> Response:
    return as_json({"issuer": database.billing.issuer()})


@router.post("/issuer", summary="Say who the next documents are from", response_model=Done)
@needs(Role.WRITE, BULK_BYTES)
def post_issuer(database: Opened, body: Issuer, _: NoQuery) -> Response:
    logo = None if body.logo is None else _decoded(body.logo)
    return as_json(database.billing.set_issuer(**body.model_dump(exclude={"logo"}), logo=logo))


def _decoded(logo: str) -> bytes:
    try:
        return base64.b64decode("".join(logo.split()), validate=True)
    except ValueError:
        raise MileageError(Message("give the logo's file in Base64")) from None
