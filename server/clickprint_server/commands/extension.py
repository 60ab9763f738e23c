"""``clickprint extension build``."""

from pathlib import Path

import click

from clickprint_extension.build import collector_origin
from clickprint_server.commands.options import command_actor, in_deployment
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.devices.builds import LAB_STUDY, build_extension
from clickprint_server.services.studies.versions import pick_study, sync_studies


@click.group()
def extension() -> None:
    """Build the browser extension."""


@extension.command()
@in_deployment
@click.option("--study", "slug", help="Build an update for a study that has an extension of its own.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="Where to write it."
)
@click.option("--public-url", help="The collector's HTTPS address (default: the deployment's own).")
@click.option("--version", help="Up to four numbers (default: the time of the build).")
def build(slug: str | None, out: Path, public_url: str | None, version: str | None) -> None:
    """Write the extension for Chromium and Firefox, with the texts that their stores ask for.

    One build serves every study, later ones too. It trusts one address. After the collector moves, build
    again: installed as an update, the new build keeps each participant's pairing and queue.
    """
    if slug:
        sync_studies(only=slug)
    origin = collector_origin(public_url or current_deployment().origin)
    study = pick_study(slug) if slug else None
    built = build_extension(study, out, origin=origin, version=version, actor=command_actor())
    click.echo(
        f"Built version {built.version} for {origin}\n"
        f"  Chrome, Edge:  chrome://extensions, Developer mode, Load unpacked: {built.chromium}\n"
        f"  Firefox:       about:debugging, This Firefox, Load Temporary Add-on: {built.firefox_zip}\n"
        f"  Stores:        {built.chromium_zip} and {built.firefox_zip}, with the texts in {built.store}"
    )
    if study and study.id != LAB_STUDY and not study.own_extension:
        click.echo("This is a separate extension. Without --study, one build serves every study.")
    if origin.startswith("http:"):
        click.echo("This build works on this computer only. For others, give --public-url https://…")
