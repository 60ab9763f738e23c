"""``clickprint study``: taking a study from draft to open enrolment, through amendments, to its close."""

from collections.abc import Iterable
from datetime import date, datetime
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from clickprint_consent.amendments import Amendment
from clickprint_server.commands.options import (
    command_actor,
    dir_option,
    in_study,
    template_option,
    yes_option,
)
from clickprint_server.commands.steps import remaining_steps
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.operations.opening import opened
from clickprint_server.services.retention_dates import preview
from clickprint_server.services.review import Proposal, Review
from clickprint_server.services.studies import lifecycle, versions
from clickprint_server.services.studies.creation import create_study
from clickprint_server.storage.tables.studies import Study
from clickprint_server.web.links import join_url

_DAY = click.DateTime(["%Y-%m-%d"])
_on_option = click.option("--on", type=_DAY, help="The day of the board's decision (default: today).")
_expires_option = click.option("--expires", type=_DAY, help="The approval's last day, if it has one.")
_as_written = partial(in_study, as_written=True)


@click.group()
def study() -> None:
    """Check, approve, activate, amend or close a study."""


def _dates(on: datetime | None, expires: datetime | None) -> dict[str, Any]:
    return {"on": on.date() if on else date.today(), "expires": expires.date() if expires else None}


def _echo_list(heading: str, items: Iterable[object]) -> None:
    click.echo("\n  - ".join([heading, *map(str, items)]))


def _echo_dates(proposal: Proposal) -> None:
    _echo_list("Once it is active, the dates are (in UTC):", proposal.dates)
    if nearer := proposal.brought_nearer:
        _echo_list("It brings these dates nearer, so `clickprint study activate` will ask first:", nearer)


@study.command()
@click.argument("name")
@dir_option
@template_option
def new(name: str, folder: Path, template: str | None) -> None:
    """Add a further study, from the starter or a template."""
    with opened(folder):
        create_study(name, command_actor(), template)
    click.echo(remaining_steps(folder, name))


@study.command()
@_as_written
def check(chosen: Study) -> int:
    """Say where the study stands, and list what its files lack. The exit status is 1 if they lack any."""
    review = Review.of(chosen)
    if review.currency_conflict:
        raise RefusedError(review.currency_conflict)
    active, draft, obstacles = review.active, review.draft, review.obstacles
    if active and active.approval:
        status, expiry = chosen.period.status(clock.now()), active.approval["expires"] or "no expiry"
        click.echo(
            f"Version {active.number} is active ({active.approval['protocol']}, {expiry}). "
            f"The study is {status}."
        )
        _echo_list("Its dates are (in UTC):", preview.dates(chosen))
    if waiting := review.approved:
        click.echo(
            f"Version {waiting.version.number} is approved, and waits for `clickprint study activate`."
        )
        _echo_dates(waiting)
    if obstacles:
        _echo_list("Not every survey and message can be offered:", obstacles)
    if draft is None:
        click.echo("The files are as they were approved.")
        return int(bool(obstacles))
    if draft.version.shortcomings:
        _echo_list("The files are not complete:", draft.version.shortcomings)
        return 1
    digest = draft.version.digest[:12]
    click.echo(f"The files are complete ({digest}), and hold once they are approved and activated.")
    if draft.widenings:
        _echo_list("This amendment will need re-consent, because:", draft.widenings)
    _echo_dates(draft)
    return int(bool(obstacles))


@study.command()
@_as_written
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), default="packet.html", show_default=True
)
def packet(chosen: Study, out: Path) -> None:
    """Write one HTML file for the ethics board, with every screen that a participant sees."""
    from clickprint_server.operations.packet.document import write_packet

    write_packet(chosen, out, command_actor())
    draft = versions.unapproved_draft(chosen)
    click.echo(f"Wrote {out}. Ask the board to keep it: it holds the log's key and a checkpoint.")
    if draft and draft.shortcomings:
        click.echo("It is marked as incomplete; `clickprint study check` says why.")


