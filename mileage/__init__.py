"""Daily vehicle distance that a fleet can bill on.

Only the names in `__all__` are public; docs/python.md describes them. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mileage.core import compiled  # noqa: F401 (it must come first)

__all__ = ["Database", "Day", "MileageError", "Report", "daily_distance", "daily_distance_frame"]

_MODULE_OF = {
    "Database": "mileage.api.database",
    "Day": "mileage.api.in_memory",
    "MileageError": "mileage.core.errors",
    "Report": "mileage.api.in_memory",
    "daily_distance": "mileage.api.in_memory",
    "daily_distance_frame": "mileage.api.in_memory",
}

if TYPE_CHECKING:
    from mileage.api.database import Database
    from mileage.api.in_memory import Day, Report, daily_distance, daily_distance_frame
    from mileage.core.errors import MileageError
else:

    def __getattr__(name: str) -> object:
        """Load a public name when it is asked for. Else every submodule would load all the features."""
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'mileage' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *__all__])
