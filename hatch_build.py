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
LOADER = runpy.run_path(str(ROOT / "mileage/core/compiled.py"))
PACKAGES = "mileage", "workers"
# A fused multiply and add would give other digits than Python's.
FLAGS = ["-O2", "-g0", "-w", "-fno-plt", "-ffp-contract=off"]
RECORDS = {
    "mileage/core/point.py": ["Point", "PackedArrival"],
    "mileage/core/rules.py": ["SegmentRules", "EstimateRules"],
    "mileage/distance/totals.py": ["GpsTotals"],
    "mileage/distance/steps.py": ["Speeds", "Heading"],
    "mileage/distance/gps_state.py": ["Excursion", "Slow", "Shuttle", "HalfFixes", "Pace", "GpsState"],
    "mileage/distance/odometer_state.py": ["Reading", "OdometerState"],
    "mileage/distance/estimate.py": ["Estimate"],
    "mileage/distance/segments.py": ["Segments"],
    "mileage/distance/day_pieces.py": ["_Knot"],
}
"""The classes that a `.pxd` can name, with a C in front, to read and write their fields as C values."""
COPIED = {"GpsState"}
"""These can also be named with CBoxed in front. Their numbers then stay objects, which is quicker for copying them."""
WITHOUT_SLOTS = {"EstimateRules"}
FIXED = (
    "mileage/distance/",
    "mileage/core/geo.py",
    "mileage/core/point.py",
    "mileage/inputs/clocks/jumps.py",
    "mileage/inputs/files/delimited.py",
    "mileage/inputs/times.py",
)
"""In these, each constant's name is replaced by its number, so that the arithmetic on it is C's."""
C_MATH = """
cdef extern from "math.h":
    double sqrt(double)
    double sin(double)
    double cos(double)
    double asin(double)
    double ldexp(double, int)
    const double nan "NAN"
    long long floor "(long long)floor"(double)
"""
C_NUMBERS = """
cdef extern from "fields.h":
    double as_float "float_of_text"(object) except? -1
"""
C_TYPES = {"int": "long long", "float": "double", "Positive": "double", "bool": "bint"}
GETTERS = {"object": "GET_FIELD", "long long": "GET_WHOLE", "double": "GET_DOUBLE"}
FROZEN_GETTERS = {"object": "GET_FROZEN", "double": "GET_FROZEN_DOUBLE"}
"""The macros of `fields.h`, by the C type that they give. Any other type is cast from an object."""
PROPERTY = """
        @property
        cdef inline {kind} {name}(self):
            return {getter}(self, b"{name}")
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
    types = [path.relative_to(ROOT) for package in PACKAGES for path in (ROOT / package).rglob("*.pxd")]
    modules = {".".join(path.with_suffix("").parts): path.with_suffix(".py") for path in sorted(types)}
    try:
        if not shutil.which(os.environ.get("CC", sysconfig.get_config_var("CC") or "cc").split()[0]):
            raise CCompilerError("there is no C compiler")
        _build(modules)
    except (BaseError, CCompilerError) as error:
        print(f"mileage will run uncompiled, and slower: {error}", file=sys.stderr)
        return False
    with_constants = [path for source in modules.values() for path in _gives_numbers_to(source)]
    paths = [*types, *modules.values(), *with_constants]
    sources = sorted({*map(Path.as_posix, paths), *RECORDS, "mileage/core/fields.h"})
    built = {"modules": list(modules), "sources": sources, "digest": LOADER["digest"](sources)}
    LOADER["MANIFEST"].write_text(json.dumps(built))
    return True


def _build(modules: dict[str, Path]) -> None:
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "fields.pxd").write_text("\n".join(_fields()))
        Path(scratch, "c_math.pxd").write_text(C_MATH)
        Path(scratch, "c_numbers.pxd").write_text(C_NUMBERS)
        for package in PACKAGES:
            shutil.copytree(ROOT / package, Path(scratch, package), ignore=shutil.ignore_patterns("_compiled", "*.pyc"))
        for path in modules.values():
            Path(scratch, path).write_bytes(_with_numbers(path))
        includes, jobs = [str(ROOT / "mileage/core")], os.cpu_count() or 1
        wanted = [Extension(name, [str(path)], includes, extra_compile_args=FLAGS) for name, path in modules.items()]
        directives = {"language_level": 3, "annotation_typing": False, "infer_types": True}
        options = {"include_path": [scratch], "nthreads": jobs, "quiet": True}
        with chdir(scratch):
            extensions = cythonize(wanted, compiler_directives=directives, **options)  # type: ignore[no-untyped-call]
            command: Any = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
            command.build_lib, command.build_temp, command.parallel = str(LOADER["FOLDER"]), scratch, jobs
            command.ensure_finalized()
            command.run()


def _fields() -> Iterator[str]:
    """`fields.pxd`: for each class, a C property for each annotated field."""
    kinds = C_TYPES | {
        f"{name}{rest}": f"C{name}" for some in RECORDS.values() for name in some for rest in ("", " | None")
    }
    yield "ctypedef long long Whole"
    yield 'cdef extern from "math.h":'
    yield '    long long round "llrint"(double)'
    yield 'cdef extern from "fields.h":'
    yield "    object GET_FIELD(object, const char *)"
    yield "    object GET_FROZEN(object, const char *)"
    yield "    long long GET_WHOLE(object, const char *) except? -1"
    yield "    double GET_DOUBLE(object, const char *) except? -1"
    yield "    double GET_FROZEN_DOUBLE(object, const char *) except? -1"
    yield "    void SET_FIELD(object, const char *, object)"
    for path, some in RECORDS.items():
        classes = {
            node.name: node for node in ast.parse((ROOT / path).read_text()).body if isinstance(node, ast.ClassDef)
        }
        for node in (each for each in classes.values() if each.name in some):
            for base in map(ast.unparse, node.bases):  # it has the fields of a base class in the same file too
                node.body += classes[base].body if base in classes else []
            yield from _class_of(node, f"C{node.name}", kinds)
            if node.name in COPIED:
                yield from _class_of(node, f"CBoxed{node.name}", {})


def _class_of(node: ast.ClassDef, name: str, kinds: dict[str, str]) -> Iterator[str]:
    yield f"    ctypedef class mileage.core.compiled.{name} [object AnyObject, check_size ignore]:"
    for field in (each for each in node.body if isinstance(each, ast.AnnAssign)):
        kind = kinds.get(ast.unparse(field.annotation), "object")
        getters = FROZEN_GETTERS if node.name in WITHOUT_SLOTS else GETTERS
        getter = getters.get(kind, f"<{kind}>{getters['object']}")
        yield PROPERTY.format(name=ast.unparse(field.target), kind=kind, getter=getter)


def _with_numbers(path: Path) -> bytes:
    """The source, line for line."""
    source = (ROOT / path).read_bytes()
    if not path.as_posix().startswith(FIXED):
        return source
    tree, numbers, lines = ast.parse(source), _numbers(ROOT / path), source.splitlines(keepends=True)
    for node in (each for each in tree.body if isinstance(each, ast.ImportFrom)):
        origin = ROOT.joinpath(*str(node.module).split("."))
        for alias in node.names:
            name, theirs = alias.asname or alias.name, _numbers(origin.with_suffix(".py"))
            numbers |= {name: theirs[alias.name]} if alias.name in theirs else {}
            numbers |= {f"{name}.{key}": text for key, text in _numbers(origin / f"{alias.name}.py").items()}
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute)]
    for use in sorted(names, key=lambda node: -node.col_offset):
        if isinstance(use.ctx, ast.Load) and (number := numbers.get(ast.unparse(use))):
            line = lines[use.lineno - 1]
            lines[use.lineno - 1] = line[: use.col_offset] + f"({number})".encode() + line[use.end_col_offset :]
    return b"".join(lines)


def _gives_numbers_to(path: Path) -> list[Path]:
    """The modules from which `_with_numbers` may write a constant into this one. An edit there outdates the build."""
    if not path.as_posix().startswith(FIXED):
        return []
    candidates = []
    for node in ast.parse((ROOT / path).read_bytes()).body:
        if isinstance(node, ast.ImportFrom):
            origin = Path(*str(node.module).split("."))
            candidates.append(origin.with_suffix(".py"))
            candidates += [origin / f"{alias.name}.py" for alias in node.names]
    return [candidate for candidate in candidates if _numbers(ROOT / candidate)]


def _numbers(path: Path) -> dict[str, str]:
    """A module's constants that are plain numbers, of a size that Cython takes for C's."""
    found = {}
    for node in ast.parse(path.read_bytes()).body if path.exists() else ():
        if isinstance(node, ast.Assign):
            target, given = node.targets[0], node.value
            names, values = (
                (target.elts, getattr(given, "elts", [])) if isinstance(target, ast.Tuple) else ([target], [given])
            )
            for name, value in zip(names, values, strict=False):
                if isinstance(value, ast.Constant) and isinstance(value.value, int | float) and value.value < 2**31:
                    found[ast.unparse(name)] = repr(value.value)
    return found


if __name__ == "__main__":
    compile_all()
