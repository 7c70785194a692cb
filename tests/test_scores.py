import subprocess
import sys

import pytest

from scripts.stack import clean_environment


@pytest.mark.parametrize(
    ("check", "data"),
    [
        ("cases", "cases"),
        ("cases", "cases/hard"),
        ("cases", "cases/harder"),
        ("exports", "data/exports"),
        pytest.param("accuracy", "data/odometer", marks=pytest.mark.slow),
        pytest.param("sparse", "data", marks=pytest.mark.slow),
        pytest.param("towns", "data", marks=pytest.mark.slow),
        pytest.param("ranges", "data", marks=pytest.mark.slow),
    ],
)
def test_known_answers_and_real_odometers_are_met(shared, check, data):
    command = [sys.executable, "-m", "tests.forking", shared / "tools/score.py", check, shared / data]
    result = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
