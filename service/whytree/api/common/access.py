"""Who may call what: the check that every request passes before its route is run."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from flask import Flask, Request, request
from werkzeug.http import parse_cookie

from whytree.api.common.routing import Blueprint, Roles
from whytree.operations.core.context import Service
from whytree.operations.core.keys import Caller, KeyRing, digest_of, key_ring, session_holder
from whytree.operations.core.withholding import may_see_data
from whytree.problems import Forbidden, Unauthorized
from whytree.settings import is_loopback
from whytree.store.history import acting_key
from whytree.store.keys import INCLUDED

# Where the WSGI environ holds the request's `Caller`.
CALLER = "whytree.caller"
SESSION_COOKIE = "whytree_session"

_LOCAL_USER = Caller(None, "admin")
_READING = ("GET", "HEAD", "OPTIONS")
# The standard's headers and their many variants, such as X-Forwarded-For, X-Real-IP and CF-Connecting-IP.
_FORWARDING = re.compile(r"FORWARDED|^VIA$|(REAL|CLIENT|CONNECTING|REMOTE)-(IP|ADDR)|^X-(ORIGINAL|ENVOY)-")


def guard(app: Flask, service: Service, blueprints: Iterable[Blueprint]) -> None:
    """Enforce the roles that the routes declare. Call it once all of them are registered."""
    roles = {f"{each.name}.{name}": route.roles for each in blueprints for name, route in each.routes.items()}
    if undeclared := [rule.rule for rule in app.url_map.iter_rules() if rule.endpoint not in roles]:
        raise TypeError(f"These routes declare no role: {', '.join(undeclared)}")

    @app.before_request
    def check() -> None:
        asked: Request = request._get_current_object()  # type: ignore[attr-defined]  # the proxy is slow
        # Without a rule, the answer is a 404 or 405 that says no more than the reference does.
        if asked.url_rule is not None and (needed := roles[asked.url_rule.endpoint]) != ("anyone",):
            admit(service, asked.environ, needed)


def admit(service: Service, environ: dict[str, Any], needed: Roles) -> None:
    """Finds out who is calling, notes that in `environ`, and refuses if their role is too low."""
    ring = key_ring(service)
    if not ring.is_required and service.settings.is_loopback and not service.settings.admin_key:
        _refuse_other_sites(environ)
        _refuse_proxies(environ)
        caller = _LOCAL_USER
    else:
        caller = _identify(service, ring, environ)
    environ[CALLER] = caller
    acting_key.set(caller.name)
    may_see_data.set(caller.role != "predict")
    if not has_role(caller, needed):
        wanted = " or ".join(f"'{role}'" for role in needed)
        detail = f"This needs the role {wanted}, and the key '{caller.name}' has '{caller.role}'."
        raise Forbidden("role_too_low", f"{detail} Use another key.")


def has_role(caller: Caller, needed: Roles) -> bool:
    return not INCLUDED[caller.role].isdisjoint(needed)


def require_console(environ: dict[str, Any]) -> None:
    """Only a script from this origin can make a browser add a header, since no answer here allows CORS."""
    if "HTTP_X_WHYTREE_CONSOLE" not in environ:
        raise Forbidden("cross_site_request", "Only the console's own pages may write with its sign-in.")


def session_token(environ: dict[str, Any]) -> str:
    return parse_cookie(environ).get(SESSION_COOKIE, "")


def _identify(service: Service, ring: KeyRing, environ: dict[str, Any]) -> Caller:
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer" and (secret := secret.strip()):
        if (caller := ring.callers.get(digest_of(secret))) is None:
            raise Unauthorized("invalid_key", "The key is unknown or revoked. Ask an admin for a new one.")
        return caller
    if token := session_token(environ):
        if environ["REQUEST_METHOD"] not in _READING:
            require_console(environ)
        if (caller := session_holder(service, token)) is None:
            raise Unauthorized("session_ended", "This session has ended. Sign in again.")
        return caller
    if not ring.callers:
        detail = (
            "This needs a key, and the service has none. On its machine, run `whytree keys create`, "
            "or `whytree keys open` to do without keys on loopback."
        )
        raise Unauthorized("key_required", detail)
    raise Unauthorized("key_required", "This needs a key. Send it as 'Authorization: Bearer KEY'.")


def _refuse_proxies(environ: dict[str, Any]) -> None:
    """A proxy on this machine calls from loopback, on behalf of anyone."""
    if header := _forwarding_header(tuple(environ)):
        detail = (
            f"Without keys, Whytree answers no request that came through a proxy, as '{header}' shows "
            "this one did. Make a key with `whytree keys create`."
        )
        raise Forbidden("forwarded_request", detail)


@lru_cache(maxsize=16)
def _forwarding_header(environ_keys: tuple[str, ...]) -> str | None:
    headers = (key.removeprefix("HTTP_").replace("_", "-") for key in environ_keys if key.startswith("HTTP_"))
    return next((header.title() for header in headers if _FORWARDING.search(header)), None)


def _refuse_other_sites(environ: dict[str, Any]) -> None:
    """Any web page can make its visitor's browser call loopback, directly or by pointing its name there."""
    host = environ.get("HTTP_HOST", "localhost")  # a browser always sends one
    if not _names_this_machine(host):
        detail = (
            "Without keys, Whytree answers only at localhost or a loopback address. "
            "To reach it by another name, make a key with `whytree keys create`."
        )
        raise Forbidden("foreign_host", detail)
    if environ["REQUEST_METHOD"] not in _READING and (
        environ.get("HTTP_SEC_FETCH_SITE", "none") not in ("same-origin", "none")
        or environ.get("HTTP_ORIGIN") not in (None, f"http://{host}", f"https://{host}")
    ):
        detail = "A page of another site may not write to a service without keys. Call it from a program."
        raise Forbidden("cross_site_request", detail)


@lru_cache(maxsize=16)
def _names_this_machine(host_header: str) -> bool:
    return is_loopback(re.sub(r":\d+$", "", host_header).removeprefix("[").removesuffix("]"))
