"""Which role each route needs, and how large a body it takes. A route that names no role is closed to everybody."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.routing import Match

from mileage.accounts.roles import Role
from mileage.accounts.tokens import Holder
from mileage.core.messages import Message
from workers.web.refusals import Refusal

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

STATIC = Path(__file__).parent / "static"
SMALL_BODY_BYTES = 8 << 10
"""For a read, and for whatever needs no token."""
FORM_BYTES = 1 << 20
BULK_BYTES = 16 << 20
CLOSED_TO_CUSTOMERS = Message("a customer's token sees only its own statements and vehicles")


class Rule(NamedTuple):
    role: Role | None
    """None if it needs no token."""
    body_bytes: int = SMALL_BODY_BYTES
    admits_customers: bool = False
    """Whether a customer's token may use it, whatever the role."""


class Target(NamedTuple):
    """What a request asks for."""

    rule: Rule | None
    """None if it is closed."""
    route: str = "other"
    """As the metrics name it."""
    status_if_closed: int = 403


_rules: dict[Callable[..., object], Rule] = {}


def needs(role: Role, body_bytes: int = FORM_BYTES) -> Callable[[Endpoint], Endpoint]:
    """Opens a route to the tokens whose role includes this one."""

    def note(endpoint: Endpoint) -> Endpoint:
        _rules[endpoint] = Rule(role, body_bytes)
        return endpoint

    return note


def needs_or_own_customer(role: Role) -> Callable[[Endpoint], Endpoint]:
    """Opens a route to this role, and to customers' tokens. The route must keep a customer to what is its own."""

    def note(endpoint: Endpoint) -> Endpoint:
        _rules[endpoint] = Rule(role, SMALL_BODY_BYTES, admits_customers=True)
        return endpoint

    return note


def needs_no_token(endpoint: Endpoint) -> Endpoint:
    _rules[endpoint] = Rule(None)
    return endpoint


def require(holder: Holder, role: Role) -> None:
    """Raises a 403 unless the holder may. A route calls this where one of its options takes more than it does."""
    if holder.may(role):
        return
    if holder.customer:
        raise Refusal(403, CLOSED_TO_CUSTOMERS)
    message = Message(
        "a token with the role {role} may not do this: {advice}", role=holder.role, advice=how_to_get(role)
    )
    raise Refusal(403, message)


def how_to_get(role: Role) -> Message:
    return Message("`mileage token create NAME --role {role}` makes one that may", role=role)


class Directory:
    """Every address that the server answers: these routers' routes, the pages' files, and the OpenAPI document."""

    def __init__(self, routers: Iterable[APIRouter]) -> None:
        self._routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
        self._files = {"/": Rule(Role.READ), "/openapi.json": Rule(Role.READ)}
        for file in filter(Path.is_file, STATIC.rglob("*")):
            is_loaded_to_sign_in = file.suffix in (".js", ".css")
            self._files[f"/{file.relative_to(STATIC).as_posix()}"] = Rule(None if is_loaded_to_sign_in else Role.READ)

    def find(self, method: str, path: str) -> Target:
        method = "GET" if method == "HEAD" else method
        has_other_methods = path in self._files
        for route in self._routes:
            match, _ = route.matches({"type": "http", "method": method, "path": path})
            if match is Match.FULL:
                return Target(_rules.get(route.endpoint), route.path)
            has_other_methods |= match is Match.PARTIAL
        if method == "GET" and path in self._files:
            return Target(self._files[path])
        return Target(None, status_if_closed=405 if has_other_methods else 404)
