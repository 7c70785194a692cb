"""What the files of each kind of document say, and what they are called."""

import csv
import io
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from msgspec import structs
from pypdf import PdfReader

from mileage.billing import documents, links, month_reports, reasons
from mileage.billing.statement import Charge, Difference
from mileage.core.wording import Language
from tests.billing.driving import drives

ADDRESS = "https://fleet.example.org"
PAGE = "/#/vehicle?vehicle=van&from=2026-06-01&to=2026-06-30&merged=true"
JUNE, JULY, FINAL, CREDIT_NOTE, CORRECTED = range(1, 6)


@pytest.fixture
def lease(office, store):
    """A van on L-7 drives 100 km in June, of which 10 are taken off and 40 waived. 5 more come after the close."""
    billing = office.billing
    billing.set_issuer("Harbour <i>Leasing", tax_number="9133", footer="Pay to 6222.", seal=True)
    billing.set_plan("Lease", per_km="2.00", currency="CNY", included_km=10, fee=300, minimum=400, allowance="term")
    drives(store, "van", ("2026-06-02T08:00", 0, 60), ("2026-06-03T08:00", 60, 100))
    billing.assign("van", "Acme", "2026-06-01", "2026-08-16", plan="Lease", contract="L-7")
    office.adjust("van", "2026-06-02", -10, reason="our own errand")
    billing.waive("van", "2026-06-03", "2026-06-04", reason="in the <b>workshop")
    billing.close("2026-06", force=True)
    office.adjust("van", "2026-06-02", 5, reason="the yard")
    billing.credit("Acme", 150, reason="goodwill")
    billing.close("2026-07", force=True)
    billing.close_contract("L-7", force=True)
    billing.reissue("2026-06", "Acme", reason="5 km were missing", force=True)


def written(store, form, statements, language=None):
    out = io.BytesIO()
    documents.write(out, documents.Form(form), statements, language, store)
    return out


def pages(store, statements, language=None):
    reader = PdfReader(written(store, "pdf", statements, language))
    return [re.sub(r"\s", "", page.extract_text()) for page in reader.pages]


def document(store, number):
    return month_reports.document(store, number, None)


def missing(store, number, language, *wanted):
    text = "".join(pages(store, [document(store, number)], language))
    return [each for each in wanted if each.replace(" ", "") not in text]


def test_each_kind_of_document_says_what_it_is_and_why_in_both_languages(lease, store):
    english = {
        JUNE: [
            "Distance statement 2026-06, no. 1",
            "Harbour <i>Leasing",
            "Tax number 9133",
            "Pay to 6222.",
            "The issuer's seal",
            "Period 2026-06-01 00:00 – 2026-07-01 00:00 Contract L-7",
            "Odometer at the start Odometer at the end The end less the start adjusted by hand Distance",
            "1,000.000 1,100.000 100.000 -10.000 90.000",
            "in the <b>workshop (40.000)",
            "1 × 300 a month 300.00",
            "1 × 400.00 a month 100.00",
            "Total of all lines 90.000 10.000 CNY 400.00",
        ],
        JULY: [
            "2026-06: an adjustment by hand +5.000",
            "goodwill -150.00",
            "Total of all lines 5.000 10.000 CNY 250.00",
        ],
        FINAL: [
            "Final statement 2026-08, no. 3",
            "The km that count in the whole term (55.000) 24.839",
            "30.161 × 2.00 60.32",
        ],
        CREDIT_NOTE: ["Credit note 2026-06, no. 4", "Cancels statement no. 1", "5 km were missing", "-400.00 CNY"],
        CORRECTED: ["Replaces statement no. 1", "5 km were missing", "offsets what document 2 has for it -5.000"],
    }
    chinese = {
        JUNE: ["第 1 号", "出具方（盖章）", "合同 L-7", "期末减期初 人工调整", "第 1 页，共"],
        FINAL: ["结算单"],
        CREDIT_NOTE: ["红字对账单", "冲销第 1 号对账单"],
        CORRECTED: ["替代第 1 号对账单", "抵消第 2 号单据中该月的金额"],
    }
    for language, wanted in ((Language.ENGLISH, english), (Language.CHINESE, chinese)):
        for number, texts in wanted.items():
            assert missing(store, number, language, *texts) == []
    taken_back = document(store, CREDIT_NOTE).lines[0]
    assert (taken_back.km, taken_back.odometer_end_km, taken_back.differences) == (-90, None, [])

    assert [documents.file_name(document(store, number)) for number in range(1, 6)] == [
        "2026-06 Acme",
        "2026-07 Acme",
        "2026-08 Acme, final 3",
        "2026-06 Acme, credit note 4",
        "2026-06 Acme, corrected 5",
    ]
    text = written(store, "csv", [document(store, JUNE)]).getvalue().decode("utf-8-sig")
    distance, waiver, *_ = csv.DictReader(text.splitlines())
    assert (distance["number"], distance["contract"], waiver["reason"]) == ("1", "L-7", "in the <b>workshop")
    assert distance["differences"] == "adjusted by hand -10.000"
    text = written(store, "csv", [document(store, JUNE)], Language.CHINESE).getvalue().decode("utf-8-sig")
    headings, *_ = csv.reader(text.splitlines())
    assert (len(set(headings)), "人工调整 -10.000" in text) == (len(documents.LINE_COLUMNS), True)


def test_every_page_has_its_customer_its_number_and_its_place_however_long_the_text_is(lease, store):
    june = document(store, JUNE)
    differences = [Difference(reason.id, 1) for reason in reasons.ALL]
    charges = [Charge(1, Decimal(1), f"zone {number}") for number in range(70)]
    tall = structs.replace(june.lines[0], differences=differences, charges=charges)
    waiver = structs.replace(june.lines[1], reason="修" * 500)
    issuer = structs.replace(june.issuer, name="港" * 200, address="路" * 500, footer="款" * 500, phone="1" * 100)
    long = structs.replace(june, name="北" * 200, address="街" * 500, issuer=issuer, lines=[tall, *[waiver] * 5])

    *of_long, last = pages(store, [long, structs.replace(document(store, JULY), lines=[])])
    assert len(of_long) > 3
    for number, text in enumerate(of_long, 1):
        assert f"{'北' * 200};Distancestatement2026-06,no.1Page{number}of{len(of_long)}" in text
    assert "Acme;Distancestatement2026-07,no.2Page1of1" in last
    assert ("".join(of_long).count("修"), "zone69" in "".join(of_long)) == (2500, True)


def test_links_are_whole_and_a_pdf_has_them_only_once_the_pages_have_an_address(lease, store, office):
    assert office.billing.document(JUNE)["lines"][0]["link"] == "http://127.0.0.1:8080" + PAGE
    assert "#/" not in "".join(pages(store, [document(store, JUNE)]))

    store = replace(store, settings=store.settings.model_copy(update={"mileage_web_url": ADDRESS + "/"}))
    june = document(store, JUNE)
    assert ADDRESS + PAGE in "".join(pages(store, [june]))
    assert ADDRESS + PAGE in written(store, "json", [june]).getvalue().decode()

    released = structs.replace(june, start="", lines=[structs.replace(june.lines[0], link=PAGE[1:])])
    assert links.for_programs(released, store.settings).lines[0].link == PAGE[1:]
    assert ADDRESS + PAGE in "".join(pages(store, [released]))
    assert ADDRESS + PAGE in written(store, "csv", [released]).getvalue().decode()
