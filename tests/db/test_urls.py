"""Database and broker URLs as people bring them, and MySQL's TLS with certificates made here."""

import subprocess
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from mileage.db.database import connect
from scripts.stack import new_database, settings_from

DOCUMENTED = "ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=true"
QUERY = "SELECT 'van' AS vehicle, '2026-06-02 12:00:00' AS time, 30 AS lat, 120 AS lon"


def certify(folder, name, *options):
    """Gives the certificate, whose key lies beside it."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem"


@pytest.fixture(scope="module")
def tls(services, tmp_path_factory, pytestconfig):
    """The shared server, with a certificate for 127.0.0.1 and not for localhost."""
    if pytestconfig.option.mariadb:
        pytest.skip("MariaDB cannot be given another certificate file while it runs")
    folder = tmp_path_factory.mktemp("tls")
    ca, other = certify(folder, "ca"), certify(folder, "other")
    server = certify(folder, "server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    engine = sa.create_engine(services.mysql.url("mileage"), poolclass=sa.NullPool)

    def present(*files):
        with engine.connect() as connection:
            connection.exec_driver_sql("SET GLOBAL ssl_ca = %s, GLOBAL ssl_cert = %s, GLOBAL ssl_key = %s", files)
            connection.exec_driver_sql("ALTER INSTANCE RELOAD TLS")

    with engine.connect() as connection:
        before = connection.exec_driver_sql("SELECT @@ssl_ca, @@ssl_cert, @@ssl_key").one()
    try:
        present(str(ca), str(server), str(server.with_suffix(".key")))
        yield {"ca": ca, "other": other}
    finally:
        present(*before)


def variables_for(services, form, options, host="127.0.0.1"):
    url = f"{services.mysql.url('mileage').replace('127.0.0.1', host)}?{options}"
    if form == "url":
        return {"MILEAGE_DATABASE_URL": url}
    return {
        "MILEAGE_DATABASE_URL": "",
        "JT808_MILEAGE_MYSQL_JDBC_URL": f"jdbc:mysql://{url.partition('@')[2]}",
        "JT808_MILEAGE_MYSQL_USERNAME": "root",
        "JT808_MILEAGE_MYSQL_PASSWORD": services.mysql.password,
    }


def outcome(variables):
    engine = connect(settings_from(variables).database_url())
    with ExitStack() as stack:
        stack.callback(engine.dispose)
        try:
            connection = stack.enter_context(engine.connect())
        except sa.exc.OperationalError as error:
            return "wrong host" if "mismatch" in str(error) else "wrong CA" if "VERIFY_FAILED" in str(error) else error
        return "encrypted" if connection.exec_driver_sql("SHOW STATUS LIKE 'Ssl_cipher'").one()[1] else "plain"


@pytest.mark.parametrize(
    ("form", "options", "under_another_name"),
    [
        ("url", DOCUMENTED, "wrong host"),
        ("url", "ssl_ca={ca}", "wrong host"),
        ("url", "ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=false", "encrypted"),
        ("jdbc", "sslMode=VERIFY_IDENTITY&ssl_ca={ca}", "wrong host"),
        ("jdbc", "sslMode=VERIFY_IDENTITY&trustCertificateKeyStoreUrl=file:{ca}", "wrong host"),
        ("jdbc", "useSSL=true&verifyServerCertificate=true&trustCertificateKeyStoreUrl=file://{ca}", "encrypted"),
    ],
)
def test_verified_tls_takes_the_right_ca_and_host_only(services, tls, form, options, under_another_name):
    tries = [(tls["ca"], "127.0.0.1"), (tls["other"], "127.0.0.1"), (tls["ca"], "localhost")]
    found = [outcome(variables_for(services, form, options.format(ca=ca), host)) for ca, host in tries]
    assert found == ["encrypted", "wrong CA", under_another_name]


@pytest.mark.parametrize(
    ("form", "options"), [("url", "ssl_verify_identity=true"), ("jdbc", "sslMode=VERIFY_IDENTITY")]
)
def test_with_no_ca_named_the_systems_are_trusted(services, tls, monkeypatch, form, options):
    def trusting(ca, host):
        monkeypatch.setenv("SSL_CERT_FILE", str(tls[ca]))
        return outcome(variables_for(services, form, options, host) | {"SSL_CERT_FILE": str(tls[ca])})

    found = [trusting("ca", "127.0.0.1"), trusting("other", "127.0.0.1"), trusting("ca", "localhost")]
    assert found == ["encrypted", "wrong CA", "wrong host"]


@pytest.mark.parametrize("form", ["url", "jdbc"])
def test_jdbc_options_are_understood(services, tls, form):
    tries = ["useSSL=false&serverTimezone=UTC&characterEncoding=utf8", "sslMode=REQUIRED", "ssl_disabled=false"]
    assert [outcome(variables_for(services, form, options)) for options in tries] == ["plain", "encrypted", "encrypted"]


def test_doctor_and_import_sql_verify_the_server_too(services, tls, mileage):
    right, wrong = (f"{new_database(services)}?{DOCUMENTED.format(ca=tls[ca])}" for ca in ("ca", "other"))
    assert mileage("doctor", MILEAGE_DATABASE_URL=right).returncode == 0
    assert "check that ssl_ca" in mileage("doctor", MILEAGE_DATABASE_URL=wrong).stdout
    assert "1 new point" in mileage("import-sql", f"{right}&useSSL=true", "--query", QUERY).stdout
    assert "CERTIFICATE_VERIFY_FAILED" in mileage("import-sql", wrong, "--query", QUERY).stderr


@pytest.mark.parametrize(
    "option",
    ["cachePrepStmts=hush", "useSSL=hush", "sslMode=hush", "connect_timeout=hush", "charset=hush", "ssl_ca=absent.pem"],
)
def test_an_option_that_cannot_be_obeyed_is_refused_by_name(services, mileage, option):
    url = f"{services.mysql.url('mileage')}?{option}"
    for result in (mileage("imports", MILEAGE_DATABASE_URL=url), mileage("import-sql", url, "--query", QUERY)):
        assert (result.returncode, option.partition("=")[0] in result.stderr) == (1, True)
        assert "hush" not in result.stderr
        assert services.mysql.password not in result.stderr


def test_a_sentinel_broker_is_refused_by_name(services, mileage):
    variables = services.redis.settings() | {"CELERY_BROKER_URL": f"sentinel://:hush@127.0.0.1:{services.redis.port}/0"}
    result = mileage("doctor", **variables)
    assert (result.returncode, "Redis Sentinel, which is not supported" in result.stdout) == (1, True)
    assert "hush" not in result.stdout
