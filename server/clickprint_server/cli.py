"""The root of the command line. A command's module is imported only when that command runs."""

import gc
import io
import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from clickprint.errors import InputError
from clickprint_consent.errors import ConsentError
from clickprint_extension.errors import BuildError
from clickprint_server.core.errors import RefusedError

if TYPE_CHECKING:
    import pandas as pd

Commands = Mapping[str, Mapping[str, tuple[str, str]]]

_ANALYSIS = "clickprint.commands"
_SERVER = "clickprint_server"
_DENIED = "; choose a place of your own, run this as its owner, or close the program that has it open"

COMMANDS: Commands = {
    "Run a study": {
        "demo": (f"{_SERVER}.demo.commands:demo", "Try everything, with simulated participants."),
        "init": (f"{_SERVER}.commands.deployment:init", "Write a new deployment folder."),
        "study": (f"{_SERVER}.commands.studies:study", "Check, approve, activate or close a study."),
        "serve": (f"{_SERVER}.commands.deployment:serve", "Run the collector and its pages."),
        "extension": (f"{_SERVER}.commands.extension:extension", "Build the browser extension."),
        "staff": (f"{_SERVER}.commands.staff:staff", "Add, list or remove the console's accounts."),
        "participants": (f"{_SERVER}.commands.participants:participants", "List the participants."),
        "identify": (f"{_SERVER}.commands.participants:identify", "Look up a participant, on the record."),
        "withdraw": (f"{_SERVER}.commands.withdrawal:withdraw", "Pause, stop or delete on request."),
        "erase": (f"{_SERVER}.commands.withdrawal:erase", "Erase a participant on their request."),
        "export": (f"{_SERVER}.commands.exports:export", "Export a data set under fresh pseudonyms."),
        "exports": (f"{_SERVER}.commands.exports:exports", "List exports and their erasure notices."),
        "audit": (f"{__name__}:audit", "Bundle, verify or reconcile the consent log."),
    },
    "Prepare browsing data": {
        "sessions": (f"{_ANALYSIS}.sessions:sessions", "Count participants, visits and sessions."),
        "describe": (f"{_ANALYSIS}.describe:describe", "Report coverage, gaps and data quality."),
        "prepare": (f"{_ANALYSIS}.toolkit:prepare", "Write a clean table, with added columns."),
        "summarize": (f"{_ANALYSIS}.toolkit:summarize", "Count visits and time by person and period."),
        "genres": (f"{_ANALYSIS}.genres:genres", "Give visits a genre, and show the coverage."),
        "sequences": (f"{_ANALYSIS}.sequences:sequences", "Write sessions as run-length sequences."),
        "expand": (f"{_ANALYSIS}.sequences:expand", "Turn run-length sequences into visits."),
        "deidentify": (f"{_ANALYSIS}.deidentify:deidentify", "Apply an export profile to a file."),
        "apply-notice": (f"{_ANALYSIS}.notices:apply_notice", "Remove erased people from an export."),
    },
    "Analyse it": {
        "search": (f"{_ANALYSIS}.search:search", "Find how many sessions identify a person."),
        "grid": (f"{_ANALYSIS}.search:grid", "Repeat the search over pool sizes and sites."),
        "attribute": (f"{_ANALYSIS}.attribute:attribute", "Compare ways of naming a session's owner."),
        "abstractions": (f"{_ANALYSIS}.attribute:abstractions", "Find the detail that identifies best."),
        "train": (f"{_ANALYSIS}.recognise:train", "Learn everybody's profile, and save the model."),
        "recognise": (f"{_ANALYSIS}.recognise:recognise", "Name each session's owner, or say unknown."),
        "watch": (f"{_ANALYSIS}.recognise:watch", "Notice when somebody else takes over."),
        "replicate": (f"{_ANALYSIS}.replicate:replicate", "Run both papers on one data set."),
        "risk": (f"{_ANALYSIS}.risk:risk", "Measure how identifiable a data set is."),
        "compare-groups": (f"{_ANALYSIS}.groups:compare_groups", "Compare a measure by arm and wave."),
        "segregation": (f"{_ANALYSIS}.toolkit:segregation", "Measure how far two groups' sites differ."),
    },
    "Operate a deployment": {
        "doctor": (f"{_SERVER}.commands.deployment:doctor", "Check a deployment for faults."),
        "backup": (f"{_SERVER}.commands.backups:backup", "Write a data archive, without keys."),
        "restore": (f"{_SERVER}.commands.backups:restore", "Restore an archive, and replay deletions."),
        "expire": (f"{_SERVER}.commands.retention:expire", "Destroy now what is past its retention date."),
        "take-over": (f"{_SERVER}.commands.backups:take_over", "Make a moved copy the successor."),
        "move-database": (f"{_SERVER}.commands.backups:move_database", "Move a deployment to PostgreSQL."),
    },
}

_AUDIT_COMMANDS: Commands = {
    "Commands": {
        "bundle": (f"{_SERVER}.commands.audit:bundle", "Write the consent record for an auditor."),
        "verify": ("clickprint_consent.commands:verify", "Check a bundle, with no server or database."),
        "reconcile": (f"{_SERVER}.commands.audit:reconcile", "Check every stored event against consent."),
    }
}


def _load(target: str) -> click.Command:
    """Imports make no garbage, and searching for it in them, now and at the exit, slows every command."""
    modules = len(sys.modules)
    gc.disable()
    try:
        command: click.Command = resolve_name(target)
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()
    return command


class LazyGroup(click.Group):
    """A group that lists its commands, in sections, without importing them."""

    def __init__(self, *args: Any, sections: Commands, **options: Any) -> None:
        super().__init__(*args, **options)
        self.sections = sections
        self.targets = {name: entry[0] for section in sections.values() for name, entry in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.targets)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(self.targets[cmd_name]) if cmd_name in self.targets else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])


def _study_visits(folder: Path, study: str | None) -> "pd.DataFrame":
    """Read a deployment for an analysis given ``--dir``; the analysis package itself knows no database."""
    from clickprint_server.commands.analysis import visits_in_folder

    return visits_in_folder(folder, study)


audit = LazyGroup("audit", sections=_AUDIT_COMMANDS, help="Work with the consent log.")


@click.group(
    "clickprint",
    cls=LazyGroup,
    sections=COMMANDS,
    context_settings={"obj": _study_visits, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="clickprint")
def root() -> None:
    """Web-browsing studies, from consent to published result."""


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A user's mistake gets one line and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        # Windows gives a pipe or a file its code page, which lacks signs such as ε.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        return int(root.main(arguments, "clickprint", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        return 0
    except click.Abort:
        click.echo("Cancelled.", err=True)
        return 1
    except click.ClickException as error:
        mistake = error.format_message()
    except (InputError, ConsentError, BuildError, RefusedError) as error:
        mistake = str(error)
    except OSError as error:
        remedy = _DENIED * isinstance(error, PermissionError)
        mistake = f"{error.filename}: {error.strerror}{remedy}." if error.filename else str(error)
    click.echo(f"Error: {' '.join(mistake.splitlines())}", err=True)
    return 2


if __name__ == "__main__":
    sys.exit(main())
