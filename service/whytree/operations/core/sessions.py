"""The console's sessions. Each stands in for a key until it is ended, expires, or the key is revoked."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select

from whytree.operations.core.context import Service
from whytree.operations.core.keys import Caller, digest_of, key_ring
from whytree.problems import Unauthorized
from whytree.store.backend.database import database_time
from whytree.store.keys import ConsoleSession, Key


def start_session(service: Service, key: str) -> str:
    """Returns the session's token, which has nothing of the key in it."""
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
