"""Backing up a stack's MySQL database, and putting the backup in its place."""

import os
import subprocess

import sqlalchemy as sa

from scripts import toolchain
from scripts.stack import Stack


def back_up(stack: Stack) -> bytes:
    return _run(stack, "mysqldump", ["--single-transaction", "--hex-blob", "--no-tablespaces"])


def restore(stack: Stack, backup: bytes) -> None:
    """No worker may be running."""
    name = stack.settings.database_url().database
    _run(stack, "mysql", [], f"DROP DATABASE {name}; CREATE DATABASE {name}; USE {name};\n".encode() + backup)


def _run(stack: Stack, program: str, options: list[str], given: bytes = b"") -> bytes:
    url: sa.URL = stack.settings.database_url()
    login = [f"--host={url.host}", f"--port={url.port}", f"--user={url.username}", "--default-character-set=utf8mb4"]
    command = [str(toolchain.program(program)), "--no-defaults", *login, *options, str(url.database)]
    environment = os.environ | {"MYSQL_PWD": url.password or ""}
    return subprocess.run(command, input=given, env=environment, stdout=subprocess.PIPE, check=True).stdout
