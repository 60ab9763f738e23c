"""``clickprint export``, and ``clickprint exports`` for the register and its notices."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from clickprint.commands.output import json_option
from clickprint.commands.profiles import stata_option, summary_options, survey_options
from clickprint.privacy.folder import manifest_in
from clickprint_server.commands.options import command_actor, in_deployment, in_study
from clickprint_server.core import clock
from clickprint_server.services.exports import notices as notifying
from clickprint_server.services.exports import register
from clickprint_server.services.exports import settings as export_settings
from clickprint_server.storage.tables.exports import Export, NoticeState
from clickprint_server.storage.tables.studies import Study

_TEAM = "the study team"


@click.command()
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new or empty folder.")
@click.option(
    "--profile",
    metavar="NAME",
    help="deidentified, measures, public, genres, aggregate, pseudonymous, or one from study.toml.  "
    "[default: deidentified; with --recipient, measures]",
)
@summary_options
@click.option("--purpose", default="", help="What it is for. Needed for pseudonymous, and with --recipient.")
@click.option("--recipient", metavar="NAME", help="Who gets it, if not the study team.")
@click.option(
    "--group", metavar="NAME", help="The recipient's group in the consent form, if it names several."
)
@click.option("--gap", metavar="LENGTH", help="The pause that ends a session.  [default: 30min]")
@survey_options
@stata_option
@click.option("--rehearsal", is_flag=True, help="Export the rehearsal's test people, and nobody else.")
@json_option
@in_study
def export(study: Study, out: Path, settings: dict[str, Any], as_json: bool, **request: Any) -> None:
    """Export a data set under fresh pseudonyms, with a report on how identifiable it still is."""
    from rich.console import Console
    from rich.progress import Progress

    from clickprint_server.services.exports.exporting import export_study

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Starting", total=1)
        exported = export_study(
            study,
            out,
            command_actor(),
            changes=settings,
            progress=lambda share, step: bar.update(task, completed=share, description=step),
            **request,
        )
    click.echo(json.dumps(exported.manifest, indent=2) if as_json else exported)


@click.group()
def exports() -> None:
    """List exports, and handle the notices that erasures write for them."""


@exports.command("list")
@in_study
@json_option
def list_exports(study: Study, as_json: bool) -> None:
    """Show the register, newest first."""
    entries = [_entry(export) for export in register.exports_of(study)]
    spent, budget = register.epsilon_spent(study), export_settings.budget(study)
    if as_json:
        click.echo(json.dumps(entries, indent=2))
        return
    for entry in entries:
        click.echo(f"{entry['id']}  {entry['at']}  {entry['profile']}{' (rehearsal)' * entry['rehearsal']}")
        holder = entry["recipient"] or _TEAM
        click.echo(f"  By {entry['actor']} for {holder}. People: {len(entry['participants']):,}.")
        if entry["epsilon"]:
            click.echo(f"  Privacy loss: ε = {entry['epsilon']:g}")
        if entry["purpose"]:
            click.echo(f"  Purpose: {entry['purpose']}")
        if entry["notice"]:
            click.echo(f"  Erasure notice {entry['notice']}: {entry['notice_state']}")
    if not entries:
        click.echo("Nothing has been exported.")
    if spent:
        click.echo(f"Public exports have spent ε = {spent:g} of the privacy budget of {budget:g}.")


def _entry(export: Export) -> dict[str, Any]:
    plain = [column.name for column in Export.__table__.c if column.name not in ("study_id", "people")]
    return {name: getattr(export, name) for name in plain} | {
        "at": clock.as_datetime(export.at).isoformat(timespec="seconds"),
        "participants": register.participants_in(export.id),
        "notice": notifying.reference(export) if export.notices else None,
        "notice_state": notifying.state_of(export),
    }


@exports.command()
@in_study
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Write their files in this folder."
)
def notices(study: Study, out: Path | None) -> None:
    """List the erasure notices that are not yet confirmed, and write the files to send."""
    waiting = [export for export in register.exports_of(study) if notifying.is_open(export)]
    for export in waiting:
        line = f"{notifying.reference(export)}  {notifying.state_of(export):<8} {export.recipient or _TEAM}"
        if out:
            name, content = notifying.file_of(export)
            out.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
            line += f"  {out / name}"
        click.echo(line)
    if not waiting:
        click.echo("No notice is waiting.")


@exports.command()
@click.argument("reference")
@click.argument("state", type=click.Choice([NoticeState.SENT.value, NoticeState.CONFIRMED.value]))
@in_deployment
def mark(reference: str, state: str) -> None:
    """Record that the notice REFERENCE was sent, or that its recipient confirmed it."""
    now = notifying.mark(reference, NoticeState(state), command_actor())
    click.echo(f"Notice {reference} is {now}.")


@exports.command()
@click.argument("exported", metavar="FOLDER", type=click.Path(exists=True, file_okay=False, path_type=Path))
@in_deployment
def apply(exported: Path) -> None:
    """Remove erased people from an exported FOLDER. For the team's own export, that confirms its notice."""
    export = register.by_id(manifest_in(exported)["id"])
    if not export.notices:
        click.echo("This export has no erasure notice.")
        return
    click.echo(notifying.apply_to_copy(export, exported, command_actor()))
    waiting = (
        f" {export.recipient} has yet to confirm it."
        if notifying.is_open(export) and export.recipient
        else ""
    )
    click.echo(f"The notice is {notifying.state_of(export)}.{waiting}")
