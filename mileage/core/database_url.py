"""A MySQL URL's options, as people write them for JDBC or PyMySQL, in the one spelling that the driver obeys.

Given `ssl_verify_cert`, PyMySQL drops the CA that SQLAlchemy has read from the URL, and it takes "false" for true.
"""

import ssl
from enum import Enum, auto
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL

from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined


class Tls(Enum):
    """MySQL's own modes, from the weakest to the strictest."""

    DISABLED = auto()
    PREFERRED = auto()
    REQUIRED = auto()
    VERIFY_CA = auto()
    VERIFY_IDENTITY = auto()


_MARIADB_MODES = {"DISABLE": Tls.DISABLED, "TRUST": Tls.REQUIRED, "VERIFY_FULL": Tls.VERIFY_IDENTITY}
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)

# The options about TLS. They are all read together, and then written anew.
_TLS_FILES = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher")
_PYMYSQL_TLS_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "ssl_check_hostname", "ssl")
_JDBC_TLS_SWITCHES = ("usessl", "requiressl", "verifyservercertificate")
_TLS_SWITCHES = (*_PYMYSQL_TLS_SWITCHES, *_JDBC_TLS_SWITCHES)
_TLS = {*_TLS_FILES, *_TLS_SWITCHES, "sslmode", "ssl_mode", "trustcertificatekeystoreurl"}

# The options that go to PyMySQL as they are.
_NUMBERS = {"connect_timeout", "read_timeout", "write_timeout", "client_flag", "max_allowed_packet"}
_SWITCHES = {"local_infile", "use_unicode", "autocommit", "binary_prefix"}
_TEXTS = {"charset", "collation", "sql_mode", "init_command", "program_name", "unix_socket", "bind_address"}
_TEXTS |= {"read_default_file", "read_default_group", "user", "password", "host", "database"}
_PASSED_ON = _NUMBERS | _SWITCHES | _TEXTS

# The options that are dropped without a word, since people copy them from a Java service's URL.
_ONLY_FOR_JAVA = {"useunicode", "characterencoding", "servertimezone", "allowpublickeyretrieval", "autoreconnect"}
_ONLY_FOR_JAVA |= {"rewritebatchedstatements", "zerodatetimebehavior"}


def for_pymysql(url: URL, setting: str, is_jdbc: bool = False) -> URL:
    """Return the URL with its options as PyMySQL obeys them. `setting` is the name that errors give it.

    An unknown option is refused, unless the URL is a Java service's own: of that only the TLS options count.
    """
    about_tls: dict[str, str] = {}
    passed_on: dict[str, str] = {}
    for written, values in url.normalized_query.items():
        name = written.lower().replace("-", "_")
        value = values[-1]
        if name in _TLS:
            about_tls[name] = value
        elif is_jdbc or name in _ONLY_FOR_JAVA:
            continue
        elif name in _PASSED_ON:
            passed_on[name] = value
        else:
            message = Message(
                "{setting} has the option {option}, which is not supported: take it out",
                setting=setting,
                option=written[:40],
            )
            raise MileageError(message)

        is_switch = name in _TLS_SWITCHES or name in _SWITCHES
        if is_switch and value.lower() not in _TRUTHS:
            raise MileageError(Message("{setting}: {option} must be true or false", setting=setting, option=written))
        if name in _NUMBERS and not _is_usable_number(name, value):
            raise MileageError(
                Message("{setting}: {option} must be a whole number above 0", setting=setting, option=written)
            )

    mode = _mode(about_tls, setting)
    return url.set(drivername="mysql+pymysql", query=passed_on | _tls_options(mode, about_tls))


