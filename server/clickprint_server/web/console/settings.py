"""A study's settings and forms in the console, and a preview of its draft."""

from functools import partial
from typing import Any

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from clickprint_consent.descriptions import about_of
from clickprint_consent.editing.editors import FormEditor, SettingsEditor, TextEditor
from clickprint_consent.editing.languages import known_languages
from clickprint_consent.errors import ConsentError
from clickprint_consent.forms import Gap, gaps
from clickprint_consent.study_file import STUDY_FILE
from clickprint_consent.study_schema import study_schema
from clickprint_server.core.errors import RefusedError
from clickprint_server.services import editing
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.policies import capture_for
from clickprint_server.services.surveys.schedule import obstacles
from clickprint_server.storage.tables.studies import VersionState
from clickprint_server.web.access import CONSOLE, Permission, current_study, requires, staff_actor
from clickprint_server.web.console.editing import edit, save, to_repair
from clickprint_server.web.forms import form
from clickprint_server.web.languages import speaking

blueprint = Blueprint("settings", __name__, url_prefix=f"{CONSOLE}/settings")


def _read() -> tuple[list[Gap], str | None]:
    """What the study's files lack, or else why they cannot be used."""
    try:
        return gaps(editing.read(current_study())), None
    except ConsentError as error:
        return [], str(error)


@blueprint.context_processor
def _frame() -> dict[str, Any]:
    if "study" not in g:  # The page of a refusal
        return {}
    study = current_study()
    return {
        "sections": {name: about_of(field) for name, field in study_schema().fields.items()},
        "languages": study.settings["form"]["languages"],
        "draft": versions.unapproved_draft(study),
        "is_open": versions.latest_version(study, VersionState.ACTIVE) is not None,
    }


def _missing(found: list[Gap]) -> list[str]:
    """The names of the settings that are still to be filled in."""
    places = [gap.place for gap in found if gap.file == STUDY_FILE]
    if not places:
        return []
    sheet = SettingsEditor((), editing.files_of(current_study()), {}).sheet
    return list(dict.fromkeys(sheet.node_at(place).name for place in places))


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def overview() -> ResponseReturnValue:
    found, broken = _read()
    return edit(
        "settings/overview.html",
        partial(SettingsEditor, request.form.getlist("scope") or _missing(found)),
        broken,
        gaps=found,
        obstacles=obstacles(current_study()),
        further_languages=known_languages(),
    )


@blueprint.route("/<section>", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def section(section: str) -> ResponseReturnValue:
    if section not in study_schema().fields:
        abort(404)
    found, broken = _read()
    editor = partial(SettingsEditor, [section])
    return edit("settings/section.html", editor, broken, section=section, missing=_missing(found))


@blueprint.route("/forms/<code>", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def consent_form(code: str) -> ResponseReturnValue:
    found, broken = _read()
    study = current_study()
    # The form of a language that has just been taken out can still be saved, so that no typing is lost.
    is_late = request.method == "POST" and f"consent.{code}.md" in editing.last_good_files(study)
    if code not in study.settings["form"]["languages"] and not is_late:
        abort(404)
    own = [gap for gap in found if gap.file in (f"consent.{code}.md", f"wording.{code}.toml")]
    return edit("settings/form.html", partial(FormEditor, code), broken, gaps=own)


@blueprint.post("/forms")
@requires(Permission.MANAGE)
def add_language() -> ResponseReturnValue:
    if _read()[1]:
        return to_repair()
    study, code = current_study(), request.form["language"]
    if code not in known_languages():
        raise RefusedError("Choose a language from the list.")
    files, codes = editing.files_of(study), dict.fromkeys([*study.settings["form"]["languages"], code])
    if problems := save(SettingsEditor(["form"], files, {"form.languages": "\n".join(codes)}), files):
        raise RefusedError(" ".join(problems.values()))
    flash("Read this form against your others, and translate your own texts, such as the purpose.", "warn")
    return redirect(url_for(".consent_form", code=code), 303)


@blueprint.route("/files", methods=["GET", "POST"])
@requires(Permission.MANAGE)
def repair() -> ResponseReturnValue:
    study, fault = current_study(), _read()[1]
    if not fault and request.method != "POST":
        return redirect(url_for(".overview"), 303)
    try:
        present = editing.files_of(study)
    except ConsentError as error:
        raise RefusedError(f"{error} Ask whoever runs the server to put that right.") from None
    differing = [name for name, good in editing.last_good_files(study).items() if present.get(name) != good]
    return edit("settings/repair.html", TextEditor, None, fault=fault, differing=differing, keep_copies=True)


@blueprint.post("/files/restore")
@requires(Permission.MANAGE)
def restore() -> ResponseReturnValue:
    study = current_study()
    if not _read()[1]:
        flash("Nothing was changed, because the files have been repaired meanwhile.", "error")
        return redirect(url_for(".overview"), 303)
    try:
        editing.save(
            study, staff_actor(), editing.files_of(study), editing.last_good_files(study), keep_copies=True
        )
    except ConsentError as error:
        raise RefusedError(f"Nothing was changed. {error}") from None
    flash("The files are as they were when they could last be read.")
    return redirect(url_for(".overview"), 303)


@blueprint.route("/preview", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@form(repeatable=True)
def preview() -> ResponseReturnValue:
    """An address comes by POST, so that no log has it. A repeatable form's answer is not kept either."""
    if _read()[1]:
        return to_repair()
    version = versions.newest_version(current_study())
    offered, address = list(version.terms["forms"]), request.form.get("address", "").strip()
    code = request.args["language"] if request.args.get("language") in offered else offered[0]
    capture = capture_for(version.policy_digest)
    with speaking(code) as page_language:
        page = Markup(render_template("participants/form.html", version=version, form_language=code))
    return render_template(
        "settings/preview.html",
        version=version,
        code=code,
        page=page,
        page_language=page_language,
        address=address,
        recorded=capture.reduce(address if "://" in address else f"https://{address}"),
        policy=capture.policy,
    )
