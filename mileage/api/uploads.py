"""Loading a file that was sent to us, which the log and the messages call by its sender's name for it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.core.identity import is_printable
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.inputs.files.opening import as_upload

MAX_BYTES = 512 << 20
MAX_NAME_BYTES = 255


class UploadKind(StrEnum):
    POINTS = "points"
    ASSIGNMENTS = "assignments"
    CUSTOMERS = "customers"
    VEHICLES = "vehicles"
    READINGS = "readings"
    MASTER_DATA = "master-data"
    JOBS = "jobs"


@contextmanager
def place_for(name: str) -> Iterator[Path]:
    """Give a path at which to save an upload, in a folder that is deleted when the block ends.

    The file keeps its name, since that tells the format, and sometimes the vehicle.
    """
    has_folder = Path(name).name != name or name == ".."
    if has_folder or not is_printable(name) or len(name.encode()) > MAX_NAME_BYTES:
        raise MileageError(Message("the name must be a file's own, without its folder"))
    with tempfile.TemporaryDirectory(prefix="mileage-upload-") as folder:
        yield Path(folder, name)


def load(
    store: Store,
    user: str,
    path: Path,
    kind: UploadKind,
    replace: int | None,
    dry_run: bool,
    reason: str,
    **mapping: Any,
) -> dict[str, Any]:
    """Load a saved upload on this user's behalf. No note or error names its temporary folder."""
    database = using(store, user)
    sheet_loaders: dict[UploadKind, Callable[..., dict[str, Any]]] = {
        UploadKind.ASSIGNMENTS: database.billing.load_assignments,
        UploadKind.CUSTOMERS: database.billing.load_customers,
        UploadKind.VEHICLES: database.load_vehicles,
        UploadKind.READINGS: database.load_readings,
        UploadKind.MASTER_DATA: database.events.load_master_data,
        UploadKind.JOBS: database.jobs.load,
    }
    if kind in sheet_loaders and (dry_run or replace is not None):
        message = Message("only points can be previewed or replaced: load the file, and undo it if it was wrong")
        raise MileageError(message)
    with as_upload(path):
        if kind in sheet_loaders:
            return sheet_loaders[kind](path, reason=reason, **mapping)
        return database.import_files(path, replace=replace, dry_run=dry_run, reason=reason, **mapping)
