"""Generate the Python for `proto/`, or with `--check` verify that it is current."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
GENERATED = ROOT / "mileage" / "inputs" / "messages"


def generate(into: Path) -> None:
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=mileage/inputs/messages=proto"]
    subprocess.run([*protoc, f"--python_out={into}", f"--pyi_out={into}", "proto/envelope.proto"], cwd=ROOT, check=True)


def check() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        for fresh in Path(scratch).rglob("*_pb2.*"):
            if fresh.read_bytes() != (GENERATED / fresh.name).read_bytes():
                sys.exit(f"{fresh.name} does not match proto/envelope.proto: run `make proto`.")


if __name__ == "__main__":
    if "--check" in sys.argv:
        check()
    else:
        generate(ROOT)
