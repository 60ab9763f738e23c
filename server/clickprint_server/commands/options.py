"""The options by which a command is pointed at a deployment and one of its studies."""

import getpass
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from clickprint_consent.starters import TEMPLATES
from clickprint_server.operations.opening import opened
from clickprint_server.services.studies.versions import pick_study, sync_studies

dir_option = click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    envvar="CLICKPRINT_DIR",
    help="The deployment folder (default: this folder).",
)
study_option = click.option("--study", "slug", help="The study, where the folder holds several.")
template_option = click.option(
    "--template",
    type=click.Choice(list(TEMPLATES), case_sensitive=False),
    help="The design to start from (default: a plain study).",
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
Callback = Callable[..., Any]


def in_deployment(command: Callback) -> Callback:
    """Add ``--dir``, and run the command with that deployment open."""

    @wraps(command)
    def run(folder: Path, **options: Any) -> Any:
        with opened(folder):
            return command(**options)

    return dir_option(run)


def in_study(command: Callback, *, as_written: bool = False) -> Callback:
    """Also add ``--study``, and pass the study first. With ``as_written``, its files are read again."""

    @wraps(command)
    def run(slug: str | None, **options: Any) -> Any:
        if as_written:
            sync_studies(only=slug)
        return command(pick_study(slug), **options)

    return in_deployment(study_option(run))


def command_actor() -> str:
    """Who the consent log names for an action taken on the command line."""
    try:
        return f"command:{getpass.getuser()}"
    except (ImportError, KeyError, OSError):  # neither the environment nor the system names the user
        return "command:unknown"
