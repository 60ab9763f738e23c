"""``clickprint erase`` and ``clickprint withdraw``: carrying out a participant's request."""

import click

from clickprint_server.commands.options import command_actor, in_deployment, study_option, yes_option
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.participants.enrolment import by_id
from clickprint_server.services.withdrawal import choices, deletion, erasure, requests
from clickprint_server.web.links import receipt_url


@click.command()
@click.argument("participant_id", metavar="ID")
@in_deployment
@study_option
@yes_option
def erase(participant_id: str, slug: str | None, yes: bool) -> None:
    """Erase a participant's browsing for good, on their request."""
    participant = by_id(participant_id, slug)
    if not yes:
        click.confirm(f"Erase all browsing of {participant.id}? This cannot be undone.", abort=True)
    if left := erasure.erase(participant, command_actor()):
        raise RefusedError(f"The erasure left {', '.join(left)}; check its permissions and run this again.")
    obstacle = erasure.waits_for(participant)
    outcome = " here, but the erasure stays open" if obstacle else ", and every store is empty"
    click.echo(f"Erased {participant.id}{outcome}. Their receipt: {receipt_url(participant.id)}")
    if obstacle:
        click.echo(obstacle, err=True)


@click.command()
@click.argument("action", type=click.Choice([*requests.ACTIONS, "delete", "retract"]))
@click.argument("participant_id", metavar="ID")
@in_deployment
@study_option
@click.option("--site", default="", help="With delete: a site, and its subdomains.")
@click.option("--from", "start", default="", help="With delete: the first day or time, in UTC.")
@click.option("--to", "end", default="", help="With delete: the last day or time, in UTC.")
@click.option("--choice", default="", help="With retract: the name of an optional choice.")
@yes_option
def withdraw(
    action: str, participant_id: str, slug: str | None, choice: str, yes: bool, **selected: str
) -> None:
    """Pause, resume or stop, delete some browsing, or retract a choice, on a participant's request."""
    if action != "delete" and any(selected.values()):
        raise click.UsageError("--site, --from and --to go with delete only.")
    participant, actor = by_id(participant_id, slug), command_actor()
    if action == "delete":
        selection = requests.selection(participant, **selected)
        if not yes:
            click.confirm(f"Delete {selection.describe()}? This cannot be undone.", abort=True)
        deletion.delete(participant, selection, actor)
        # Whether any matched would show their browsing.
        click.echo(f"Deleted any {selection.describe()}, whether stored or yet to be sent.")
    elif action == "retract":
        if choice not in (standing := choices.standing_choices(participant)):
            raise click.UsageError(
                f"Give --choice; {participant.id} has ticked: {', '.join(standing) or 'none'}."
            )
        choices.retract(participant, choice, actor)
        click.echo(f"The choice {choice} is now no, for all their data.")
    else:
        if action == "stop" and not yes:
            click.confirm(f"Stop recording {participant.id}? It cannot be resumed.", abort=True)
        requests.ACTIONS[action](participant, actor)
        click.echo(f"{participant.id} is {participant.status(clock.now())}.")
