"""Records that have a device's name and a short label, such as OwnTracks' `topic` and `tid`. Some lack the name."""

from collections import defaultdict

from mileage.core.errors import BadPoint
from mileage.core.messages import Message
from mileage.inputs.columns import index_of
from mileage.inputs.files.table import Cells, Rows, Table
from mileage.inputs.shapes.widening import sampled


def with_every_name(table: Table, name: str, label: str) -> Table:
    """Fill the empty cells of the column `name`, by the column `label`.

    A record gets the name that the first rows have beside its label, or else the label itself. If they have several
    names beside it, the record is a bad row.
    """
    name_at = index_of(table.header, name)
    label_at = index_of(table.header, label)
    if name_at is None or label_at is None:
        return table
    table, sample = sampled(table)
    width = max(name_at, label_at) + 1
    names_by_label = defaultdict[str, set[str]](set)
    for cells in sample:
        if len(cells) >= width and cells[name_at]:
            names_by_label[str(cells[label_at])].add(str(cells[name_at]))

    def named(cells: Cells) -> Cells | BadPoint:
        its_label = str(cells[label_at])
        its_name, *others = names_by_label.get(its_label, [its_label])
        if others:
            message = Message(
                "it has no {name}, and several devices have its {label} {value!r}",
                name=name,
                label=label,
                value=its_label[:40],
            )
            return BadPoint("no_identity", message)
        return [*cells[:name_at], its_name, *cells[name_at + 1 :]]

    def filled(rows: Rows) -> Rows:
        for number, cells in rows:
            if isinstance(cells, BadPoint) or len(cells) < width or cells[name_at] or not cells[label_at]:
                yield number, cells
            else:
                yield number, named(cells)

    return table._replace(rows=filled(table.rows))
