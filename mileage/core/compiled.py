"""Loading the compiled modules in place of their sources, if they were built from exactly these sources.

They are kept apart, so that an edited source is never hidden by an old build. MILEAGE_COMPILED=false turns them off.
"""

import hashlib
import json
import os
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
FOLDER = ROOT / "mileage" / "_compiled" / str(sysconfig.get_config_var("SOABI"))
MANIFEST = FOLDER / "built.json"


def digest(sources: list[str]) -> str:
    """Every process does this as it starts, and `pathlib` would double the time."""
    content = hashlib.sha256()
    for name in sources:
        with open(os.path.join(ROOT, name), "rb", buffering=0) as file:
            content.update(file.read())
    return content.hexdigest()


def why_not_built() -> str | None:
    if not MANIFEST.exists():
        return "it was installed with no C compiler"
    built = json.loads(MANIFEST.read_text())
    try:
        is_current = digest(built["sources"]) == built["digest"]
    except FileNotFoundError:
        is_current = False
    return None if is_current else "the sources have changed since they were compiled: run `make install`"


def __getattr__(name: str) -> type:
    """Compiled code looks up the classes of `fields.pxd` here. Any object may stand for one: `fields.h` checks."""
    if name.startswith("C"):
        return object
    raise AttributeError(name)


class _Finder:
    def __init__(self, modules: list[str]) -> None:
        self._files = {name: FOLDER / (name.replace(".", "/") + EXTENSION_SUFFIXES[0]) for name in modules}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self._files[name]) if name in self._files else None


_is_off = os.environ.get("MILEAGE_COMPILED", "").lower() in ("false", "0", "no", "off")
WHY_NOT = "MILEAGE_COMPILED is false" if _is_off else why_not_built()
"""None if the compiled modules are in use."""
if WHY_NOT is None and __name__ == "mileage.core.compiled":
    sys.meta_path.insert(0, _Finder(json.loads(MANIFEST.read_text())["modules"]))
