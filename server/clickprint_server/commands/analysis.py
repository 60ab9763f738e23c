"""Reading a deployment for an analysis that is given ``--dir``."""

from pathlib import Path

import click
import pandas as pd

import clickprint as cp
from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status
from clickprint_server.commands.options import command_actor
from clickprint_server.operations.opening import opened
from clickprint_server.services.browsing.study import study_visits
from clickprint_server.services.browsing.withholding import withheld
from clickprint_server.services.consent import log
from clickprint_server.services.exports.rosters import roster_of
from clickprint_server.services.participants.enrolment import participants_of
from clickprint_server.services.studies.versions import pick_study
from clickprint_server.storage.tables.studies import Study


def visits_in_folder(folder: Path, slug: str | None) -> pd.DataFrame:
    with opened(folder):
        study = pick_study(slug)
        visits = _with_roster(study, study_visits(study))
        log.append(
            study.id, EntryKind.DATA_ACCESS, command_actor(), what="the study at full detail, for an analysis"
        )
        if said := visits.attrs.get("missing"):
            click.echo(f"{said} `clickprint doctor --deep` names the damage.", err=True)
        if study.simulated:
            visits.attrs["simulated"] = True
        return visits


def _with_roster(study: Study, visits: pd.DataFrame) -> pd.DataFrame:
    """The visits with the study's waves, and its people and days as the team's export would have them."""
    damaged = withheld([person.id for person in participants_of(study) if person.own_status != Status.ERASED])
    roster_of(study, damaged=damaged).attach(visits)
    if waves := study.settings["exports"]["waves"]:
        return cp.add_wave(cp.sessionize(visits, automatic=True), waves).drop(columns="session")
    return visits
