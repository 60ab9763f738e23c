"""Forms that are sent twice, from a stale page, or after the sign-in has ended.

Each page puts one signed stamp in its forms: a random secret, the page's address, the person that it was
drawn for, and a digest of each state that its forms depend on. Every POST goes through `admit`, so a new form
is covered without asking. A view says with `form` only where it differs. A POST with no stamp, as a script
may send, needs just its CSRF token and a sign-in.
"""

import hashlib
import secrets
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import orjson
from flask import current_app, flash, redirect, request
from flask.typing import ResponseReturnValue
from itsdangerous import BadData, URLSafeSerializer

from clickprint_consent.states import Status
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.web import access, repeats
from clickprint_server.web.languages import _, in_console
from clickprint_server.web.links import receipt_path, signer
from clickprint_server.web.paging import this_page

_STAMP = "clickprint.stamp"


@dataclass(frozen=True, kw_only=True)
class Form:
    """How a view's form differs from the default: it acts once, for one person, in any state."""

    state: Callable[..., Any] | None = None
    """What must still be as it was when the page was drawn. It gets the view's arguments."""
    page: str | None = None
    """The endpoint that draws the form, if that is not the one that it is sent to."""
    by: str | None = None
    """For several forms of one view: the field whose value picks an entry of ``state``'s dictionary."""
    repeatable: bool | Collection[str] = False
    """Whether it is carried out each time and in any state; or else for which values of ``by``."""
    signs_in: bool = False
    """Whether its fields or its address say whom it is for, whoever is signed in."""
    file_bytes: int = 0
    too_large: str = ""
    """How large its files may be in all, if the usual limit is too small, and what is said past that."""

    def digests(self) -> dict[str, str]:
        if self.state is None:
            return {}
        state = self.state(**request.view_args or {})
        return {key: _digest(value) for key, value in (state if self.by else {"": state}).items()}

    def sent_state(self) -> str | None:
        return self.digests().get(self.sent_key)

    @property
    def sent_key(self) -> str:
        return request.form.get(self.by, "") if self.by else ""

    @property
    def is_repeatable(self) -> bool:
        return self.repeatable if isinstance(self.repeatable, bool) else self.sent_key in self.repeatable


_DEFAULT = Form()


@dataclass(frozen=True)
class Stamp:
    page: str
    person: str
    states: dict[str, dict[str, str]]
    """`Form.digests`, by the endpoint of each form."""
    secret: str = field(default_factory=partial(secrets.token_urlsafe, 16))


def form(**differences: Any) -> Callable[[access.View], access.View]:
    """Declare a view's `Form`."""

    def declare(view: access.View) -> access.View:
        view.form = Form(**differences)  # type: ignore[attr-defined]
        return view

    return declare


def form_of(endpoint: str | None) -> Form:
    return getattr(current_app.view_functions.get(endpoint or ""), "form", _DEFAULT)


def admit() -> ResponseReturnValue | None:
    """Check a request before its view runs. Anything returned is the answer instead."""
    stamp = sent_stamp()
    if stamp is None:
        if (refusal := access.enforce()) is None:
            _note_states()
        return refusal
    request.environ[_STAMP] = Stamp(stamp.page, stamp.person, stamp.states)
    declared = form_of(request.endpoint)
    if declared.is_repeatable:
        return _refuse_signed_out(stamp) or _refuse_stale(stamp, declared)
    sending = repeats.begin(stamp.secret, stamp.person, declared.sent_state, by_fields=declared.signs_in)
    earlier = sending.earlier_answer()
    # An answer that signed its person out, such as an erasure's, has no sign-in to check.
    if (earlier is None or earlier.person) and (refusal := _refuse_signed_out(stamp)):
        return refusal
    if earlier and (not earlier.person or earlier.state == declared.sent_state()):
        return earlier.repeated()
    return _refuse_stale(stamp, declared)


def sent_stamp() -> Stamp | None:
    try:
        return Stamp(**_signer().loads(request.form["stamp"])) if "stamp" in request.form else None
    except BadData:
        return None


def signed_stamp() -> str:
    """The stamp for the forms of the page that is being drawn."""
    if _STAMP not in request.environ:
        request.environ[_STAMP] = Stamp(this_page(), access.cookie_person(), {})
    return _signer().dumps(asdict(request.environ[_STAMP]))


def refuse_without_session() -> ResponseReturnValue | None:
    """For a form that failed its CSRF check: a restored tab has lost its sign-in with its cookie."""
    stamp = sent_stamp()
    is_ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    return (
        access.enforce(stamp.page, stamp.person) if stamp and is_ours and not access.is_signed_in() else None
    )


def _note_states() -> None:
    """Read before the view runs, so that a stamp is never newer than what its page shows."""
    if request.method == "GET" and request.endpoint:
        forms = {endpoint: form_of(endpoint) for endpoint in current_app.view_functions}
        states = {
            endpoint: declared.digests()
            for endpoint, declared in forms.items()
            if declared.state and (declared.page or endpoint) == request.endpoint
        }
        if states:
            request.environ[_STAMP] = Stamp(this_page(), access.cookie_person(), states)


def _refuse_signed_out(stamp: Stamp) -> ResponseReturnValue | None:
    if not access.needs_sign_in() or access.is_signed_in():
        return access.enforce()
    drawn_for = None if in_console() else db.session.get(Participant, stamp.person)
    if drawn_for and drawn_for.own_status == Status.ERASED:
        return redirect(receipt_path(drawn_for.id), 303)
    return access.enforce(stamp.page, stamp.person)


def _refuse_stale(stamp: Stamp, declared: Form) -> ResponseReturnValue | None:
    if not declared.signs_in and access.cookie_person() not in ("", stamp.person):
        flash(_("Nothing was changed, because the sign-in has changed since that page was opened."), "error")
        return redirect(access.home() if stamp.person else stamp.page, 303)
    drawn = stamp.states.get(str(request.endpoint))
    if drawn is None or declared.is_repeatable or drawn.get(declared.sent_key) == declared.sent_state():
        return None
    flash(_("Nothing was changed, because that page was out of date. This is how things stand now."), "error")
    return redirect(stamp.page, 303)


def _digest(state: Any) -> str:
    return hashlib.sha256(orjson.dumps(state, default=str, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


def _signer() -> URLSafeSerializer:
    return signer("form/console" if in_console() else "form/participant")
