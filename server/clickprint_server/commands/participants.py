"""``clickprint participants`` and ``clickprint identify``."""

import json

import click

from clickprint.commands.output import json_option
from clickprint_server.commands.options import command_actor, in_deployment, in_study, study_option
from clickprint_server.core import clock
from clickprint_server.services.browsing.store import event_counts
from clickprint_server.services.participants import identities
from clickprint_server.services.participants.enrolment import by_id, participants_of
from clickprint_server.services.studies.versions import pick_study
from clickprint_server.storage.tables.studies import Study


@click.command()
@in_study
@click.option("--rehearsal", is_flag=True, help="List the rehearsal's test people instead.")
@json_option
def participants(study: Study, rehearsal: bool, as_json: bool) -> None:
    """List a study's participants, with their status and number of stored events."""
    counts = event_counts(study.id)
    rows = [
        {"id": person.id, "status": person.status(clock.now()), "events": counts.get(person.id, 0)}
        for person in participants_of(study, rehearsal=rehearsal)
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    click.echo(f"{'id':<16}{'status':<11}{'events':>10}")
    for row in rows:
        click.echo(f"{row['id']:<16}{row['status']:<11}{row['events']:>10,}")


@click.command()
@click.argument("identifier", metavar="ID")
@in_deployment
@study_option
@click.option("--reason", required=True, help="Why. It goes into the consent log, with your user name.")
@click.option("--panel", is_flag=True, help="ID is a panel id; find its participant.")
def identify(identifier: str, slug: str | None, reason: str, panel: bool) -> None:
    """Show a participant's panel id and signature, or the participant behind a panel id."""
    actor = command_actor()
    if panel:
        found = identities.match(pick_study(slug), [identifier], actor, reason)
        lines = [f"participant: {participant_id}" for participant_id in found.values()]
    else:
        person = by_id(identifier, slug)
        lines = [f"panel id: {panel_id}" for panel_id in identities.reveal([person], actor, reason).values()]
        lines += [f"signed as: {name}" for name in identities.reveal_signatures(person, actor, reason)]
    click.echo("\n".join(lines) or "The collector holds nothing that links this id to a person.")
