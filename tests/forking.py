"""Runs a script whose `mileage` commands are forks of one process, which spares each a second of imports."""

import os
import runpy
import subprocess
import sys
import tempfile
import traceback

import alembic.command  # noqa: F401

from workers.cli.main import main


def run(command, env, check, **_):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        sys.stdout.flush()
        if not (pid := os.fork()):
            os.dup2(out.fileno(), 1), os.dup2(err.fileno(), 2)
            os.environ.update(env)
            os._exit(exit_code(command))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        out.seek(0), err.seek(0)
        result = subprocess.CompletedProcess(command, code, out.read(), err.read())
    if check:
        result.check_returncode()
    return result


def exit_code(command):
    sys.argv, code = command, 1
    try:
        main()
    except SystemExit as ended:
        code = int(bool(ended.code))
        print(ended.code if isinstance(ended.code, str) else "", file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush(), sys.stderr.flush()
    return code


if __name__ == "__main__":
    subprocess.run, sys.argv = run, sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
