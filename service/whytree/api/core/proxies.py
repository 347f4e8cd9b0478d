"""What a proxy in front changes: the path that the service stands under, and who seems to be calling.

Everything within works with the service's own paths. Only pages and a job's `url` add the prefix themselves.
"""

from collections.abc import Collection, Iterable
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from whytree.problems import Invalid
from whytree.settings import Settings, is_prefix


class BehindProxy:
    """`own_roots` are the first parts of the service's paths, such as `models`."""

    def __init__(self, inner: WSGIApplication, settings: Settings, own_roots: Collection[str]) -> None:
        self._inner, self._own_roots = inner, own_roots
        self._prefix, self._networks = settings.url_prefix.rstrip("/"), settings.proxy_networks()
        self._is_trusted = lru_cache(maxsize=1024)(self._is_in_networks)
        if not self._is_usable(self._prefix):
            detail = (
                f"WHYTREE_URL_PREFIX cannot begin as one of the service's own paths does: {self._prefix}."
            )
            raise Invalid("invalid_setting", detail)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        prefix = self._prefix
        if self._is_trusted(environ.get("REMOTE_ADDR", "")):
            environ["REMOTE_ADDR"] = self._caller(environ)
            if self._is_usable(forwarded := environ.get("HTTP_X_FORWARDED_PREFIX", "").rstrip("/")):
                prefix = prefix or forwarded
        if not prefix:
            return self._inner(environ, start_response)
        # Some proxies take the prefix off and some leave it on, and a probe never has it.
        if f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix) or "/"
        environ["SCRIPT_NAME"] = prefix

        def begin(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            placed = [(name, prefix + value if name == "Location" else value) for name, value in headers]
            return start_response(status, placed, exc_info)

        return self._inner(environ, begin)

    def _is_usable(self, prefix: str) -> bool:
        return is_prefix(prefix) and prefix[1:].partition("/")[0] not in self._own_roots

    def _caller(self, environ: WSGIEnvironment) -> str:
        """Each proxy adds its peer at the end. What stands before the last stranger may be made up."""
        caller: str = environ["REMOTE_ADDR"]
        for hop in reversed(environ.get("HTTP_X_FORWARDED_FOR", "").split(",")):
            try:
                caller = str(ip_address(hop.strip()))
            except ValueError:
                break
            if not self._is_trusted(caller):
                break
        return caller

    def _is_in_networks(self, text: str) -> bool:
        try:
            address = ip_address(text)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._networks)
