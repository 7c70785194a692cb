"""The processes: bridge, Celery workers and the command line."""

import gc

gc.set_threshold(50_000)  # imports and batches make millions of objects, and hardly any cycles

import mileage.core.compiled  # noqa: E402, F401 (some of these modules are compiled too)
