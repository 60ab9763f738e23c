"""Fitting an app for the web: its pages, cookies, CSRF, headers, languages and error pages."""

from typing import Any

from flask import Flask, Response, abort, current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import HTTPException

from clickprint_consent.record import views as record_views
from clickprint_server.core.errors import ApiError, RefusedError
from clickprint_server.services.recruiting.completion import completion_url
from clickprint_server.web import (
    access,
    failures,
    formats,
    forms,
    health,
    languages,
    links,
    middleware,
    repeats,
    uploads,
)
from clickprint_server.web.api import batches, devices, protocol
from clickprint_server.web.api.protocol import MAX_BODY_BYTES, is_api_request
from clickprint_server.web.audit import views as audit
from clickprint_server.web.console import (
    administration,
    approval,
    exports,
    extension,
    jobs,
    monitoring,
    payments,
    recruiting,
    requests,
    settings,
    staff,
    surveys,
)
from clickprint_server.web.menu import menu
from clickprint_server.web.paging import this_page
from clickprint_server.web.participant import consent, dashboard, data, overview, sign_in, visits, withdrawal  # noqa: F401 (they add their routes to the dashboard's blueprint)

_BLUEPRINTS = (
    health.blueprint,
    batches.blueprint,
    devices.blueprint,
    consent.blueprint,
    dashboard.blueprint,
    withdrawal.blueprint,
    administration.blueprint,
    approval.blueprint,
    audit.blueprint,
    exports.blueprint,
    extension.blueprint,
    jobs.blueprint,
    monitoring.blueprint,
    payments.blueprint,
    recruiting.blueprint,
    requests.blueprint,
    settings.blueprint,
    staff.blueprint,
    surveys.blueprint,
)
_WITH_TEMPLATES = [f"clickprint_server.web{part}" for part in ("", ".participant", ".console", ".audit")]
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# An extension's origin is random per profile, so it cannot be listed. The API takes no cookies.
_API_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "authorization,content-type,content-encoding",
    "Access-Control-Expose-Headers": "retry-after",
    "Access-Control-Max-Age": "7200",
}


def init_app(app: Flask) -> None:
    secure = app.config["DEPLOYMENT"].origin.startswith("https:")
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_BODY_BYTES,
        # The prefix keeps a university's other hosts from planting a cookie here.
        SESSION_COOKIE_NAME="__Host-clickprint" if secure else "clickprint",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=secure,
        WTF_CSRF_CHECK_DEFAULT=False,
        # Reading a consent form with care can take longer than any limit.
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.request_class = uploads.InMemoryRequest
    csrf = CSRFProtect(app)

    @app.before_request
    def guard() -> ResponseReturnValue | None:
        if is_api_request():
            return access.enforce()
        if refusal := uploads.receive():
            return refusal
        try:
            csrf.protect()
        except CSRFError:
            if refusal := forms.refuse_without_session():
                return refusal
            raise
        _refuse_nulls()
        languages.keep_choice()
        return forms.admit()

    app.after_request(_add_headers)
    app.after_request(_keep_pairing_private)
    repeats.init_app(app)
    app.url_defaults(_fill_in_study)
    app.register_error_handler(ApiError, protocol.refusal)
    app.register_error_handler(HTTPException, failures.explain)
    app.register_error_handler(RefusedError, failures.explain_refusal)
    app.context_processor(_page_context)
    app.jinja_env.filters.update(formats.FILTERS)
    app.jinja_env.globals.update(
        can=access.can,
        form_stamp=forms.signed_stamp,
        menu=menu,
        completion_url=completion_url,
        survey_path=links.survey_path,
        this_page=this_page,
        other_languages=_other_languages,
    )
    app.jinja_loader = ChoiceLoader([*map(PackageLoader, _WITH_TEMPLATES), record_views.LOADER])
    app.jinja_env.add_extension("jinja2.ext.i18n")
    app.jinja_env.install_gettext_callables(languages.gettext, languages.ngettext, newstyle=True)  # type: ignore[attr-defined]
    for blueprint in _BLUEPRINTS:
        app.register_blueprint(blueprint)
    middleware.init_app(app)


def _refuse_nulls() -> None:
    """No browser sends one, and PostgreSQL cannot compare or store text that holds one."""
    texts = [request.path, *(text for values in request.values.listvalues() for text in values)]
    if any("\0" in text for text in texts):
        abort(400)


def _add_headers(response: Response) -> Response:
    if is_api_request():
        response.headers.extend(_API_HEADERS)
    else:
        for name, value in _PAGE_HEADERS.items():
            response.headers.setdefault(name, value)
        if current_app.config["SESSION_COOKIE_SECURE"]:
            response.headers["Strict-Transport-Security"] = "max-age=31536000"
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _keep_pairing_private(response: Response) -> Response:
    """An extension pairs from any page at ``/pair/ID``, an error page too, so only its owner may get one."""
    if not request.path.startswith("/pair/") or response.location:
        return response
    participant = g.get("participant")
    if response.status_code == 200 and participant and request.path == f"/pair/{participant.id}":
        return response
    return current_app.make_response(redirect(url_for("dashboard.sign_in", _anchor=""), 303))


def _fill_in_study(endpoint: str, values: dict[str, Any]) -> None:
    if "study" in g and current_app.url_map.is_endpoint_expecting(endpoint, "study_id"):
        values.setdefault("study_id", g.study.id)


def _other_languages() -> list[tuple[str, str, str]]:
    if request.method != "GET":
        return []
    current = languages.current_language()
    return [
        (code, name, this_page(lang=code)) for code, name in languages.LANGUAGES.items() if code != current
    ]


def _page_context() -> dict[str, Any]:
    context: dict[str, Any] = {"language": languages.current_language(), "in_console": languages.in_console()}
    context |= {name: g.get(name) for name in ("account", "study", "role") if name in g}
    if participant := g.get("participant"):
        context |= {
            "signed_in": True,
            "participant": participant,
            "study": participant.study,
            "rehearsal": participant.rehearsal,
        }
    return context
