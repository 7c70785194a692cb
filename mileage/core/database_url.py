"""A MySQL URL's options, as people write them for JDBC or PyMySQL, in the one spelling that the driver obeys.

Given `ssl_verify_cert`, PyMySQL drops the CA that SQLAlchemy has read from the URL, and it takes "false" for true.
"""

import ssl
from enum import Enum
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL

from mileage.core.errors import MileageError

Tls = Enum("Tls", "DISABLED PREFERRED REQUIRED VERIFY_CA VERIFY_IDENTITY")

_MARIADB_MODES = {"DISABLE": Tls.DISABLED, "TRUST": Tls.REQUIRED, "VERIFY_FULL": Tls.VERIFY_IDENTITY}
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_TLS_FILES = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher")
_TLS_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "ssl_check_hostname", "ssl")
_JDBC_SWITCHES = ("usessl", "requiressl", "verifyservercertificate")
_TLS = {*_TLS_FILES, *_TLS_SWITCHES, *_JDBC_SWITCHES, "sslmode", "ssl_mode", "trustcertificatekeystoreurl"}
_NUMBERS = {"connect_timeout", "read_timeout", "write_timeout", "client_flag", "max_allowed_packet"}
_SWITCHES = {"local_infile", "use_unicode", "autocommit", "binary_prefix"}
_TEXTS = {"charset", "collation", "sql_mode", "init_command", "program_name", "unix_socket", "bind_address"}
_TEXTS |= {"read_default_file", "read_default_group", "user", "password", "host", "database"}
_ONLY_FOR_JAVA = {"useunicode", "characterencoding", "servertimezone", "allowpublickeyretrieval", "autoreconnect"}
_ONLY_FOR_JAVA |= {"rewritebatchedstatements", "zerodatetimebehavior"}


def for_pymysql(url: URL, setting: str, is_jdbc: bool = False) -> URL:
    """An unknown option is refused, unless the URL is a Java service's own: of that only the TLS options count."""
    options, kept = dict[str, str](), dict[str, str]()
    for written, values in url.normalized_query.items():
        name, value = written.lower().replace("-", "_"), values[-1]
        if name in _TLS:
            options[name] = value
        elif is_jdbc or name in _ONLY_FOR_JAVA:
            continue
        elif name not in _NUMBERS | _SWITCHES | _TEXTS:
            raise MileageError(f"{setting} has the option {written[:40]}, which is not supported: take it out")
        else:
            kept[name] = value
        if name in (*_TLS_SWITCHES, *_JDBC_SWITCHES, *_SWITCHES) and value.lower() not in _TRUTHS:
            raise MileageError(f"{setting}: {written} must be true or false")
        if name in _NUMBERS and not (value.isdecimal() and (int(value) or name == "client_flag")):
            raise MileageError(f"{setting}: {written} must be a whole number above 0")
    return url.set(drivername="mysql+pymysql", query=kept | _tls_options(_mode(options, setting), options))


def check_usable(url: URL) -> None:
    """Apart from `for_pymysql`, since a process that never connects need not have the files."""
    from pymysql.charset import charset_by_name

    options = {name: values[-1] for name, values in url.normalized_query.items()}
    if charset_by_name(options.get("charset", "utf8mb4")) is None:
        raise MileageError("the database URL's charset is not one of MySQL's: use utf8mb4")
    if "ssl_ca" in options and not _is_pem(options["ssl_ca"]):
        raise MileageError(f"the database URL's ssl_ca, {options['ssl_ca']}, is no readable PEM file of certificates")
    if "ssl_cert" in options:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(options["ssl_cert"], options.get("ssl_key"), "")
        except OSError:
            raise MileageError("the database URL's ssl_cert and ssl_key must be PEM files with no password") from None


def _mode(options: dict[str, str], setting: str) -> Tls:
    if written := options.get("sslmode", options.get("ssl_mode")):
        name = written.upper().replace("-", "_")
        if mode := Tls.__members__.get(name, _MARIADB_MODES.get(name)):
            return mode
        raise MileageError(f"{setting}: sslMode must be one of {', '.join(Tls.__members__)}")
    said = {name: _TRUTHS[options[name].lower()] for name in (*_TLS_SWITCHES, *_JDBC_SWITCHES) if name in options}
    has_ca, verifies = "ssl_ca" in options or "ssl_capath" in options, said.get("ssl_verify_cert")
    if said.get("ssl_disabled"):
        return Tls.DISABLED
    if said.get("ssl_verify_identity", said.get("ssl_check_hostname", has_ca and verifies is None)):
        return Tls.VERIFY_IDENTITY
    if verifies or said.get("verifyservercertificate") or (has_ca and verifies is None):
        return Tls.VERIFY_CA
    if said.get("requiressl") or said.get("ssl") or options.keys() & {*_TLS_FILES, "ssl_check_hostname"}:
        return Tls.REQUIRED
    return Tls.PREFERRED if said.get("usessl", said.get("ssl", True)) else Tls.DISABLED


def _tls_options(mode: Tls, options: dict[str, str]) -> dict[str, str]:
    if mode in (Tls.DISABLED, Tls.PREFERRED):
        return {"ssl_disabled": "true"} if mode is Tls.DISABLED else {}
    own = {name: options[name] for name in ("ssl_cert", "ssl_key", "ssl_cipher") if name in options}
    trusted = {} if mode is Tls.REQUIRED else _authorities(options)
    return own | trusted | {"ssl_check_hostname": str(mode is Tls.VERIFY_IDENTITY).lower()}


def _authorities(options: dict[str, str]) -> dict[str, str]:
    """Never nothing, since with no CA named PyMySQL verifies nothing."""
    if named := {name: options[name] for name in ("ssl_ca", "ssl_capath") if options.get(name)}:
        return named
    store = unquote(urlsplit(options.get("trustcertificatekeystoreurl", "")).path)
    if store and _is_pem(store):
        return {"ssl_ca": store}
    system = ssl.get_default_verify_paths()
    return {"ssl_capath": system.capath or system.openssl_capath} | ({"ssl_ca": system.cafile} if system.cafile else {})


def _is_pem(file: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except OSError:
        return False
    return True
