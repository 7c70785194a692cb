"""Download the servers into a cache folder, with neither Docker nor root.

MySQL, Redis, OpenSearch, a JDK and Maven come from conda-forge, Kafka and QuestDB from Maven Central,
and NATS from Debian.
"""

import asyncio
import getpass
import hashlib
import os
import shlex
import shutil
import ssl
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from pathlib import Path

import rattler
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

PACKAGES = ("mysql-server 8.4.*", "mysql-client 8.4.*", "redis-server >=7", "openjdk 21.*", "maven 3.*")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mileage"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>mileage</groupId><artifactId>server</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>
"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def conda(*packages: str, cache: Path = CACHE) -> Path:
    """Return a prefix that holds the packages, installing them on first use."""
    prefix = cache / _folder("conda", " ".join(packages)).name

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    if not (prefix / ".complete").exists():
        print(f"Installing {', '.join(packages)} into {prefix}", flush=True)
        asyncio.run(install())
        (prefix / ".complete").touch()
    return prefix


def program(name: str) -> Path:
    return conda(*PACKAGES) / "bin" / name


def kafka_classpath() -> str:
    return _jars("Kafka", "org.apache.kafka:kafka_2.13:4.1.2", "org.slf4j:slf4j-simple:1.7.36") + "/*"


def questdb_modules() -> str:
    return _jars("QuestDB", "org.questdb:questdb:9.3.4")


def opensearch() -> Path:
    """It refuses to run as root, whose home nobody else may read."""
    return conda("opensearch 3.5.*", cache=CACHE if os.geteuid() else Path(tempfile.gettempdir(), "mileage-for-nobody"))


def nats_server() -> str | None:
    """The machine's own, or Debian's from the cache. None if neither can be had."""
    if found := shutil.which("nats-server") or shutil.which(CACHE / "nats/root/usr/sbin/nats-server"):
        return found
    return (
        str(_unpacked_debs(CACHE / "nats", "nats-server") / "usr/sbin/nats-server")
        if shutil.which("dpkg-deb")
        else None
    )


def _jars(name: str, *artifacts: str) -> str:
    pom = POM.format("".join(DEPENDENCY.format(*each.split(":")) for each in artifacts))
    folder = _folder(name.lower(), pom)
    if not (folder / ".complete").exists():
        print(f"Installing {name} into {folder}", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pom.xml").write_text(pom)
        maven(folder, COPY_DEPENDENCIES)
        (folder / ".complete").touch()
    return f"{folder}/target/dependency"


def chromium() -> str | None:
    """A browser for the tests: the machine's own, or Playwright's, which is None, or Debian's from the cache."""
    unpacked = CACHE / "chromium" / "run"
    if found := shutil.which("chromium") or shutil.which(unpacked):
        return found
    download = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    if not subprocess.run(download, capture_output=True).returncode:
        return None
    if not shutil.which("dpkg-deb"):
        sys.exit("The page tests need Chromium, and Playwright cannot download it: install `chromium`.")
    root = _unpacked_debs(unpacked.parent, "chromium")
    libraries = f"{root}/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
    path = shlex.quote(f"{libraries}:{libraries}/pulseaudio:{libraries.replace('/usr/lib/', '/lib/')}")
    unpacked.write_text(
        f'#!/bin/sh\nLD_LIBRARY_PATH={path} exec {shlex.quote(f"{root}/usr/lib/chromium/chromium")} "$@"\n'
    )
    unpacked.chmod(0o755)
    return str(unpacked)


def chinese_font() -> str | None:
    """For the tests' PDFs: the machine's own, or Debian's from the cache. None if neither can be had."""
    path = Path("usr/share/fonts/truetype/wqy/wqy-microhei.ttc")
    for root in (Path("/"), CACHE / "font" / "root"):
        if (root / path).exists():
            return str(root / path)
    return str(_unpacked_debs(CACHE / "font", "fonts-wqy-microhei") / path) if shutil.which("dpkg-deb") else None


def _unpacked_debs(folder: Path, package: str) -> Path:
    """A Debian package and what the machine lacks for it, as files in `folder`. Nothing is installed."""
    print(f"Unpacking Debian's {package} into {folder}", flush=True)
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True, exist_ok=True)
    private = [f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}", "Debug::NoLocking=1"]
    apt = [
        "apt-get",
        "-qq",
        *(f"--option={option}" for option in [*private, f"APT::Sandbox::User={getpass.getuser()}"]),
    ]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "--download-only", "--no-install-recommends", "install", package], check=True)
    for archive in (folder / "archives").glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, folder / "root"], check=True)
    return folder / "root"


def maven(folder: Path, *goals: str) -> None:
    options = f"-Djavax.net.ssl.trustStore={_trust_store()} -Djavax.net.ssl.trustStorePassword=changeit"
    environment = os.environ | {"JAVA_HOME": str(conda(*PACKAGES) / "lib" / "jvm"), "MAVEN_OPTS": options}
    command = [str(program("mvn")), "--batch-mode", "--quiet", "--update-snapshots", *goals]
    subprocess.run(command, cwd=folder, env=environment, check=True)


def _trust_store() -> Path:
    """The downloaded JDK knows nothing of this machine's certificate authorities, so hand it Python's."""
    bundle = ssl.get_default_verify_paths().cafile or conda(*PACKAGES) / "ssl" / "cacert.pem"
    with warnings.catch_warnings(action="ignore"):  # old roots have serial numbers that draw a warning
        roots = x509.load_pem_x509_certificates(Path(bundle).read_bytes())
    entries = [pkcs12.PKCS12Certificate(root, b"root-%d" % number) for number, root in enumerate(roots)]
    path = CACHE / "truststore.p12"
    path.write_bytes(pkcs12.serialize_java_truststore(entries, BestAvailableEncryption(b"changeit")))
    return path


def _folder(kind: str, recipe: str) -> Path:
    return CACHE / f"{kind}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"
