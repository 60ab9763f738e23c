"""Signed cookies for the little that must outlast a browser's session."""

from typing import Any

from flask import Response, after_this_request, current_app, request
from itsdangerous import BadData

from clickprint_server.core import clock
from clickprint_server.web.links import signer


def remember(name: str, value: Any, lifetime: int) -> None:
    signed = signer(f"remembered/{name}").dumps([value, clock.now() + lifetime])

    @after_this_request
    def set_cookie(response: Response) -> Response:
        response.set_cookie(
            _cookie(name),
            signed,
            max_age=lifetime // 1000,
            secure=current_app.config["SESSION_COOKIE_SECURE"],
            httponly=True,
            samesite="Lax",
        )
        return response


def forget(name: str) -> None:
    remember(name, None, 0)


def recall(name: str) -> Any:
    try:
        value, expires_at = signer(f"remembered/{name}").loads(request.cookies.get(_cookie(name), ""))
    except BadData:
        return None
    return value if clock.now() < expires_at else None


def _cookie(name: str) -> str:
    return f"{current_app.config['SESSION_COOKIE_NAME']}-{name}"
