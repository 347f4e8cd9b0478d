"""Making, recognising and revoking keys, and the console's sessions that stand in for them."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, first_receipt, once
from whytree.problems import Conflict, Invalid, NotFound, Unauthorized, listing
from whytree.store.backend.database import database_time
from whytree.store.keys import ConsoleSession, Key, KeyRequirement
from whytree.store.paging import Page, page_of

FIRST_KEY_NAME = "admin"

_KEYS = select(Key.sha256, Key.name, Key.role)  # built once, since every busy web worker keeps asking


class Caller(NamedTuple):
    name: str | None  # None while the service is open
    role: str


class KeyRing(NamedTuple):
    callers: dict[str, Caller]  # by the digest of their key
    is_required: bool  # from the first key on, until `open_service`


def digest_of(secret: str) -> str:
    # A slow hash protects guessable passwords. Keys are random, and one is checked on every request.
    return hashlib.sha256(secret.encode()).hexdigest()


def key_ring(service: Service) -> KeyRing:
    ring, _is_stale = service.recent.get("keys", _read_key_ring)
    return ring


def _read_key_ring(session: Session) -> KeyRing:
    rows = session.execute(_KEYS)
    callers = {sha256: Caller(name, role) for sha256, name, role in rows}
    return KeyRing(callers, is_required=bool(callers) or _is_key_required(session))


def create_key(
    service: Service, name: str, role: str, idempotency: Idempotency | None = None
) -> dict[str, Any]:
    secret = _new_secret()
    key = Key(name=name, role=role, sha256=digest_of(secret))
    try:
        with service.database.write() as session:
            if idempotency is not None and first_receipt(session, idempotency) is not None:
                detail = (
                    f"This request has already made the key '{name}', whose secret is not stored. "
                    "If you did not get it, revoke the key and make it again."
                )
                raise Conflict("secret_not_stored", detail)
            once(session, idempotency, lambda: _add_key(session, key))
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


def open_service(service: Service) -> None:
    """Lets a service on loopback answer without keys again. On purpose, no route does this."""
    with service.database.write() as session:
        if names := session.scalars(select(Key.name).order_by(Key.name)).all():
            detail = f"A service with keys stays closed. Revoke these first: {listing(names)}."
            raise Conflict("keys_remain", detail)
        session.execute(delete(KeyRequirement))
    service.settle()


def start_session(service: Service, key: str) -> str:
    """Returns a token that stands in for the key until it is ended, expires, or the key is revoked."""
    digest, token = digest_of(key), secrets.token_urlsafe(32)
    if digest in key_ring(service).callers:  # so that a wrong key never takes the writers' turn
        with service.database.write() as session:
            if (name := session.scalar(select(Key.name).where(Key.sha256 == digest))) is not None:
                now = database_time(session)
                session.execute(delete(ConsoleSession).where(ConsoleSession.expires_at <= now))
                expires_at = now + timedelta(seconds=service.settings.session_seconds)
                session.add(ConsoleSession(sha256=digest_of(token), key_name=name, expires_at=expires_at))
                return token
    raise Unauthorized("invalid_key", "This key is unknown or revoked.", field="key")


def session_holder(service: Service, token: str) -> Caller | None:
    """Asks the database each time, so an ended session is refused at once by every web worker."""
    with service.database.read() as session:
        holder = session.execute(
            select(Key.name, Key.role)
            .join(ConsoleSession)
            .where(ConsoleSession.sha256 == digest_of(token))
            .where(ConsoleSession.expires_at > database_time(session))
        ).first()
    return None if holder is None else Caller(*holder)


def end_session(service: Service, token: str) -> None:
    if session_holder(service, token) is not None:
        with service.database.write(in_turn=False) as session:
            session.execute(delete(ConsoleSession).where(ConsoleSession.sha256 == digest_of(token)))


def provide_first_key(service: Service) -> str | None:
    """See to it that a starting service can be administered. Returns the key if it had to make one up."""
    if service.settings.admin_key:
        _adopt(service, digest_of(service.settings.admin_key))
    elif not service.settings.is_loopback:
        # Replicas that start together all try the same name, so the database lets exactly one succeed.
        with suppress(IntegrityError), service.database.write() as session:
            if session.scalar(select(Key.name).limit(1)) is None:
                secret = _new_secret()
                _add_key(session, Key(name=FIRST_KEY_NAME, role="admin", sha256=digest_of(secret)))
                return secret
    return None


def _adopt(service: Service, sha256: str) -> None:
    """Store the operator's key in place of the one that had its name."""
    with suppress(IntegrityError), service.database.write() as session:  # another replica was first
        if session.scalar(select(Key.name).where(Key.sha256 == sha256)) is None:
            session.execute(delete(Key).where(Key.name == FIRST_KEY_NAME))  # which ends its sessions
            _add_key(session, Key(name=FIRST_KEY_NAME, role="admin", sha256=sha256))
    with service.database.read() as session:
        holder = _read_key_ring(session).callers.get(sha256)
    if holder != Caller(FIRST_KEY_NAME, "admin"):
        clash = f"is already the key '{holder.name}'" if holder else "differs from another replica's"
        raise Invalid("invalid_setting", f"WHYTREE_ADMIN_KEY {clash}. Give all replicas one new value.")


def _add_key(session: Session, key: Key) -> None:
    if not _is_key_required(session):
        session.add(KeyRequirement())
    session.add(key)


def _is_key_required(session: Session) -> bool:
    return session.scalar(select(KeyRequirement.since)) is not None


def _new_secret() -> str:
    # The prefix lets people and secret scanners tell what it is.
    return f"wt_{secrets.token_urlsafe(32)}"
