"""Compiling each module that has a `.pxd` beside it into `mileage/_compiled`. With no compiler, nothing is.

Hatchling runs this for a wheel or an editable install. `python hatch_build.py` does it again after a change.
"""

import ast
import json
import os
import runpy
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent.resolve()
LOADER = runpy.run_path(str(ROOT / "mileage/compiled.py"))
FLAGS = ["-O2", "-g0", "-ffp-contract=off"]  # a fused multiply and add would give other digits than Python's
RECORDS = {
    "mileage/point.py": ["Point"],
    "mileage/rules.py": ["SegmentRules", "EstimateRules"],
    "mileage/distance/totals.py": ["GpsTotals"],
    "mileage/distance/steps.py": ["Heading"],
    "mileage/distance/gps_state.py": ["Slow", "GpsState"],
    "mileage/distance/odometer_state.py": ["Reading", "OdometerState"],
    "mileage/distance/estimate.py": ["Estimate"],
    "mileage/distance/segments.py": ["Segments"],
    "workers/bridge/buffer.py": ["Run"],
}
"""The classes that a `.pxd` can name, with a C in front, to read and write their fields as C values."""
C_TYPES = {"int": "long long", "float": "double", "Positive": "double", "bool": "bint"}
PROPERTY = """
        @property
        cdef inline {kind} {name}(self):
            return GET_FIELD(self, b"{name}")
        @{name}.setter
        cdef inline void {name}(self, {kind} value) noexcept:
            SET_FIELD(self, b"{name}", value)"""


class Compile(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if compile_all() and version != "editable":
            build_data |= {"pure_python": False, "infer_tag": True}
            build_data["force_include"][str(LOADER["FOLDER"])] = str(LOADER["FOLDER"].relative_to(ROOT))


def compile_all() -> bool:
    from setuptools.errors import BaseError, CCompilerError

    if LOADER["why_not_built"]() is None:
        return True
    shutil.rmtree(LOADER["FOLDER"].parent, ignore_errors=True)
    types = [path.relative_to(ROOT) for package in ("mileage", "workers") for path in (ROOT / package).rglob("*.pxd")]
    modules = {".".join(path.with_suffix("").parts): path.with_suffix(".py") for path in sorted(types)}
    try:
        if not shutil.which(os.environ.get("CC", sysconfig.get_config_var("CC") or "cc").split()[0]):
            raise CCompilerError("there is no C compiler")
        _build(modules)
    except (BaseError, CCompilerError) as error:
        print(f"mileage will run uncompiled, and slower: {error}", file=sys.stderr)
        return False
    sources = sorted({*map(Path.as_posix, [*types, *modules.values()]), *RECORDS, "mileage/fields.h"})
    built = {"modules": list(modules), "sources": sources, "digest": LOADER["digest"](sources)}
    LOADER["MANIFEST"].write_text(json.dumps(built))
    return True


def _build(modules: dict[str, Path]) -> None:
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "fields.pxd").write_text("\n".join(_fields()))
        includes, jobs = [str(ROOT / "mileage")], os.cpu_count() or 1
        wanted = [Extension(name, [str(path)], includes, extra_compile_args=FLAGS) for name, path in modules.items()]
        directives = {"language_level": 3, "annotation_typing": False, "infer_types": True}
        options = {"include_path": [scratch, str(ROOT)], "build_dir": scratch, "nthreads": jobs, "quiet": True}
        with chdir(ROOT):
            extensions = cythonize(wanted, compiler_directives=directives, **options)
            command: Any = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
            command.build_lib, command.build_temp, command.parallel = str(LOADER["FOLDER"]), scratch, jobs
            command.ensure_finalized()
            command.run()


def _fields() -> Iterator[str]:
    """`fields.pxd`: for each class, a C property for each annotated field."""
    kinds = C_TYPES | {
        f"{name}{rest}": f"C{name}" for some in RECORDS.values() for name in some for rest in ("", " | None")
    }
    yield 'cdef extern from "fields.h":'
    yield "    object GET_FIELD(object, const char *)"
    yield "    void SET_FIELD(object, const char *, object)"
    for path, some in RECORDS.items():
        for node in ast.parse((ROOT / path).read_text()).body:
            if isinstance(node, ast.ClassDef) and node.name in some:
                yield f"    ctypedef class mileage.compiled.C{node.name} [object AnyObject, check_size ignore]:"
                for field in (each for each in node.body if isinstance(each, ast.AnnAssign)):
                    kind = kinds.get(ast.unparse(field.annotation), "object")
                    yield PROPERTY.format(name=ast.unparse(field.target), kind=kind)


if __name__ == "__main__":
    compile_all()
