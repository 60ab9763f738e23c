"""The one file that an ethics board needs: the terms, every screen, the log's key and a first checkpoint."""

from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader

from clickprint_consent import verifier
from clickprint_consent.entries import EntryKind
from clickprint_consent.forms import language_name
from clickprint_consent.prompts import prompts_of
from clickprint_consent.record import views as shared
from clickprint_consent.terms import kind_shared
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.operations.packet import screens
from clickprint_server.operations.packet.trial import sandbox_for
from clickprint_server.services.consent import log
from clickprint_server.services.exports import settings as export_settings
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.policies import stored_policy
from clickprint_server.storage.tables.studies import Study, VersionState
from clickprint_server.web.printing import stylesheet


def write_packet(study: Study, out: Path, actor: str) -> None:
    """Describe the study's files as they are now."""
    version, active = versions.newest_version(study), versions.latest_version(study, VersionState.ACTIVE)
    if versions.has_ended(version):
        raise RefusedError(
            f"The study ended on {version.terms['ends']}, so nobody can join; change study.ends."
        )
    amended = active if active and active.digest != version.digest else None
    folder = current_deployment().studies_dir / study.id
    languages = {}
    with sandbox_for(folder) as sandbox:
        for language in version.terms["forms"]:
            pages = screens.collector_screens(sandbox, language, amended)
            phrases = screens.other_phrases(pages, language)
            languages[language] = (pages, phrases, *screens.extension_screens(language))
    templates = Environment(loader=ChoiceLoader([PackageLoader(__package__), shared.LOADER]), autoescape=True)
    templates.filters.update(shared.FILTERS, language_name=language_name)
    with out.open("w", encoding="utf-8") as file:
        # The entry ties the checkpoint in the packet to the very terms that the board reads.
        log.append(study.id, EntryKind.PACKET, actor, version=version.digest)
        page = templates.get_template("studies/packet.html").render(
            study=study,
            version=version,
            policy=stored_policy(version.policy_digest),
            policy_of=stored_policy,
            amended=amended,
            prompts=prompts_of(study.settings),
            kind_shared=kind_shared,
            ceiling=export_settings.ceiling(study),
            budget=export_settings.budget(study),
            widenings=versions.widenings_between(amended, version) if amended else [],
            languages=languages,
            key=log.signer(study.id).key,
            checkpoint=log.checkpoint(study.id),
            stylesheet=stylesheet(),
            verifier=verifier,
            now=clock.now(),
        )
        file.write(page)