@study.command()
@_as_written
@click.option("--protocol", help="The board's protocol number.")
@click.option("--exempt", is_flag=True, help="The study was found exempt from review.")
@_on_option
@_expires_option
@click.option(
    "--amendment",
    type=click.Choice([kind.value for kind in Amendment], case_sensitive=False),
    help="How the board classes an amendment (default: notify). Any widening is reconsent.",
)
def approve(
    chosen: Study,
    protocol: str | None,
    exempt: bool,
    amendment: str | None,
    **dates: datetime | None,
) -> None:
    """Record the board's approval of the study's files as they are now.

    An amendment keeps the protocol number and the expiry of the last approval, unless others are given.
    """
    given: dict[str, Any] = {
        "protocol": protocol or ("exempt" if exempt else ""),
        "exempt": exempt,
        **_dates(**dates),
    }
    if (last := versions.last_approved(chosen)) and last.approval:
        if not given["protocol"]:
            given |= {name: last.approval[name] for name in ("protocol", "exempt")}
        if not given["expires"] and last.approval["expires"]:
            given["expires"] = date.fromisoformat(last.approval["expires"])
    version = versions.approve(chosen, command_actor(), amendment=amendment, **given)
    click.echo(f"Version {version.number} is approved ({version.digest[:12]}), and can be activated.")
    if given["expires"]:
        click.echo(f"The approval's last day is {given['expires']}; `clickprint study renew` changes that.")
    proposal = Proposal.of(chosen, version)
    if version.amendment:
        reasons = "; ".join(map(str, proposal.widenings))
        click.echo(
            f"Its class is {version.amendment}" + (f", which is forced: {reasons}." if reasons else ".")
        )
    _echo_dates(proposal)


@study.command()
@_as_written
@yes_option
def activate(chosen: Study, yes: bool) -> None:
    """Offer the approved version to participants. An amendment that brings a date nearer asks first."""
    if (approved := Review.of(chosen).approved) and (nearer := approved.brought_nearer):
        _echo_list("This amendment brings dates nearer, for everybody and at once:", nearer)
        click.echo("Moving them back takes re-consent. If one is mistyped, correct it and approve again.")
        if not yes:
            click.confirm("Activate it? (--yes skips this question.)", abort=True)
    version = versions.activate(chosen, command_actor())
    click.echo(f"Version {version.number} is active. Join link: {join_url(chosen)}")
    _echo_list("The dates are (in UTC):", preview.dates(chosen))
    if version.amendment == Amendment.RECONSENT:
        click.echo("Participants are asked to agree again. Until they do, their earlier terms hold.")
    if versions.unapproved_draft(chosen):
        click.echo("The files have changed since the approval. Those changes do not hold.")


@study.command()
@in_study
@_on_option
@_expires_option
@click.option("--no-expiry", is_flag=True, help="The approval no longer expires.")
def renew(chosen: Study, no_expiry: bool, **dates: datetime | None) -> None:
    """Record a continuing review. Nothing from a time when the approval had lapsed is ever stored."""
    if no_expiry == bool(dates["expires"]):
        raise RefusedError("Give either --expires or --no-expiry.")
    versions.renew(chosen, command_actor(), **_dates(**dates))
    click.echo("The approval is renewed.")


@study.command()
@in_study
@click.option("--reason", default="", help="For the log, which auditors read.")
def suspend(chosen: Study, reason: str) -> None:
    """Stop all recording and enrolment for now."""
    lifecycle.suspend(chosen, command_actor(), reason)
    click.echo("The study is suspended. `clickprint study resume` ends that.")


@study.command()
@in_study
def resume(chosen: Study) -> None:
    """End a suspension."""
    lifecycle.resume(chosen, command_actor())
    click.echo(lifecycle.after_resuming(chosen))


@study.command()
@in_study
@yes_option
def close(chosen: Study, yes: bool) -> None:
    """End recording for good. The data stays until its retention date."""
    _echo_list("Once it is closed, the dates are (in UTC):", preview.dates_if_closed(chosen))
    if not yes:
        click.confirm(f"Close {chosen.id}? It cannot be opened again.", abort=True)
    lifecycle.close(chosen, command_actor())
    click.echo("The study is closed. Devices may send what they recorded before for 30 more days.")


@study.command()
def wording() -> None:
    """Print the phrases of a form's generated parts, to translate into wording.LANGUAGE.toml."""
    click.echo(files("clickprint_consent.wording").joinpath("en.toml").read_text(encoding="utf-8"), nl=False)
