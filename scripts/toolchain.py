"""Download the servers into a cache folder, with neither Docker nor root.

MySQL, Redis, a JDK and Maven come from conda-forge, and Apache Kafka from Maven Central.
"""

import asyncio
import hashlib
import os
import ssl
import subprocess
import warnings
from pathlib import Path

import rattler
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

PACKAGES = ("mysql-server 8.4.*", "redis-server >=7", "openjdk 21.*", "maven 3.*")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mileage"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>mileage</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>4.1.2</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
"""


def conda(*packages: str) -> Path:
    """Return a prefix that holds the packages, installing them on first use."""
    prefix = _folder("conda", " ".join(packages))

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
    folder = _folder("kafka", POM)
    if not (folder / ".complete").exists():
        print(f"Installing Apache Kafka into {folder}", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pom.xml").write_text(POM)
        maven(folder, "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
        (folder / ".complete").touch()
    return f"{folder}/target/dependency/*"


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
