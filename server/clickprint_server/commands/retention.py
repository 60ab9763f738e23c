"""``clickprint expire``: destroying what is past its date without waiting for its notice."""

import click

from clickprint_server.commands.options import command_actor, in_deployment, study_option, yes_option
from clickprint_server.core import clock
from clickprint_server.services import retention
from clickprint_server.services.retention_dates import backups as retiring
from clickprint_server.services.retention_dates import schedule
from clickprint_server.services.studies.versions import all_studies, pick_study


@click.command()
@in_deployment
@study_option
@yes_option
def expire(slug: str | None, yes: bool) -> None:
    """Destroy now what is past its retention date: in one study, or else in all and among the backups.

    The collector does this by itself, once it has run for seven days with the notice up.
    """
    now = clock.now()
    studies = [pick_study(slug)] if slug else all_studies()
    expiries = [(study, one) for study in studies for one in schedule.announced(study) if one.due_at < now]
    backups = [] if slug else [one for one in retiring.announced() if one.due_at < now][-1:]
    if not expiries and not backups:
        click.echo("Nothing is past its date.")
        return
    click.echo(f"This machine's clock says {clock.as_date(now)}. By that, these are past their date:")
    for one in [*(expiry for _, expiry in expiries), *backups]:
        click.echo(f"  - {one.description} ({clock.as_date(one.due_at)})")
    if not yes:
        click.confirm("Destroy them? No backup brings them back.", abort=True)
    for study, expiry in expiries:
        retention.expire(study, expiry, command_actor())
    for outdated in backups:
        retiring.retire(outdated)
    click.echo("They are destroyed.")
