"""``clickprint demo``."""

import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from clickprint.system import IS_POSIX
from clickprint_consent.states import DAY_MS
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import DEFAULT_PORT, current_deployment
from clickprint_server.demo.chromium import chromium_at, find_chromium
from clickprint_server.demo.folder import DemoFolder
from clickprint_server.operations.opening import opened, require_posix
from clickprint_server.services.devices.builds import build_extension
from clickprint_server.services.participants import codes
from clickprint_server.services.participants.enrolment import by_recovery_code
from clickprint_server.services.staff.accounts import demo_link
from clickprint_server.services.studies.versions import pick_study
from clickprint_server.storage.tables.staff import Role
from clickprint_server.web.links import join_url

_LOOPBACK = "127.0.0.1"


@click.command()
@click.option(
    "--dir",
    "root",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default="clickprint-demo",
    show_default=True,
    help="A new folder, or that of an earlier demo.",
)
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {DEFAULT_PORT}, or any that is free.")
@click.option("--no-serve", is_flag=True, help="Stop once the folder is made and analysed.")
@click.option("--browser", is_flag=True, help="Open Chromium on a throwaway profile, with the extension.")
def demo(root: Path, port: int | None, no_serve: bool, browser: bool) -> None:
    """Run a whole study with simulated participants, then serve it so that you can join."""
    if browser and no_serve:
        raise click.UsageError("--browser needs the collector; leave out --no-serve.")
    if not no_serve:
        require_posix()
        from clickprint_server.operations import serve
    chromium = find_chromium() if browser else None
    listener = None if no_serve else _listen(serve.listen, port)
    folder = DemoFolder(root)
    folder.prepare(lambda step: click.echo(step, err=True))
    # An erasure takes with it the report and the export that the person was in.
    if folder.report.exists():
        click.echo(f"\n{folder.summary()['verdict']}\n\nReport       {folder.report.as_uri()}")
    if folder.effect.exists():
        click.echo(f"\n{folder.summary()['effect']}\n\nExperiment   {folder.effect.as_uri()}")
    if folder.export.exists():
        click.echo(f"Export       {folder.export}")
    if listener is None:
        with opened(root):
            build_extension(pick_study(None), folder.extension)
        if IS_POSIX:
            click.echo(f"To see the pages and join: clickprint demo --dir {root}")
        return

    with ExitStack() as stack:

        def announce() -> None:
            study = pick_study(None)
            built = build_extension(study, folder.extension)
            click.echo(_links(folder))
            click.echo(
                "\nTo take part yourself:\n"
                f"  1. In chrome://extensions, turn on Developer mode and load unpacked {built.chromium}\n"
                f"     (Firefox: in about:debugging, load {built.firefox / 'manifest.json'})\n"
                f"  2. Join at {join_url(study)}\n"
                "With --browser, step 1 is done for you. Ctrl+C stops the demo."
            )
            if chromium:
                stack.enter_context(chromium_at(chromium, join_url(study), built.chromium))

        serve.serve(root, listener, announce=announce)


def _listen(listen: Callable[[str, int], socket.socket], port: int | None) -> socket.socket:
    if port is None:
        with suppress(RefusedError):
            return listen(_LOOPBACK, DEFAULT_PORT)
    return listen(_LOOPBACK, port or 0)


def _links(folder: DemoFolder) -> str:
    """A signed-in link for each kind of user."""
    study, lines = pick_study(None), []
    recovery_code = folder.summary()["recovery_code"]
    # Whoever tries the demo may have erased this participant.
    if participant := by_recovery_code(recovery_code):
        code = codes.issue(participant, codes.Use.SIGN_IN, lifetime=DAY_MS)
        lines.append(f"Participant  {current_deployment().origin}/enter/{code}")
        lines.append(f"             (works once; after that, the recovery code is {recovery_code})")
    lines.append(f"Researcher   {demo_link(study, 'demo researcher', Role.ADMINISTRATOR)}")
    lines.append(f"Auditor      {demo_link(study, 'demo auditor', Role.AUDITOR)}")
    return "\n".join(lines)
