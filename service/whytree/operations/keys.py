"""Making, recognising and revoking keys."""

import hashlib
import secrets
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from whytree.operations.context import Service
from whytree.problems import Conflict, Invalid, NotFound
from whytree.store.base import utc_now
from whytree.store.keys import Key
from whytree.store.paging import Page, page_of

FIRST_KEY_NAME = "admin"


class Caller(NamedTuple):
    name: str | None  # None while the service is open
    role: str


def digest_of(secret: str) -> str:
    # A slow hash protects guessable passwords. Keys are random, and one is checked on every request.
    return hashlib.sha256(secret.encode()).hexdigest()


def callers(service: Service) -> dict[str, Caller]:
    """Every key's holder, by the key's digest."""
    known, _is_stale = service.recent.get("keys", _read_callers)
    return known


def _read_callers(session: Session) -> dict[str, Caller]:
    rows = session.execute(select(Key.sha256, Key.name, Key.role))
    return {sha256: Caller(name, role) for sha256, name, role in rows}


def create_key(service: Service, name: str, role: str) -> dict[str, Any]:
    secret = _new_secret()
    key = Key(name=name, role=role, sha256=digest_of(secret))
    try:
        with service.database.write() as session:
            session.add(key)
    except IntegrityError:
        detail = f"There is already a key named '{name}'. Choose another name, or revoke that key first."
        raise Conflict("key_exists", detail, field="name") from None
    service.settle()
    return {"name": name, "role": role, "created_at": key.created_at, "key": secret}


def list_keys(service: Service, *, limit: int, cursor: str | None) -> Page[Key]:
    with service.database.read() as session:
        return page_of(session, select(Key), Key.name, limit=limit, cursor=cursor)


def revoke_key(service: Service, name: str) -> None:
    if name == FIRST_KEY_NAME and service.settings.admin_key:
        detail = (
            f"The key '{name}' comes from WHYTREE_ADMIN_KEY and would be back at the next start. "
            "Change that variable and restart, or unset it, restart and revoke the key then."
        )
        raise Conflict("key_from_settings", detail)
    with service.database.write() as session:
        if session.scalar(delete(Key).where(Key.name == name).returning(Key.name)) is None:
            raise NotFound("key_not_found", "No key has that name. List the keys to see their names.")
    service.settle()


def provide_first_key(service: Service) -> str | None:
    """See to it that a starting service can be administered. Returns the key if it had to make one up."""
    if service.settings.admin_key:
        _adopt(service, digest_of(service.settings.admin_key))
    elif not service.settings.is_loopback:
        # Replicas that start together all try the same name, so the database lets exactly one succeed.
        with suppress(IntegrityError), service.database.write() as session:
            if session.scalar(select(Key.name).limit(1)) is None:
                secret = _new_secret()
                session.add(Key(name=FIRST_KEY_NAME, role="admin", sha256=digest_of(secret)))
                return secret
    return None


def _adopt(service: Service, sha256: str) -> None:
    """Store the operator's key in place of the one that had its name."""
    with suppress(IntegrityError), service.database.write() as session:  # another replica was first
        if session.scalar(select(Key.name).where(Key.sha256 == sha256)) is None:
            session.merge(Key(name=FIRST_KEY_NAME, role="admin", sha256=sha256, created_at=utc_now()))
    with service.database.read() as session:
        holder = _read_callers(session).get(sha256)
    if holder != Caller(FIRST_KEY_NAME, "admin"):
        clash = f"is already the key '{holder.name}'" if holder else "differs from another replica's"
        raise Invalid("invalid_setting", f"WHYTREE_ADMIN_KEY {clash}. Give all replicas one new value.")


def _new_secret() -> str:
    # The prefix lets people and secret scanners tell what it is.
    return f"wt_{secrets.token_urlsafe(32)}"
