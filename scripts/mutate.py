"""Break the distance rules one operator or constant at a time, and list what no test in tests/distance notices.

`python -m scripts.mutate [FILE...]` takes all the rules, or only the files named. It works on a temporary copy.
`--sample N --seed S` tries only N of the breaks, drawn at random, which estimates the whole quickly.
"""

import argparse
import ast
import gc
import importlib
import os
import random
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, NoReturn

import pytest

ROOT = Path(__file__).parent.parent
THRESHOLDS = Path("mileage/core/rules.py")
MIN_KILLED = 0.9
TIMEOUT_S = 30
PYTEST = ["-xq", "--noconftest", "--assert=plain", "--tb=no", "-pno:cacheprovider", "-pno:unraisableexception"]
PYTEST += ["-m", "not slow"]
SUBJECTS = {"figure": "grades", "parts": "grades"}
"""The files whose tests go by another name."""
PAIRS = [(ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)]
FLIPS: dict[type[ast.AST], type[ast.AST]] = {ast.USub: ast.UAdd}
for one, other in [*PAIRS, (ast.Add, ast.Sub), (ast.And, ast.Or)]:
    FLIPS |= {one: other, other: one}


class Mutant(NamedTuple):
    """One break: a wrong value for one field of one node in a file's syntax tree."""

    path: Path
    line: int
    tree: ast.Module
    node: ast.AST
    field: str
    wrong: object

    def describe(self) -> str:
        broken = copy(self.node)
        setattr(broken, self.field, self.wrong)
        return f"{ast.unparse(self.node)}  ->  {ast.unparse(broken)}"


def changes(node: ast.AST) -> Iterator[tuple[str, object]]:
    """The ways to break a node. Each is the name of one of its fields, and a wrong value for that."""
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                yield "ops", [*ops[:index], FLIPS[type(op)](), *ops[index + 1 :]]
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp() | ast.UnaryOp() if type(node.op) in FLIPS:
            yield "op", FLIPS[type(node.op)]()
        case ast.Constant(value=int() | float() as number) if number and number is not True:
            yield "value", number * 2


def mutants(path: Path) -> Iterator[Mutant]:
    """Every single break of a file. In the file of thresholds, only the defaults are broken."""
    tree = ast.parse(path.read_text())
    nodes = list(ast.walk(tree))
    if path == THRESHOLDS:
        nodes = [node.value for node in nodes if isinstance(node, ast.AnnAssign) and node.value]
    for node in nodes:
        for field, wrong in changes(node):
            yield Mutant(path, getattr(node, "lineno", 0), tree, node, field, wrong)


def run_tests(mutant: Mutant) -> NoReturn:
    """Run in a forked process, which loads only the rules and their tests afresh. It exits 0 if the mutant survives."""
    try:
        signal.alarm(TIMEOUT_S)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _load(mutant)
        has_failed = any(pytest.main([*PYTEST, *files]) for files in _test_files(mutant) if files)
        os._exit(has_failed)
    finally:
        os._exit(1)


def _load(mutant: Mutant) -> None:
    """Put the broken module in the place of the real one, and forget whatever has imported the real one."""
    for name in list(sys.modules):
        if name.startswith(("mileage.distance", "mileage.core.rules", "mileage.api", "tests.distance")):
            del sys.modules[name]
    setattr(mutant.node, mutant.field, mutant.wrong)
    module = ModuleType(".".join(mutant.path.with_suffix("").parts))
    sys.modules[module.__name__] = module
    exec(compile(mutant.tree, mutant.path, "exec"), vars(module))
    importlib.reload(sys.modules["mileage"])


def _test_files(mutant: Mutant) -> tuple[list[str], list[str]]:
    """The tests that are named after the broken file, which run first, and all the others."""
    subject = SUBJECTS.get(mutant.path.stem, mutant.path.stem)
    files = sorted(map(str, Path("tests/distance").glob("test_*.py")))
    likely = [file for file in files if f"test_{subject}" in file]
    return likely, [file for file in files if file not in likely]


def survivors(to_try: list[Mutant]) -> Iterator[Mutant]:
    """The mutants that pass every test. One is tried on each core at a time."""
    waiting = to_try.copy()
    running: dict[int, Mutant] = {}
    while waiting or running:
        if waiting and len(running) < (os.cpu_count() or 1):
            mutant = waiting.pop()
            pid = os.fork()
            if pid == 0:
                run_tests(mutant)
            running[pid] = mutant
        else:
            pid, status = os.wait()
            mutant = running.pop(pid)
            if status == 0:
                yield mutant


def rule_files(names: list[str]) -> list[Path]:
    """The files of rules that have these names, or all of them if there are no names."""
    paths = [path.relative_to(ROOT) for path in sorted(ROOT.glob("mileage/distance/[!_]*.py"))] + [THRESHOLDS]
    for name in names:
        if Path(name).stem not in {path.stem for path in paths}:
            sys.exit(f"{name} holds no distance rules: name files in mileage/distance, or {THRESHOLDS}.")
    wanted = {Path(name).stem for name in names}
    return [path for path in paths if not wanted or path.stem in wanted]


def _enter_copy(scratch: str) -> None:
    """Copy the library and its tests to a folder, and run them from there, uncompiled."""
    for folder in ("mileage", "tests"):
        shutil.copytree(ROOT / folder, Path(scratch, folder), ignore=shutil.ignore_patterns("__pycache__", "_compiled"))
    os.chdir(scratch)
    sys.path.insert(0, scratch)
    sys.dont_write_bytecode = False
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE", help="break only these files")
    parser.add_argument("--sample", type=int, metavar="N", help="try only N breaks, drawn at random")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="the same seed draws the same breaks")
    options = parser.parse_args()
    if options.sample is not None and options.sample < 1:
        parser.error("--sample must be at least 1")
    return options


def main() -> None:
    options = _options()
    paths = rule_files(options.files)
    with tempfile.TemporaryDirectory() as scratch:
        _enter_copy(scratch)
        if pytest.main([*PYTEST, "tests/distance"]):
            sys.exit("The tests fail with nothing mutated: run `pytest tests/distance`.")
        tried = [mutant for path in paths for mutant in mutants(path)]
        if options.sample:
            tried = random.Random(options.seed).sample(tried, min(options.sample, len(tried)))
        gc.freeze()  # or each fork's collector would walk, and so copy, the libraries' memory
        alive = sorted((mutant.path, mutant.line, mutant.describe()) for mutant in survivors(tried))
    for path, line, change in alive:
        print(f"{path}:{line}: {change}")
    killed = len(tried) - len(alive)
    print(f"Killed {killed} of {len(tried)} mutants: {killed / len(tried):.1%}.")
    sys.exit(int(killed < MIN_KILLED * len(tried)))


if __name__ == "__main__":
    main()
