"""The lab's extension, for the deployment's administrator."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from clickprint_extension.errors import BuildError
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.devices import builds
from clickprint_server.services.studies.versions import all_studies
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.studies import Study
from clickprint_server.web.access import Permission, requires, staff_actor
from clickprint_server.web.downloads import download

blueprint = Blueprint("extension", __name__, url_prefix="/console/extension")


@blueprint.get("")
@requires(Permission.ADMINISTER)
def overview() -> ResponseReturnValue:
    try:
        texts, obstacle = builds.lab_store_texts(), None
    except BuildError as error:
        texts, obstacle = {}, str(error)
    return render_template(
        "extension/overview.html",
        origin=current_deployment().origin,
        texts=texts,
        obstacle=obstacle,
        lab_study=builds.LAB_STUDY,
        separate=[study for study in all_studies() if study.own_extension],
    )


@blueprint.post("")
@requires(Permission.ADMINISTER)
def build() -> ResponseReturnValue:
    """All that `clickprint extension build` writes, as one file."""
    study = db.get_or_404(Study, slug) if (slug := request.form.get("study")) else None
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "build")
        try:
            built = builds.build_extension(study, out, actor=staff_actor())
        except BuildError as error:
            raise RefusedError(str(error)) from None
        archive = Path(shutil.make_archive(str(out), "zip", out)).read_bytes()
    return download(archive, f"extension-{f'{study.id}-' if study else ''}{built.version}.zip")
