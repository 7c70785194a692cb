"""The processes: bridge, Celery workers and the command line."""

import mileage.compiled  # noqa: F401 (some of these modules are compiled too)
