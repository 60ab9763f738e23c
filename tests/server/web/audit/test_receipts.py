"""The console's check of a receipt or a checkpoint."""

import io
from dataclasses import replace

import sqlalchemy as sa

from clickprint_consent.checkpoints import Checkpoint, Proof
from clickprint_consent.notes import Signer
from clickprint_server.services.consent import log
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.log import LogEntry
from tests.server.staff import CONSOLE, staff_member
from tests.server.web.reading import text
from tests.server.web.sending import open_form
from tests.studies import only_sqlite

pytestmark = only_sqlite

PAGE = f"{CONSOLE}/audit/receipt"
HOLDS, DOES_NOT = "The log holds it", "The log does not hold it"


def checker(app):
    auditor = staff_member(app, "auditor")
    form = open_form(auditor, PAGE)

    def check(pasted="", **files):
        uploads = [(io.BytesIO(content), name) for name, content in files.items()]
        return text(form.send(auditor, text=str(pasted), files=uploads))

    return check


def test_receipts_and_checkpoints_are_found_in_the_log_and_nothing_is_written(app, person):
    check, receipt = checker(app), person.get("/me/consent/1?download=1")
    with app.app_context():
        kept = log.checkpoint("main")
    said = check(kept.note.replace("\n", "\r\n"), **{"<b>.html": receipt.data, "a.pdf": b"%PDF-\xff"})
    assert said.count(HOLDS) == 2
    assert f"<b>.html {HOLDS}" in said
    assert f"It proves the consent of {person.id}" in said
    assert "a.pdf Not checked It is a PDF" in said
    assert "Choose a file, or paste" in check()
    assert "give fewer at a time" in check(kept.note * 101)
    with app.app_context():
        assert log.size("main") == kept.size


def test_what_the_log_does_not_hold_is_named(app, person):
    check, proof = checker(app), Proof.find(person.get("/me/consent/1").text)
    with app.app_context():
        signer, size = log.signer("main"), log.size("main")
    for given, named in (
        (replace(proof, index=0), "The proof in Pasted text does not hold"),
        (Checkpoint.sign(signer, size, bytes(32)).note, "The log was rewritten"),
        (Checkpoint.sign(signer, size + 1, bytes(32)).note, "the log was cut short."),
        (
            Checkpoint.sign(Signer(signer.key.name, bytes(32)), 1, bytes(32)).note,
            "not signed by this log's key",
        ),
    ):
        said = check(given)
        assert (DOES_NOT in said, named in said, HOLDS in said) == (True, True, False)


def test_receipt_outlasts_its_entrys_retention_but_not_an_edit(app, person):
    check, proof = checker(app), Proof.find(person.get("/me/consent/1").text)
    with app.app_context(), writing():
        log.remove_bodies("main", [person.id], log.SYSTEM, 1)
    assert all(words in check(proof) for words in (HOLDS, "when its retention ended"))
    with app.app_context(), writing():
        edited = sa.update(LogEntry).filter_by(position=proof.index)
        db.session.execute(edited.values(opening=b'{"salt": "00", "body": {"kind": "pause"}}'))
    assert all(words in check(proof) for words in (DOES_NOT, "it was edited or damaged"))
