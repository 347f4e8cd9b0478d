"""Signing in trades a key for a session, in a cookie that scripts cannot read nor other sites send."""

import re

from flask import Response, request

from whytree.api.common.access import SESSION_COOKIE, require_console, session_token
from whytree.api.common.errors import refusal
from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, render
from whytree.operations.core.keys import end_session, start_session
from whytree.problems import Unauthorized

pages = Pages("sign_in")


@pages.page("/sign-in")
def form() -> str:
    wanted = request.args.get("next", "")
    return render("sign_in.html", onward=wanted if re.fullmatch(r"/console/[!-~]*", wanted) else "/")


@pages.page("/sign-in", method="POST")
def sign_in() -> Response:
    require_console(request.environ)
    try:
        token = start_session(current_service(), request.get_data(as_text=True).strip())
    except Unauthorized as problem:
        return refusal(problem)
    end_session(current_service(), session_token(request.environ))  # the one whose cookie is replaced
    response = Response(status=204)
    is_secure = request.headers.get("Origin", "").startswith("https:")  # true behind a TLS proxy too
    response.set_cookie(
        SESSION_COOKIE,
        token,
        path=request.script_root or "/",
        httponly=True,
        samesite="Strict",
        secure=is_secure,
    )
    return response


@pages.page("/sign-out", method="POST")
def sign_out() -> Response:
    require_console(request.environ)
    end_session(current_service(), session_token(request.environ))
    response = Response(status=204)
    response.delete_cookie(SESSION_COOKIE, path=request.script_root or "/")
    return response
