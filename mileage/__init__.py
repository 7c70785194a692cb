"""Daily vehicle distance that a fleet can bill on.

Only the names in `__all__` are public; docs/python.md describes them. Every submodule is internal.
"""

from mileage import compiled  # noqa: F401 (it must come first)
from mileage.api import Day, Report, daily_distance, daily_distance_frame
from mileage.database import Database
from mileage.errors import MileageError

__all__ = ["Database", "Day", "MileageError", "Report", "daily_distance", "daily_distance_frame"]
