"""A file that is given to the wrong command is told what it is, and where it belongs."""

from pathlib import Path

import pytest

from tests.inputs.importing import driven, load

NOT_TEXT = b"\xff\xd8\xff\xe0 and so on"


@pytest.mark.parametrize("command", [("import",), ("assign", "--file")])
@pytest.mark.parametrize(
    ("name", "what"), [("june.PDF", "a PDF"), ("dash.jpg", "a picture"), ("log.docx", "a document of Word")]
)
def test_a_file_that_is_no_table_is_named_by_its_ending(mileage, command, name, what):
    Path(name).write_bytes(NOT_TEXT)
    result = mileage(*command, name)
    assert (result.returncode, f"{name}: it is {what}" in result.stderr, "encoding" in result.stderr) == (
        1,
        True,
        False,
    )


def test_a_named_format_goes_before_the_ending(mileage):
    content = "vehicle,time,odometer\nvan,2026-06-02 12:00,100\nvan,2026-06-02 12:05,105\n"
    load(mileage, "a.pdf", content, "--format", "csv")
    assert driven(mileage) == {"van": 5}
