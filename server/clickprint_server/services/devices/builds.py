"""Building the extension for one of this deployment's studies."""

from pathlib import Path

from clickprint_extension.build import Build, build
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.studies.policies import stored_policy
from clickprint_server.services.studies.versions import offered_version
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.studies import Study


def build_extension(
    study: Study, out: Path, *, origin: str | None = None, version: str | None = None
) -> Build:
    return build(
        origin=origin or current_deployment().origin,
        study_name=study.name,
        contact=study.settings["study"]["contact"],
        policy=stored_policy(offered_version(study).policy_digest).to_dict(),
        # The same through a change of name or address, so that a new build updates the installed one.
        identity=current_keys().derive(f"extension/{study.id}").hex(),
        out=out,
        version=version,
    )