def check_usable(url: URL) -> None:
    """Raise if the URL's charset is unknown, or its certificates cannot be read.

    It is apart from `for_pymysql`, since a process that never connects need not have the files.
    """
    from pymysql.charset import charset_by_name

    options = {name: values[-1] for name, values in url.normalized_query.items()}
    if charset_by_name(options.get("charset", "utf8mb4")) is None:
        raise MileageError(Message("the database URL's charset is not one of MySQL's: use utf8mb4"))
    if "ssl_ca" in options and not _is_pem(options["ssl_ca"]):
        message = Message(
            "the database URL's ssl_ca, {path}, is no readable PEM file of certificates", path=options["ssl_ca"]
        )
        raise MileageError(message)
    if "ssl_cert" in options:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(options["ssl_cert"], options.get("ssl_key"), "")
        except OSError:
            raise MileageError(
                Message("the database URL's ssl_cert and ssl_key must be PEM files with no password")
            ) from None


def _is_usable_number(name: str, value: str) -> bool:
    if not value.isdecimal():
        return False
    return int(value) > 0 or name == "client_flag"


def _mode(options: dict[str, str], setting: str) -> Tls:
    """Return the mode that the options name, or else the one that their switches and files imply."""
    written = options.get("sslmode", options.get("ssl_mode"))
    if not written:
        return _implied_mode(options)
    name = written.upper().replace("-", "_")
    if name in Tls.__members__:
        return Tls[name]
    if name in _MARIADB_MODES:
        return _MARIADB_MODES[name]
    raise MileageError(
        Message("{setting}: sslMode must be one of {modes}", setting=setting, modes=joined(Tls.__members__, COMMA))
    )


def _implied_mode(options: dict[str, str]) -> Tls:
    """Return the strictest mode that any option asks for, unless `ssl_disabled` is true."""
    switches = {name: _TRUTHS[options[name].lower()] for name in _TLS_SWITCHES if name in options}
    if switches.get("ssl_disabled"):
        return Tls.DISABLED

    # Naming a CA asks for every check, unless a switch says otherwise.
    has_ca = "ssl_ca" in options or "ssl_capath" in options
    ca_decides = has_ca and "ssl_verify_cert" not in switches
    checks_host = switches.get("ssl_verify_identity", switches.get("ssl_check_hostname", ca_decides))
    if checks_host:
        return Tls.VERIFY_IDENTITY
    if ca_decides or switches.get("ssl_verify_cert") or switches.get("verifyservercertificate"):
        return Tls.VERIFY_CA

    implies_tls = any(name in options for name in (*_TLS_FILES, "ssl_check_hostname"))
    if implies_tls or switches.get("requiressl") or switches.get("ssl"):
        return Tls.REQUIRED
    allows_tls = switches.get("usessl", switches.get("ssl", True))
    return Tls.PREFERRED if allows_tls else Tls.DISABLED


def _tls_options(mode: Tls, options: dict[str, str]) -> dict[str, str]:
    """Return the options that make PyMySQL use this mode."""
    if mode is Tls.DISABLED:
        return {"ssl_disabled": "true"}
    if mode is Tls.PREFERRED:
        return {}
    result: dict[str, str] = {name: options[name] for name in ("ssl_cert", "ssl_key", "ssl_cipher") if name in options}
    if mode is not Tls.REQUIRED:
        result |= _authorities(options)
    result["ssl_check_hostname"] = "true" if mode is Tls.VERIFY_IDENTITY else "false"
    return result


def _authorities(options: dict[str, str]) -> dict[str, str]:
    """Return the CAs to trust: those named, or a Java trust store that is PEM, or else the system's.

    It never returns none, since with no CA named PyMySQL verifies nothing.
    """
    named = {name: options[name] for name in ("ssl_ca", "ssl_capath") if options.get(name)}
    if named:
        return named

    trust_store = unquote(urlsplit(options.get("trustcertificatekeystoreurl", "")).path)
    if trust_store and _is_pem(trust_store):
        return {"ssl_ca": trust_store}

    system = ssl.get_default_verify_paths()
    authorities = {"ssl_capath": system.capath or system.openssl_capath}
    if system.cafile:
        authorities["ssl_ca"] = system.cafile
    return authorities


def _is_pem(file: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except OSError:
        return False
    return True
