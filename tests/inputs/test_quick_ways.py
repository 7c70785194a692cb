"""The quick ways through a plain file give what the general ones do."""

import csv
import io
import random

import pytest

from mileage.inputs.angles import read_angle
from mileage.inputs.files.delimited import open_delimited


def test_a_decimal_is_read_as_the_very_number_that_python_reads():
    chance = random.Random(1)
    texts = ["-0", "-0.0", "5.", ".5", "-.5", "+3.25", " 7.5 ", "1e3", "1_0.5", "٣.٥", "0" * 20 + ".1", "9" * 16, "inf"]
    for _ in range(20_000):
        digits = "".join(chance.choices("0123456789", k=chance.randint(1, 18)))
        point_at = chance.randint(0, len(digits))
        texts.append(chance.choice(["", "-"]) + digits[:point_at] + "." + digits[point_at:])

    assert [read_angle(text, "latitude", ".").hex() for text in texts] == [float(text).hex() for text in texts]


@pytest.mark.parametrize("separator", [",", "\t", " ", "，"])
def test_lines_are_split_and_numbered_as_the_csv_module_does_it(separator):
    chance = random.Random(2)
    pieces = ["a", "b c", "7", "名", separator, separator, separator, "\n", "\r\n", "\r", " ", '"x\ny"']
    for _ in range(500):
        text = "head\n" + "".join(chance.choices(pieces, k=25))
        lines = list(io.StringIO(text, newline=""))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
        expected = []
        number = 1
        for cells in reader:
            expected.append((number, cells))
            number = reader.line_num + 1

        table = open_delimited(iter(lines), lambda names: names == ["head"], separator)

        assert list(table.rows) == expected[1:]
