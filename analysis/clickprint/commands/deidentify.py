"""``clickprint deidentify``."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clickprint.commands.output import json_option
from clickprint.commands.profiles import setting_options, stata_option, survey_options, wave_option
from clickprint.commands.source import source_options
from clickprint.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from clickprint.privacy.survey import SurveyFile


@click.command()
@source_options
@click.option(
    "--out", type=click.Path(path_type=Path), help="A new or empty folder.  [default: the profile's name]"
)
@click.option(
    "--profile",
    metavar="NAME",
    default="deidentified",
    help="deidentified (the default), measures (for outsiders), public (for publication), genres, aggregate "
    "or pseudonymous.",
)
@setting_options
@click.option("--keep", metavar="COLUMN", multiple=True, help="Carry this column over as it is. Repeatable.")
@wave_option
@survey_options
@click.option("--purpose", default="", help="What it is for. The profile pseudonymous needs one.")
@click.option(
    "--pseudonyms", type=click.Path(path_type=Path), help="Save who has which pseudonym in this new CSV file."
)
@stata_option
@json_option
def deidentify(
    visits: "pd.DataFrame",
    out: Path | None,
    profile: str,
    settings: dict[str, Any],
    keep: tuple[str, ...],
    waves: dict[str, str],
    survey: "SurveyFile | None",
    purpose: str,
    pseudonyms: Path | None,
    stata: bool,
    as_json: bool,
) -> None:
    """Apply an export profile to data collected elsewhere, and write it with a codebook and a risk report."""
    from clickprint.privacy.documents import summary
    from clickprint.privacy.files import Folder
    from clickprint.privacy.folder import publish, staging
    from clickprint.privacy.package import write_package
    from clickprint.privacy.profiles import PER_PERSON, get_profile
    from clickprint.privacy.release import Release
    from clickprint.roster import FACTS

    given = click.get_current_context().params
    if given["folder"] is not None:
        raise InputError(
            "Use `clickprint export` for a deployment's study: it respects consent, and keeps the register."
        )
    chosen, out = get_profile(profile, **settings), out or Path(profile)
    if chosen.team_only and not purpose.strip():
        raise InputError(f'The profile {profile} needs a stated purpose. Give --purpose "what it is for".')
    if pseudonyms and (pseudonyms.exists() or pseudonyms.resolve().is_relative_to(out.resolve())):
        raise InputError("--pseudonyms needs a new file outside the export, since it undoes the pseudonyms.")
    if pseudonyms and chosen.kind not in PER_PERSON:
        raise InputError(f"The profile {profile} has no rows per person, so it has no --pseudonyms to save.")

    release = Release.for_table(visits, chosen, gap=given["gap"], waves=waves, keep=keep)
    joined = (
        survey.join(lambda ids: {id_: id_ for id_ in ids if id_ in release.pseudonyms}) if survey else None
    )
    with staging(out) as hidden:
        manifest = write_package(
            Folder(hidden),
            release,
            release.pieces_of(visits),
            {"purpose": purpose.strip()},
            survey=joined,
            stata=stata,
        )
        if pseudonyms:
            _save_pseudonyms(release.pseudonyms, pseudonyms)
        publish(hidden)
    dropped = release.dropped(visits)
    if chosen.kind == "measures":
        dropped = [name for name in dropped if name in FACTS or (name == "wave" and not waves)]
    if chosen.kind == "public":
        click.echo(
            f"This command keeps no privacy budget. This release spent ε = {chosen.epsilon:g}, and each "
            "further one from the same people adds to that, so keep count yourself.",
            err=True,
        )
    elif dropped:
        click.echo(
            f"Left out, since they could hold ids: {', '.join(dropped)}. --keep COLUMN carries one over.",
            err=True,
        )
    click.echo(json.dumps(manifest, indent=2) if as_json else summary(manifest, out))


for _option in deidentify.params:
    if isinstance(_option, click.Option) and _option.name in ("folder", "study"):
        _option.hidden = True  # they are refused


def _save_pseudonyms(pseudonyms: dict[str, str], path: Path) -> None:
    import pandas as pd

    from clickprint.tables import write_csv

    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        write_csv(pd.DataFrame(pseudonyms.items(), columns=["participant", "pseudonym"]), file)
