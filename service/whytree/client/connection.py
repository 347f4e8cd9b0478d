"""Requests, and the retries that are safe. httpx is imported on first use, so the service never loads it.

httpx's own `retries` repeats only a failed connect. It neither follows `Retry-After` nor resends a request
whose answer was lost, which an Idempotency-Key makes safe, so the loop is written here.
"""

import json
import time
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from whytree.client.errors import ServiceError, Unreachable, WhytreeError
from whytree.client.options import Document, given
from whytree.client.tables import plain

if TYPE_CHECKING:
    import httpx

_PAGE = 1000
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30
_CONNECT_SECONDS = 10


def path(*names: object) -> str:
    for name in map(str, names):
        if name in ("", ".", "..") or "/" in name:  # it would lead to another route
            raise WhytreeError(f"'{name}' cannot be a name or an id.")
    return "".join(f"/{quote(str(name), safe='')}" for name in names)


class Connection:
    def __init__(self, url: str, key: str, timeout: float, retries: int) -> None:
        import httpx

        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise WhytreeError(f"The service's address is not valid: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise WhytreeError("The service's address must look like http://host:8000 or https://host.")
        if not (key.isascii() and key.isprintable()):
            raise WhytreeError("A key has only printable ASCII characters. Copy it again.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._retries = retries
        self._has_answered = False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            verify=address.scheme == "https",  # loading certificates is slow, and http has no use for them
            # A proxy from the environment could not reach this machine's loopback.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, /, **query: Any) -> Document:
        return self.call("GET", path, query=query)

    def pages(self, path: str, /, **query: Any) -> Iterator[Document]:
        """Every item of a list. A page is fetched when it is reached."""
        cursor = None
        while True:
            page = self.get(path, limit=_PAGE, cursor=cursor, **query)
            yield from page["items"]
            if (cursor := page["next"]) is None:
                return

    def call(self, method: str, path: str, fields: Mapping[str, Any] | None = None, **how: Any) -> Document:
        response = self.send(method, path, fields, **how)
        if "json" not in response.headers.get("Content-Type", ""):
            raise self._foreign_answer(response)
        document: Document = response.json()
        return document

    def send(
        self,
        method: str,
        path: str,
        fields: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        file: IO[bytes] | None = None,
        accept: str = "*/*",
        into: Path | None = None,
    ) -> "httpx.Response":
        """`fields` go as JSON, or beside `file` as a form. With `into`, the answer is streamed there."""
        import httpx

        has_key = method in ("POST", "PUT")
        headers = {"Accept": accept} | ({"Idempotency-Key": str(uuid4())} if has_key else {})
        body: Document = {"content": None if fields is None else _json(fields)}
        if file is not None:  # httpx rewinds it for each attempt
            body = {"files": {"file": ("table", file)}, "data": _form(fields or {})}
        params = given(**query or {})
        is_repeatable = method == "GET" or has_key
        for attempt in count():
            try:
                with self._http.stream(method, path, params=params, headers=headers, **body) as response:
                    self._has_answered = True
                    if into is None or not response.is_success:
                        response.read()
                    else:
                        _save(response.iter_bytes(), into)
            except httpx.TransportError as error:
                is_unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                # A service that has answered before may be restarting. One that never has is not there.
                may_retry = self._has_answered if is_unsent else is_repeatable
                if not may_retry or attempt >= self._retries:
                    raise self._no_answer(
                        error, was_sent=not is_unsent or (is_repeatable and attempt > 0)
                    ) from error
                time.sleep(min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS))
                continue
            pause = response.headers.get("Retry-After", "")
            # A 429 comes before any work. A 503 can come from a commit whose outcome is unknown.
            may_retry = response.status_code == 429 or (response.status_code == 503 and is_repeatable)
            if not (may_retry and pause.isdecimal()) or attempt >= self._retries:
                break
            time.sleep(min(int(pause), _LONGEST_PAUSE_SECONDS))
        if response.is_success:
            return response
        if response.headers.get("Content-Type", "").startswith("application/problem+json"):
            problem = response.json()
            if {"status", "code", "detail"} <= problem.keys():
                raise ServiceError(problem)
        raise self._foreign_answer(response)

    def _no_answer(self, error: Exception, *, was_sent: bool) -> Unreachable:
        reason = str(error).rstrip(".") or type(error).__name__
        if was_sent:
            return Unreachable(
                f"No answer came from {self.url} ({reason}). The request may have taken effect.", True
            )
        hint = "Start the service with `whytree serve`, or set WHYTREE_URL to where it runs."
        return Unreachable(f"Nothing answers at {self.url} ({reason}). {hint}", False)

    def _foreign_answer(self, response: "httpx.Response") -> ServiceError:
        detail = (
            f"{self.url} answered {response.status_code} {response.reason_phrase}, but not as Whytree does. "
            "Check the address, and any proxy in front of the service."
        )
        return ServiceError({"status": response.status_code, "code": "unexpected_answer", "detail": detail})


def _save(chunks: Iterator[bytes], target: Path) -> None:
    """A download that breaks off leaves `target` as it was."""
    partial = target.with_name(f"{target.name}.{uuid4().hex[:8]}.part")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _json(value: object) -> bytes:
    return json.dumps(value, default=_listed).encode()


def _listed(value: Any) -> Any:
    """An array or an index, such as a frame's `columns`, goes as a list."""
    return list(value) if len(getattr(value, "shape", ())) == 1 else plain(value)


def _form(fields: Mapping[str, Any]) -> dict[str, str | bytes]:
    return {name: value if isinstance(value, str) else _json(value) for name, value in fields.items()}


class Routes:
    """A group of the service's routes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
