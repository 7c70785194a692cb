"""From a row's cells to the values of the fields."""

from mileage.inputs.files.table import Cells
from mileage.inputs.mapping import FIELDS
from mileage.inputs.rows import Values
from mileage.inputs.shapes.positions import with_hemisphere


class Picker:
    """`indexes` has each field's column, and `hemispheres` the columns that say north or south, and east or west."""

    def __init__(self, indexes: dict[str, int], hemispheres: dict[str, int]) -> None:
        self._values: list[object] = [None] * len(FIELDS)
        self._columns = [(FIELDS.index(field), column) for field, column in indexes.items() if field in FIELDS]
        self._hemispheres = [(FIELDS.index(field), column) for field, column in hemispheres.items()]

    def pick(self, cells: Cells) -> Values:
        """The row must be at least as long as the header. The next call overwrites the list that this gives."""
        values = self._values
        for place, column in self._columns:
            values[place] = cells[column]
        for place, column in self._hemispheres:
            values[place] = with_hemisphere(values[place], cells[column])
        return values
