"""Daily vehicle distance that a fleet can bill on.

Only the names in `__all__` are public; docs/python.md describes them. Every submodule is internal.
"""

from mileage.core import compiled  # noqa: F401 (it must come first)

# isort: split
from mileage.api.database import Database
from mileage.api.in_memory import Day, Report, daily_distance, daily_distance_frame
from mileage.core.errors import MileageError

__all__ = ["Database", "Day", "MileageError", "Report", "daily_distance", "daily_distance_frame"]
