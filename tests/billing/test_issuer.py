"""Who the documents are from."""

import base64
import io
import json

import pytest
import sqlalchemy as sa
from PIL import Image
from pypdf import PdfReader

from mileage.accounts import tokens
from mileage.billing import billing_schema, documents, month_reports
from mileage.core.errors import MileageError
from tests.billing.driving import drives
from tests.web.test_writes import client

RED, BLUE = (255, 0, 0), (0, 0, 255)


def picture(colour, size=(60, 20), form="PNG"):
    out = io.BytesIO()
    Image.new("RGB", size, colour).save(out, form)
    return out.getvalue()


def logo_of(store, number):
    out = io.BytesIO()
    documents.write(out, documents.Form.PDF, [month_reports.document(store, number, None)], None, store)
    return [(each.image.size, each.image.convert("RGB").getpixel((0, 0))) for each in PdfReader(out).pages[0].images]


def test_a_document_keeps_the_issuer_and_the_logo_that_it_was_issued_with(office, store):
    billing = office.billing
    drives(store, "van", ("2026-06-02T08:00", 0, 10))
    billing.assign("van", "Acme", "2026-05-01")
    billing.close("2026-05", force=True)
    first = billing.set_issuer("Harbour", address="1 Quay Road", phone="5550", logo=picture(RED))
    billing.close("2026-06", force=True)
    billing.close("2026-07", force=True)
    second = billing.set_issuer("Harbour Leasing", phone="", logo=picture(BLUE, (1080, 170)))
    billing.close("2026-08", force=True)

    office.undo_correction(second["id"], reason="a slip")
    assert (billing.issuer()["name"], billing.issuer()["phone"]) == ("Harbour", "5550")
    office.undo_correction(first["id"], reason="a slip")
    assert billing.issuer() is None
    may, june, july, august = (billing.document(number)["issuer"] for number in range(1, 5))
    assert (may, june) == (None, july)
    assert [(each["name"], each["address"], each["phone"]) for each in (june, august)] == [
        ("Harbour", "1 Quay Road", "5550"),
        ("Harbour Leasing", "1 Quay Road", ""),
    ]
    assert [logo_of(store, number) for number in (1, 2, 4)] == [[], [((60, 20), RED)], [((540, 85), BLUE)]]
    billing.set_issuer("Harbour", logo=picture(RED))
    with store.engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(billing_schema.logos)) == 2


def test_what_cannot_be_an_issuer_is_refused_and_not_logged(office, tmp_path):
    (tmp_path / "empty.png").touch()
    for given, cause in [
        ({}, "give the issuer's name"),
        ({"address": "1 Quay Road"}, "needs a name"),
        ({"name": "x" * 201}, "longer than 200"),
        ({"name": "a", "email": "nobody"}, "not a mail address"),
        ({"name": "a", "logo": tmp_path / "missing.png"}, "cannot be read"),
        ({"name": "a", "logo": tmp_path / "empty.png"}, "PNG or JPEG"),
        ({"name": "a", "logo": picture(RED, form="GIF")}, "PNG or JPEG"),
        ({"name": "a", "logo": picture(RED)[:60]}, "PNG or JPEG"),
        ({"name": "a", "logo": picture(RED, (4001, 1))}, "4,000 pixels"),
        ({"name": "a", "logo": picture(RED) + bytes(2_000_000)}, "2 MB"),
    ]:
        with pytest.raises(MileageError, match=cause):
            office.billing.set_issuer(**given)
    assert (office.billing.issuer(), office.log()) == (None, [])


def test_the_command_enters_and_shows_it_and_a_close_without_one_gives_a_hint(mileage, tmp_path):
    (tmp_path / "logo.jpg").write_bytes(picture(RED, form="JPEG"))
    mileage("vehicle", "van")
    mileage("assign", "van", "Acme", "--from", "2026-05-01")
    assert mileage("close", "2026-05", "--force").stderr.count("mileage issuer") == 1
    assert "only once" in mileage("issuer", "Harbour", "--name", "Quay").stderr
    assert mileage("issuer", "Harbour", "--logo", "logo.jpg", "--seal").returncode == 0
    assert mileage("issuer").stdout.split() == ["name", "Harbour", "logo", "yes", "seal", "yes"]
    mileage("issuer", "--name", "Quay", "--logo", "", "--no-seal")
    assert mileage("issuer").stdout.split() == ["name", "Quay"]
    assert "issuer" not in mileage("close", "2026-06", "--force").stderr
    assert json.loads(mileage("statement", "--number", 2, "--format", "json").stdout)["issuer"]["name"] == "Quay"


def test_the_routes_take_a_logo_in_base64(store, database_url, serve):
    with client(serve(database_url).web, tokens.create(store, "office", tokens.Role.WRITE)) as api:
        assert api.get("issuer").json() == {"issuer": None}
        assert "Base64" in api.post("issuer", json={"name": "Harbour", "logo": "logo.png"}).json()["error"]
        large = picture(RED) + bytes(1_900_000)
        assert api.post("issuer", json={"name": "Harbour", "logo": base64.b64encode(large).decode()}).is_success
        issuer = api.get("issuer").json()["issuer"]
    assert (issuer["name"], len(issuer["logo"])) == ("Harbour", 64)
