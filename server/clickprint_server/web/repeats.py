"""Giving a form that is sent again the answer that it got the first time.

On a double click the browser drops the first answer, with its cookies. So an answer that changed something is
kept for a while, with what it did to the session. It is found and sealed by the form's secret and the
browser's CSRF secret. The collector stores neither, so nobody else can read a recovery code in it.
"""

import base64
import hashlib
import hmac
import logging
from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa
from flask import Flask, Response, flash, message_flashed, request, session

from clickprint_server.core import clock, files
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import Cipher, current_keys
from clickprint_server.storage.tables.web import FormAnswer
from clickprint_server.web import access

_KEPT_FOR = 60 * clock.MINUTE
_FILE_KEPT_FOR = clock.MINUTE // 2
"""A download leaves its page open, where a later click asks for another file."""
_LOCKS = 8
_FLASHES = "_flashes"
_SENDING = "clickprint.sending"
_CONTEXT = "form answer"
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    fields: str
    """A digest of what was filled in."""
    person: str
    state: str | None
    """Whose the browser was afterwards, and the form's state then."""
    session: dict[str, Any]
    """What changed in the session, with None for what went."""
    flashes: list[tuple[str, str]]
    status: int
    headers: list[tuple[str, str]]
    body: str

    def repeated(self) -> Response:
        for kind, message in self.flashes:
            flash(message, kind)
        return Response(base64.b64decode(self.body), self.status, list(map(tuple, self.headers)))  # type: ignore[arg-type]


class Sending:
    """One POST of a form. Until its request ends, another with the same secret waits."""

    def __init__(self, secret: str, drawn_for: str, state: Callable[[], str | None], by_fields: bool) -> None:
        self._drawn_for, self._state = drawn_for, state
        filled_in = sorted(item for item in request.form.lists() if item[0] not in ("csrf_token", "stamp"))
        self._fields = hashlib.sha256(ascii([filled_in, _files()]).encode()).hexdigest()
        place = ascii([session.get("csrf_token"), request.full_path, by_fields and self._fields])
        key = hmac.digest(secret.encode(), place.encode(), "sha256")
        self._cipher, self._name = Cipher(key), hashlib.sha256(key).hexdigest()
        self._session = deepcopy(dict(session))
        self.flashes: list[tuple[str, str]] = []
        self.has_written = False
        self.held = ExitStack()
        turn = hashlib.sha256(secret.encode()).digest()[0] % _LOCKS
        self.held.enter_context(files.locked(current_keys().lock_path(f"forms-{turn}")))
        sa.event.listen(db.session(), "after_commit", self._note_write)
        self.held.callback(sa.event.remove, db.session(), "after_commit", self._note_write)

    def earlier_answer(self) -> Answer | None:
        """The answer to the same form with the same fields. The session is brought to where that left it.

        An answer that signed somebody in does so even where the fields now differ, so that a change of mind
        after a lost answer cannot enrol one person twice.
        """
        row = db.session.get(FormAnswer, self._name)
        if row is None or row.expires_at <= clock.now():
            return None
        earlier = Answer(**self._cipher.open(row.sealed, _CONTEXT))
        is_repeat = earlier.fields == self._fields
        is_theirs = access.cookie_person() in ("", self._drawn_for, earlier.person)
        if not is_theirs or not (is_repeat or earlier.person not in ("", self._drawn_for)):
            return None
        _change_session(earlier.session)
        if earlier.person and not access.is_signed_in():
            _change_session({name: self._session.get(name) for name in earlier.session})
            return None
        return earlier if is_repeat else None

    def keep(self, response: Response) -> None:
        is_refusal = response.status_code >= 400 or any(kind == "error" for kind, _ in self.flashes)
        if is_refusal or not self.has_written or response.is_streamed:
            return
        names = {*self._session, *session} - {_FLASHES}
        person = access.cookie_person()
        answer = Answer(
            fields=self._fields,
            person=person,
            state=self._state() if person else None,
            session={
                name: session.get(name) for name in names if session.get(name) != self._session.get(name)
            },
            flashes=self.flashes if response.location else [],
            status=response.status_code,
            headers=list(response.headers),
            body=base64.b64encode(response.get_data()).decode(),
        )
        sealed, now = self._cipher.seal(asdict(answer), _CONTEXT), clock.now()
        lasts = _FILE_KEPT_FOR if "Content-Disposition" in response.headers else _KEPT_FOR
        with writing(shared=True):
            db.session.execute(sa.delete(FormAnswer).where(FormAnswer.expires_at <= now))
            db.session.merge(FormAnswer(name=self._name, sealed=sealed, expires_at=now + lasts))

    def _note_write(self, _session: object) -> None:
        self.has_written = True


def init_app(app: Flask) -> None:
    app.after_request(_keep_answer)
    app.teardown_request(_end_sending)
    message_flashed.connect(_note_flash, app)


def begin(secret: str, drawn_for: str, state: Callable[[], str | None], *, by_fields: bool) -> Sending:
    """``by_fields`` is for a form whose fields are credentials, where other fields make another form."""
    sending = request.environ[_SENDING] = Sending(secret, drawn_for, state, by_fields)
    return sending


def _files() -> list[tuple[str, str | None, str]]:
    """Each file's field, name and digest. A corrected file under the same name makes another form."""
    files = []
    for field, file in request.files.items(multi=True):
        files.append((field, file.filename, hashlib.sha256(file.read()).hexdigest()))
        file.seek(0)
    return files


def _change_session(changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        if value is None:
            session.pop(name, None)
        else:
            session[name] = value


def _keep_answer(response: Response) -> Response:
    if sending := request.environ.get(_SENDING):
        try:
            sending.keep(response)
        except (sa.exc.SQLAlchemyError, OSError):
            # The form has been carried out, and its sender must hear that.
            _LOG.exception("form_answer_not_kept")
    return response


def _end_sending(_error: BaseException | None) -> None:
    if sending := request.environ.pop(_SENDING, None):
        sending.held.close()


def _note_flash(_app: Flask, message: str, category: str) -> None:
    if sending := request.environ.get(_SENDING):
        sending.flashes.append((category, message))
