"""``clickprint init``, ``serve`` and ``doctor``."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from clickprint.commands.output import json_option
from clickprint.system import quoted
from clickprint_server.commands.options import dir_option, template_option
from clickprint_server.commands.steps import remaining_steps
from clickprint_server.core.settings import DEFAULT_PORT, Deployment, current_deployment
from clickprint_server.operations import doctor as checks
from clickprint_server.operations.creation import FIRST_STUDY, create_deployment
from clickprint_server.operations.opening import connected, require_posix
from clickprint_server.services.staff import administrators
from clickprint_server.services.studies.versions import all_studies
from clickprint_server.web.links import join_url, setup_url

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
_host_option = click.option(
    "--host",
    default="127.0.0.1",
    envvar="CLICKPRINT_HOST",
    show_default=True,
    help="The address to listen on.",
)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@template_option
def init(folder: Path, template: str | None) -> None:
    """Write a new deployment folder, with a starter study and fresh secrets."""
    create_deployment(folder, template=template)
    click.echo(
        f"Created {folder}. Start the collector, open the link that it prints, and go on in your browser:\n"
        f"  clickprint serve --dir {quoted(folder)}\n"
        f"Real participants also need --public-url.\n\n"
        f"The same can be done from a terminal. {remaining_steps(folder, FIRST_STUDY)}"
    )


def _announce() -> None:
    origin = current_deployment().origin
    click.echo(f"Serving at {origin}")
    for study in all_studies():
        click.echo(f"Join link for {study.id}: {join_url(study)}")
    if not administrators.has_accounts():
        click.echo(f"Make the administrator's account with this link, which works once: {setup_url()}")
        return
    click.echo(f"Console: {origin}/console")
    if not administrators.administrators():
        click.echo("Nobody can create studies there until you run `clickprint staff appoint NAME`.")


@click.command()
@dir_option
@_host_option
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--public-url", help="The HTTPS address of the proxy or tunnel in front of the collector.")
@click.option("--workers", type=click.IntRange(min=1), help="Worker processes (default: one per core).")
def serve(folder: Path, host: str, port: int, public_url: str | None, workers: int | None) -> None:
    """Run the collector and its pages under gunicorn."""
    require_posix()
    from clickprint_server.operations import serve as serving

    serving.serve(
        folder, serving.listen(host, port), public_url=public_url, workers=workers, announce=_announce
    )


@click.command()
@dir_option
@_host_option
@json_option
@click.option("--deep", is_flag=True, help="Also read every stored value, archive and copy of a key.")
def doctor(folder: Path, host: str, as_json: bool, deep: bool) -> int:
    """Check secrets, permissions, the database, keys, studies, HTTPS, disk and backups, changing nothing.

    The exit status is 1 if anything is damaged, or would keep the collector from starting.
    """
    with connected(Deployment.open(folder)):
        findings = checks.examine(host, deep=deep)
    if as_json:
        click.echo(json.dumps(list(map(asdict, findings)), indent=2))
    else:
        for finding in findings:
            level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level])
            click.echo(f"{level} {finding.check:<12} {finding.message}")
    return int(any(finding.level == "error" for finding in findings))
