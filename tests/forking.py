"""Runs a script whose `mileage` commands are forks, which spares each a second of imports."""

import runpy
import subprocess
import sys
from pathlib import Path

from scripts import launching


def run(command, env, check, **_):
    done = launching.run(launching.fork, command[1:], dict(env), Path.cwd())
    done.stdout = done.stdout.removeprefix("\ufeff")
    if check:
        done.check_returncode()
    return done


if __name__ == "__main__":
    subprocess.run = run
    sys.argv = sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
