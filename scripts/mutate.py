"""Break the distance rules one operator or constant at a time, and list what no test in tests/distance notices.

`python -m scripts.mutate [FILE...]` takes all the rules, or only the files named. It works on a temporary copy.
"""

import ast
import gc
import importlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple, NoReturn

import pytest

ROOT = Path(__file__).parent.parent
THRESHOLDS = Path("mileage/core/rules.py")
MIN_KILLED = 0.9
TIMEOUT_S = 30
PYTEST = ["-xq", "--noconftest", "--assert=plain", "--tb=no", "-pno:cacheprovider", "-pno:unraisableexception"]
SUBJECTS = {"figure": "grades", "parts": "grades"}
PAIRS = [(ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)]
FLIPS: dict[type[ast.AST], type[ast.AST]] = {ast.USub: ast.UAdd}
for one, other in [*PAIRS, (ast.Add, ast.Sub), (ast.And, ast.Or)]:
    FLIPS |= {one: other, other: one}


class Mutant(NamedTuple):
    path: Path
    line: int
    change: str
    code: CodeType


def changes(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Each is a field of the node and a wrong value for it."""
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                yield "ops", [*ops[:index], FLIPS[type(op)](), *ops[index + 1 :]]
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp() | ast.UnaryOp() if type(node.op) in FLIPS:
            yield "op", FLIPS[type(node.op)]()
        case ast.Constant(value=int() | float() as number) if number and number is not True:
            yield "value", number * 2


def mutants(path: Path) -> Iterator[Mutant]:
    tree = ast.parse(path.read_text())
    defaults = [node.value for node in ast.walk(tree) if isinstance(node, ast.AnnAssign) and node.value]
    for node in defaults if path == THRESHOLDS else list(ast.walk(tree)):
        for field, wrong in changes(node):
            right, before = getattr(node, field), ast.unparse(node)
            setattr(node, field, wrong)
            yield Mutant(
                path, getattr(node, "lineno", 0), f"{before}  ->  {ast.unparse(node)}", compile(tree, path, "exec")
            )
            setattr(node, field, right)


def run_tests(mutant: Mutant) -> NoReturn:
    """In a forked process, which loads only the rules and their tests afresh. Exits 0 if the mutant survives."""
    try:
        signal.alarm(TIMEOUT_S)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        for name in list(sys.modules):
            if name.startswith(("mileage.distance", "mileage.core.rules", "mileage.api", "tests.distance")):
                del sys.modules[name]
        module = ModuleType(".".join(mutant.path.with_suffix("").parts))
        sys.modules[module.__name__] = module
        exec(mutant.code, vars(module))
        importlib.reload(sys.modules["mileage"])
        files = sorted(map(str, Path("tests/distance").glob("test_*.py")))
        likely = [file for file in files if f"test_{SUBJECTS.get(mutant.path.stem, mutant.path.stem)}" in file]
        rest = [file for file in files if file not in likely]
        os._exit(any(pytest.main([*PYTEST, *group]) for group in (likely, rest) if group))
    finally:
        os._exit(1)


def survivors(waiting: list[Mutant]) -> Iterator[Mutant]:
    running: dict[int, Mutant] = {}
    while waiting or running:
        if waiting and len(running) < (os.cpu_count() or 1):
            mutant = waiting.pop()
            running[os.fork() or run_tests(mutant)] = mutant
        else:
            pid, status = os.wait()
            mutant = running.pop(pid)
            if status == 0:
                yield mutant


def main(names: list[str]) -> None:
    paths = [path.relative_to(ROOT) for path in ROOT.glob("mileage/distance/[!_]*.py")] + [THRESHOLDS]
    if unknown := [name for name in names if Path(name).stem not in {path.stem for path in paths}]:
        sys.exit(f"{unknown[0]} holds no distance rules: name files in mileage/distance, or {THRESHOLDS}.")
    paths = [path for path in paths if not names or path.stem in {Path(name).stem for name in names}]
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("mileage", "tests"):
            shutil.copytree(
                ROOT / folder, Path(scratch, folder), ignore=shutil.ignore_patterns("__pycache__", "_compiled")
            )
        os.chdir(scratch)
        sys.path.insert(0, scratch)
        sys.dont_write_bytecode, os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = False, "1"
        if pytest.main([*PYTEST, "tests/distance"]):
            sys.exit("The tests fail with nothing mutated: run `pytest tests/distance`.")
        every = [mutant for path in paths for mutant in mutants(path)]
        gc.freeze()  # or each fork's collector would walk, and so copy, the libraries' memory
        alive = sorted(survivors(every.copy()), key=lambda mutant: mutant[:3])
    for path, line, change, _ in alive:
        print(f"{path}:{line}: {change}")
    killed = len(every) - len(alive)
    print(f"Killed {killed} of {len(every)} mutants: {killed / len(every):.1%}.")
    sys.exit(int(killed < MIN_KILLED * len(every)))


if __name__ == "__main__":
    main(sys.argv[1:])
