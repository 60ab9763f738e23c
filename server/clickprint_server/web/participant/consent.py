"""Consent as a participant sees it: the form, setting up, amendments and receipts."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from clickprint_consent.differences import difference
from clickprint_consent.forms import form_html, language_name
from clickprint_consent.states import Status
from clickprint_consent.terms import wrong_answers
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.services.devices.builds import store_addresses
from clickprint_server.services.devices.pairing import devices_of
from clickprint_server.services.participants import amendments, codes
from clickprint_server.services.participants.enrolment import Agreement, enrol
from clickprint_server.services.participants.receipts import receipts_of
from clickprint_server.services.studies.versions import offered_version, widenings_between
from clickprint_server.services.withdrawal.choices import retract, standing_choices
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.studies import Study, Version, VersionState
from clickprint_server.web.access import Permission, current_participant, requires, sign_in_participant
from clickprint_server.web.downloads import download
from clickprint_server.web.forms import form
from clickprint_server.web.languages import _, choose_language
from clickprint_server.web.participant import gate, installing
from clickprint_server.web.printing import stylesheet

blueprint = Blueprint("participants", __name__)
blueprint.add_app_template_filter(lambda markdown: Markup(form_html(markdown)), "form_html")
blueprint.add_app_template_filter(language_name)


@blueprint.context_processor
def _browser() -> dict[str, Any]:
    return {"browser": installing.recognise(request.user_agent.string)}


@blueprint.get("/join/<slug>")
@requires(Permission.PUBLIC)
def join(slug: str) -> ResponseReturnValue:
    study = db.get_or_404(Study, slug)
    if study.period.status(clock.now()) != Status.ACTIVE:
        abort(403, _("This study is not taking new participants."))
    return gate.arrive(study) or _join_page(study)


@blueprint.post("/join/<slug>")
@requires(Permission.PUBLIC)
def decide(slug: str) -> ResponseReturnValue:
    study = db.get_or_404(Study, slug)
    if request.form["decision"] != "agree":
        return render_template("participants/declined.html", study=study, return_url=gate.decline(study))
    given = _agreement(offered_version(study))
    try:
        with gate.admission(study) as admit:
            participant, recovery_code = enrol(study, **asdict(given) | {"link": gate.stratum(study)})
            admit(participant)
    except RefusedError as refusal:
        flash(_(str(refusal)), "error")
        return _join_page(study, given), 422
    sign_in_participant(participant)
    session["recovery_code"] = recovery_code
    return redirect(url_for(".welcome"), 303)


@blueprint.get("/welcome")
@requires(Permission.PARTICIPANT)
def welcome() -> ResponseReturnValue:
    participant = current_participant()
    return render_template(
        "participants/welcome.html",
        recovery_code=session.get("recovery_code"),
        stores=store_addresses(participant.study),
        may_record=participant.status(clock.now()) == Status.ACTIVE,
        connected=any(device.token_hash for device in devices_of(participant)),
    )


@blueprint.get("/welcome/extension-<any(chrome, firefox):browser>.zip")
@requires(Permission.PARTICIPANT)
def download_extension(browser: str) -> ResponseReturnValue:
    archive = installing.extension_zip(current_participant().study, browser)
    return download(archive, f"extension-{browser}.zip", "application/zip")


@blueprint.post("/pair")
@requires(Permission.PARTICIPANT)
@form(repeatable=True)
def start_pairing() -> ResponseReturnValue:
    participant = current_participant()
    code = codes.issue(participant, codes.Use.PAIRING)
    return redirect(url_for(".pair", participant_id=participant.id, _anchor=f"code={code}"), 303)


@blueprint.get("/pair/<participant_id>")
@requires(Permission.PARTICIPANT)
def pair(participant_id: str) -> ResponseReturnValue:
    # The extension pairs from this address alone, so anybody else's browser must end up elsewhere.
    if participant_id != current_participant().id:
        return redirect(url_for("dashboard.overview", _anchor=""))
    return render_template("participants/pair.html")


@blueprint.get("/outdated")
@requires(Permission.PUBLIC)
def outdated() -> ResponseReturnValue:
    return render_template("participants/outdated.html")


@blueprint.get("/uninstalled")
@requires(Permission.PUBLIC)
def uninstalled() -> ResponseReturnValue:
    """Browsers open this when the extension is removed. It stores nothing."""
    return render_template("participants/uninstalled.html")


@blueprint.get("/me/amendment")
@requires(Permission.PARTICIPANT)
def amendment() -> ResponseReturnValue:
    return _amendment_page()


def _open_offer() -> tuple[str, str] | None:
    offer = amendments.offer(current_participant())
    return (offer.kind, offer.version.digest) if offer else None


@blueprint.post("/me/amendment")
@requires(Permission.PARTICIPANT)
@form(page="participants.amendment", state=_open_offer)
def answer_amendment() -> ResponseReturnValue:
    participant = current_participant()
    given = _agreement(offered_version(participant.study))
    # A yes is taken back whatever becomes of the rest of the form.
    for name in given.retract:
        retract(participant, name, log.PARTICIPANT)
    if request.form["decision"] != "agree":
        amendments.set_aside(participant, given.version_digest)
        flash(_("Thank you. Nothing is recorded beyond what you agreed to before."))
        return redirect(url_for(".receipts"), 303)
    try:
        amendments.agree(participant, given)
    except RefusedError as refusal:
        flash(_(str(refusal)), "error")
        return _amendment_page(given)
    flash(_("Thank you. The new terms hold from now on."))
    return redirect(url_for(".receipts"), 303)


@blueprint.get("/me/consent")
@requires(Permission.PARTICIPANT)
def receipts() -> ResponseReturnValue:
    participant = current_participant()
    return render_template(
        "participants/receipts.html",
        choices=standing_choices(participant),
        offer=amendments.offer(participant),
    )


@blueprint.get("/me/consent/<int:number>")
@requires(Permission.PARTICIPANT)
def receipt(number: int) -> ResponseReturnValue:
    participant = current_participant()
    held = dict(enumerate(receipts_of(participant), 1))
    shown = {"receipt": held.get(number) or abort(404), "key": log.signer(participant.study_id).key}
    if "download" not in request.args:
        return render_template("participants/receipt.html", **shown)
    page = render_template("participants/receipt_file.html", stylesheet=stylesheet(), **shown)
    return download(page.encode(), f"consent-receipt-{number}.html", "text/html")


def _agreement(version: Version) -> Agreement:
    numbers = range(1, len(version.terms["questions"]) + 1)
    return Agreement(
        version_digest=request.form.get("version", ""),
        language=request.form.get("language", ""),
        choices=request.form.getlist("choices"),
        retract=request.form.getlist("retract"),
        answers={number: request.form.get(f"answer-{number}", "") for number in numbers},
        signature=request.form.get("signature", ""),
    )


def _form(version: Version, given: Agreement | None) -> dict[str, Any]:
    """What the form's template needs. What a person filled in is kept only on the form that they saw."""
    offered = list(version.terms["forms"])
    if given and (given.version_digest != version.digest or given.language not in offered):
        given = None
    return {
        "version": version,
        "form_language": given.language if given else choose_language(offered),
        "given": given,
        "wrong": wrong_answers(version.terms, given.answers) if given else [],
    }


def _join_page(study: Study, given: Agreement | None = None) -> str:
    version = offered_version(study)
    rehearsal = version.state != VersionState.ACTIVE
    return render_template(
        "participants/join.html", study=study, rehearsal=rehearsal, **_form(version, given)
    )


def _amendment_page(given: Agreement | None = None) -> ResponseReturnValue:
    participant = current_participant()
    offer = amendments.offer(participant)
    if offer is None:
        return redirect(url_for(".receipts"), 303)
    agreed, version = participant.agreements[-1].version, offered_version(participant.study)
    shown = _form(version, given)
    page = render_template(
        "participants/amendment.html",
        offer=offer,
        standing=standing_choices(participant),
        answered_before=participant.agreements[-1].choices,
        widenings=widenings_between(agreed, version),
        changes=difference(agreed.terms, version.terms, shown["form_language"]),
        **shown,
    )
    return page, 422 if given else 200
