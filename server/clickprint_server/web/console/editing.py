"""What the pages that edit a study's files share: drawing the inputs, and saving what was typed.

A page carries a fingerprint of each input's saved text. If any has changed by the time that the page is sent,
nothing is saved, and the page comes back with both editors' changes.
"""

from collections.abc import Callable
from typing import Any

import orjson
from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_consent.editing.editors import Editor, Files
from clickprint_consent.editing.inputs import InputError, Typed, tidied
from clickprint_consent.editing.merging import differing_lines, fingerprints, is_under, merge
from clickprint_consent.editing.sheet import PRESENT, new_row
from clickprint_consent.errors import ConsentError
from clickprint_consent.study_file import STUDY_FILE
from clickprint_server.services import editing
from clickprint_server.services.studies import versions
from clickprint_server.storage.tables.studies import VersionState
from clickprint_server.web.access import current_study, staff_actor

EditorOf = Callable[[Files, Typed], Editor]

_CONTROLS = ("csrf_token", "stamp", "seen", "scope", "add", "remove")


def to_repair() -> ResponseReturnValue:
    return redirect(url_for("settings.repair"), 303)


def edit(
    template: str, editor_of: EditorOf, broken: str | None, *, keep_copies: bool = False, **context: Any
) -> ResponseReturnValue:
    """Draw or save a page. While the files are ``broken``, what was typed comes back over the last good."""
    study = current_study()
    files = editing.last_good_files(study) if broken else editing.files_of(study)
    if broken and (request.method != "POST" or STUDY_FILE not in files):
        return to_repair()
    shown = editor_of(files, {}).shown()
    typed, overtaken, problems, added = shown, {}, {}, None
    if request.method == "POST":
        merged = merge(_seen(), _sent(), shown)
        typed, overtaken = merged.typed, merged.overtaken
        if rows := request.form.get("add"):
            typed[added := new_row(rows, typed)] = PRESENT
        elif row := request.form.get("remove"):
            typed[row] = ""
        elif not (overtaken or broken):
            problems = save(editor_of(files, typed), files, keep_copies=keep_copies)
            if not problems:
                return redirect(request.path, 303)
    page = render_template(
        template,
        editor=editor_of(files, typed),
        saved=editor_of(files, {}),
        typed=typed,
        seen=orjson.dumps(fingerprints(shown)).decode(),
        overtaken=overtaken,
        differing_lines=differing_lines,
        is_under=is_under,
        problems=problems,
        added=added,
        broken=broken,
        **context,
    )
    return page, 409 if overtaken or broken else 400 if problems else 200


def save(editor: Editor, files: Files, *, keep_copies: bool = False) -> dict[str, str]:
    """Save and say what follows from it, or give the problems by input."""
    study = current_study()
    terms = versions.newest_version(study).digest
    try:
        is_changed = editing.save(study, staff_actor(), files, editor.changes(), keep_copies=keep_copies)
    except InputError as error:
        return error.problems
    except ConsentError as error:
        return editor.placed(error).problems
    draft = versions.unapproved_draft(study)
    if not is_changed:
        flash("There was no change to save.")
    elif not versions.latest_version(study, VersionState.ACTIVE):
        flash("Saved.")
    elif draft and draft.digest != terms:
        flash(
            "Saved. Participants' terms stay as they are until the amendment is approved and activated. "
            "What takes effect at once holds now."
        )
    else:
        flash("Saved. It needs no amendment, and holds from now on.")
    return {}


def _seen() -> dict[str, str]:
    try:
        return dict(orjson.loads(request.form["seen"]))
    except (TypeError, ValueError):
        abort(400)


def _sent() -> dict[str, str]:
    """A set of ticks comes with an empty value as well, so that it is sent when nothing is ticked."""
    return {
        name: "\n".join(filter(None, map(tidied, values)))
        for name, values in request.form.lists()
        if name not in _CONTROLS
    }
