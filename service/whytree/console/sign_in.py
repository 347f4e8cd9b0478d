"""Signing in keeps a key in a cookie that scripts cannot read and other sites cannot send."""

import re

from flask import Response, request

from whytree.api.access import KEY_COOKIE, require_console
from whytree.api.errors import refusal
from whytree.api.routing import current_service
from whytree.console.pages import Pages, render
from whytree.operations.keys import callers, digest_of
from whytree.problems import Unauthorized

pages = Pages("sign_in")


@pages.page("/sign-in", role="anyone")
def form() -> str:
    wanted = request.args.get("next", "")
    return render("sign_in.html", onward=wanted if re.fullmatch(r"/console/[!-~]*", wanted) else "/")


@pages.page("/sign-in", role="anyone", method="POST")
def sign_in() -> Response:
    require_console(request.environ)
    key = request.get_data(as_text=True).strip()
    if digest_of(key) not in callers(current_service()):
        return refusal(Unauthorized("invalid_key", "This key is unknown or revoked.", field="key"))
    response = Response(status=204)
    is_secure = request.headers.get("Origin", "").startswith("https:")  # true behind a TLS proxy too
    response.set_cookie(KEY_COOKIE, key, httponly=True, samesite="Strict", secure=is_secure)
    return response


@pages.page("/sign-out", role="anyone", method="POST")
def sign_out() -> Response:
    require_console(request.environ)
    response = Response(status=204)
    response.delete_cookie(KEY_COOKIE)
    return response
