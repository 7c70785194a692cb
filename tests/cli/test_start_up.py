"""A command loads only what it needs. Each test looks at a new interpreter, since this one has loaded everything."""

import ast
import graphlib
import subprocess
import sys

import pytest
import typer

import mileage as package
from scripts.stack import ROOT, clean_environment
from workers.cli.commands import PANELS, Command
from workers.cli.main import app

PRINTS_ITS_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from workers.cli.main import main
main()
"""
HEAVY_LIBRARIES = {
    "alembic",
    "apprise",
    "babel",
    "celery",
    "confluent_kafka",
    "fastapi",
    "google.protobuf",
    "httpx",
    "numpy",
    "openpyxl",
    "pandas",
    "pyarrow",
    "pymysql",
    "redis",
    "rich.console",
    "shapely",
    "sqlalchemy.dialects.mysql",
    "structlog",
}
HEAVY_FEATURES = {
    "mileage.api",
    "mileage.billing",
    "mileage.days.day",
    "mileage.distance.estimate",
    "mileage.findings",
    "mileage.inputs.mapping",
    "mileage.jobs",
    "mileage.timeline.timeline",
}


def run_alone(folder, *arguments):
    """Return what the command printed, and the modules that it loaded."""
    environment = clean_environment() | {"MILEAGE_DATABASE_URL": "sqlite:///cli.db", "COLUMNS": "200"}
    command = [sys.executable, "-c", PRINTS_ITS_MODULES, *arguments]
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    return ended.stdout, set(ended.stderr.split())


def test_a_report_loads_no_heavy_library_and_no_other_feature(mileage, tmp_path):
    (tmp_path / "van.csv").write_text("vehicle,time,odometer_km\nVAN,2026-06-02T08:00,100\nVAN,2026-06-02T08:04,103\n")
    assert mileage("import", "van.csv").returncode == 0

    printed, modules = run_alone(tmp_path, "report", "--from", "2026-06-02", "--to", "2026-06-02", "--vehicle", "VAN")

    assert "3.000" in printed
    assert "sqlalchemy" in modules
    assert modules & (HEAVY_LIBRARIES | HEAVY_FEATURES) == set()


def test_the_help_describes_the_commands_without_loading_any(tmp_path):
    printed, modules = run_alone(tmp_path, "--help")

    assert "Distance per vehicle, by day" in printed
    assert "Create, list and revoke tokens" in printed
    entries = [entry for entries in PANELS.values() for entry in entries]
    assert modules & {"sqlalchemy", *(f"workers.cli.{entry.module}" for entry in entries)} == set()


def test_every_listed_command_can_be_loaded(mileage):
    for entries in PANELS.values():
        for entry in entries:
            shown = mileage(entry.name, "--help")
            assert shown.returncode == 0
            assert isinstance(entry, Command) or "Commands" in shown.stdout


def test_a_mistyped_command_is_answered_with_the_nearest(mileage):
    assert "Did you mean 'report'" in mileage("reprot").stderr


def test_any_module_can_be_the_first_to_be_imported():
    """In a cycle of imports, it depends on the order whether a name is there yet."""
    paths = [path for folder in ("mileage", "workers") for path in (ROOT / folder).rglob("*.py")]
    imports = graphlib.TopologicalSorter()
    for path in paths:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ImportFrom):
                imports.add(module, node.module, *(f"{node.module}.{alias.name}" for alias in node.names))

    order = list(imports.static_order())  # it raises if there is a cycle, and names it

    assert order.index("mileage.days.store") < order.index("mileage.api.database")


def test_the_public_names_are_the_classes_and_functions_themselves():
    for name in package.__all__:
        assert getattr(package, name).__name__ == name
        assert name in dir(package)
    with pytest.raises(AttributeError, match="no attribute 'Databases'"):
        package.Databases  # noqa: B018


def test_a_program_that_walks_the_commands_finds_their_options_and_subcommands():
    commands = dict(typer.main.get_command(app).commands.items())
    assert "--from" in [flag for parameter in commands["report"].params for flag in parameter.opts]
    assert "load" in commands["zones"].commands
