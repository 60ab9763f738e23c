"""``clickprint backup``, ``restore`` and ``move-database``."""

import os
from pathlib import Path

import click

from clickprint_consent.states import DAY
from clickprint_server.app import opened
from clickprint_server.backups import archive, moving, restoring, taking
from clickprint_server.clock import as_datetime, system_clock
from clickprint_server.deployment.checks import require_keys
from clickprint_server.deployment.folder import SETTINGS_FILE, Deployment
from clickprint_server.deployment.options import command_actor, dir_option
from clickprint_server.storage.keys import current_keys

_DEVICES_KEEP = 7 * DAY


@click.command()
@dir_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="The archive to write, or a folder in which to write a dated one.",
)
def backup(folder: Path, out: Path) -> None:
    """Back up the data to an archive, and the keys to a place of their own. Uploads carry on meanwhile."""
    with opened(folder):
        made, keys = taking.back_up(out), current_keys()
        click.echo(f"Data: {made.path} ({Path(made.path).stat().st_size / 1e6:,.1f} MB, without keys)")
        click.echo(f"Keys: {keys.backup} (kept up to date; the data cannot be read without them)")
        if keys.backup and keys.backup.stat().st_dev == keys.folder.stat().st_dev:
            click.echo("The keys' backup is on the keys' own disk. Set key_backup_dir to another.", err=True)
        require_keys()


@click.command()
@click.argument(
    "path", metavar="[ARCHIVE]", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@dir_option
@click.option(
    "--keys",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The keys' backup, if the deployment's own keys are lost or the folder is new.",
)
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def restore(path: Path | None, folder: Path, keys: Path | None, yes: bool) -> None:
    """Restore the database, the keys or both. Nothing that was deleted or withdrawn comes back."""
    if not (path or keys):
        raise click.UsageError(
            "Give an archive from `clickprint backup`, the keys' backup as --keys, or both."
        )
    manifest = archive.read_manifest(path) if path else None
    is_new = not (folder / SETTINGS_FILE).exists()
    if manifest and not yes:
        click.confirm(
            f"Replace the database of {folder} with the backup of {_moment(manifest.at)}?", abort=True
        )
    if keys:
        restoring.restore_keys(folder, keys, manifest.fingerprint if manifest else None)
        click.echo("Restored the keys.")
    if path:
        restored = restoring.restore(folder, path, command_actor())
        click.echo(
            f"Restored the backup of {_moment(restored.backup_at)}. Later changes: {restored.changes:,}."
        )
        if is_new and not (deployment := Deployment.open(folder)).backup_dir:
            click.echo(
                f"{deployment.settings_path} is new, so no daily backup is taken: set backup_dir and "
                "key_backup_dir again. If this was a trial, remove the folder instead; it holds the keys."
            )
        click.echo(
            "Start the collector now: devices send their last seven days again when they next check in."
        )
        if (kept_from := system_clock() - _DEVICES_KEEP) > restored.backup_at:
            click.echo(f"Events uploaded between the backup and {_moment(kept_from)} will be missing.")
        if restored.replaced:
            click.echo(f"To undo this, restore {restored.replaced}.")


@click.command("move-database")
@click.argument("url")
@dir_option
def move_database(url: str, folder: Path) -> None:
    """Move the deployment into the empty PostgreSQL database at URL, and remove its SQLite file."""
    if os.environ.get("CLICKPRINT_DATABASE_URL"):
        raise click.UsageError(
            "CLICKPRINT_DATABASE_URL would override the new address; unset it for the move."
        )
    click.echo(f"Moved {moving.move_database(folder, url):,} rows. The settings now name the new database.")


def _moment(time: int) -> str:
    return f"{as_datetime(time):%Y-%m-%d %H:%M} UTC"
