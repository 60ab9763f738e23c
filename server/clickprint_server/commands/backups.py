"""``clickprint backup``, ``restore``, ``take-over`` and ``move-database``."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from clickprint_consent.states import DAY_MS
from clickprint_server.commands.options import command_actor, dir_option, in_deployment, yes_option
from clickprint_server.core.clock import as_datetime, system_clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import SETTINGS_FILE, Deployment
from clickprint_server.operations import damage, restore_check
from clickprint_server.operations.backups import archive, create, move, succession
from clickprint_server.operations.backups import restore as restoring
from clickprint_server.operations.opening import connected, opened
from clickprint_server.services.withdrawal import erasure
from clickprint_server.storage import key_backup, stores
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.ownership import Ownership

_DEVICES_KEEP = 7 * DAY_MS


@click.command()
@in_deployment
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="The archive to write, or a folder in which to write a dated one.",
)
def backup(out: Path) -> None:
    """Back up the data to an archive, and the keys to a place of their own. Uploads carry on meanwhile."""
    made, keys = create.back_up(out), current_keys()
    click.echo(f"Data: {made.path} ({Path(made.path).stat().st_size / 1e6:,.1f} MB, without keys)")
    click.echo(f"Keys: {keys.backup} (kept up to date; the data cannot be read without them)")
    if keys.backup and keys.backup.stat().st_dev == keys.folder.stat().st_dev:
        click.echo("The keys' backup is on the keys' own disk. Set key_backup_dir to another.", err=True)
    erasure.finish_interrupted()
    _warn(damage.find())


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
@click.option("--check", is_flag=True, help="Only prove that the archive restores. Nothing is changed.")
@click.option("--take-over", "successor", is_flag=True, help="The original is lost, and this replaces it.")
@click.option("--accept-loss", is_flag=True, help="Carry on without journal records that no backup has.")
@yes_option
def restore(
    path: Path | None,
    folder: Path,
    keys: Path | None,
    check: bool,
    successor: bool,
    accept_loss: bool,
    yes: bool,
) -> int:
    """Restore the database, the keys or both. Nothing that was deleted or withdrawn comes back."""
    if check:
        if path is None or successor or accept_loss:
            raise click.UsageError("--check takes an archive, and --keys or --dir for its keys.")
        return _check(folder, path, keys)
    if not (path or keys or accept_loss):
        raise click.UsageError(
            "Give an archive from `clickprint backup`, the keys' backup as --keys, or both."
        )
    manifest = archive.read_manifest(path) if path else None
    is_new = not (folder / SETTINGS_FILE).exists()
    if is_new and path and not keys:
        raise RefusedError(
            f"{folder} has no keys, and a backup holds none; add --keys with the keys' backup."
        )
    if manifest and not yes:
        click.confirm(
            f"Replace the database of {folder} with the backup of {_moment(manifest.at)}?", abort=True
        )
    if keys:
        restoring.restore_keys(folder, keys, manifest.fingerprint if manifest else None, successor=successor)
        click.echo("Restored the keys.")
    if successor:
        succession.take_over(folder)
    if path:
        _report(restoring.restore(Deployment.open(folder), path, command_actor()), folder, is_new)
    if accept_loss:
        _accept_loss(folder, yes)
    if path:
        with connected(Deployment.open(folder)):
            _warn([*stores.foreign_backups(), *damage.find()])
    return 0


def _report(restored: restoring.Restored, folder: Path, is_new: bool) -> None:
    click.echo(f"Restored the backup of {_moment(restored.backup_at)}. Later changes: {restored.changes:,}.")
    if is_new and not (deployment := Deployment.open(folder)).backup_dir:
        click.echo(
            f"{deployment.settings_path} is new, so no daily backup is taken: set backup_dir and "
            "key_backup_dir again. If this was a trial, remove the folder instead; it holds the keys."
        )
    click.echo("Start the collector now: devices send their last seven days again when they next check in.")
    if (kept_from := system_clock() - _DEVICES_KEEP) > restored.backup_at:
        click.echo(f"Events uploaded between the backup and {_moment(kept_from)} will be missing.")
    if restored.replaced:
        click.echo(f"To undo this, restore {restored.replaced}.")


def _check(folder: Path, path: Path, keys: Path | None) -> int:
    result = restore_check.try_restore(folder, path, keys)
    verdict = "restores, with damage" if result.damage else "restores"
    click.echo(
        f"The backup of {_moment(result.restored.backup_at)} {verdict}. "
        f"Participants: {result.participants:,}. Events: {result.events:,}. "
        f"Later changes: {result.restored.changes:,}. Nothing was changed."
    )
    _warn(result.damage)
    return int(bool(result.damage))


def _accept_loss(folder: Path, yes: bool) -> None:
    if not yes:
        click.confirm(
            "A lost record may be somebody's withdrawal, which would then not be carried out. Go on?",
            abort=True,
        )
    count = restoring.accept_loss(Deployment.open(folder), command_actor())
    click.echo(f"Records given up: {count:,}. Take a new backup now.")


@click.command("take-over")
@dir_option
@yes_option
def take_over(folder: Path, yes: bool) -> None:
    """Make a moved, copied or restored folder the one that writes to the backups and the database."""
    original = Ownership(Deployment.open(folder).root).original()
    if original and not yes:
        click.confirm(
            f"Has the deployment in {original.folder} stopped for good, and is {folder} its successor?",
            abort=True,
        )
    succession.take_over(folder)
    with opened(folder):
        key_backup.update()
        erasure.finish_interrupted()
    click.echo(f"The keys' backup, the backup folder and the database now belong to {folder}.")


@click.command("move-database")
@click.argument("url")
@dir_option
def move_database(url: str, folder: Path) -> None:
    """Move the deployment into the empty PostgreSQL database at URL, and remove its SQLite file."""
    if os.environ.get("CLICKPRINT_DATABASE_URL"):
        raise click.UsageError(
            "CLICKPRINT_DATABASE_URL would override the new address; unset it for the move."
        )
    click.echo(f"Moved {move.move_database(folder, url):,} rows. The settings now name the new database.")


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        click.echo(f"Warning: {message}", err=True)


def _moment(time: int) -> str:
    return f"{as_datetime(time):%Y-%m-%d %H:%M} UTC"
