"""``clickprint staff``: the console's accounts."""

import click

from clickprint_server.commands.options import command_actor, in_deployment, in_study
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.staff import accounts, administrators, credentials
from clickprint_server.storage.database import writing
from clickprint_server.storage.tables.staff import Account, Role
from clickprint_server.storage.tables.studies import Study


@click.group()
def staff() -> None:
    """Add, list or remove the console's accounts."""


@staff.command()
@click.argument("name")
@click.option("--role", type=click.Choice([role.value for role in Role]), required=True)
@in_study
def add(study: Study, name: str, role: str) -> None:
    """Give NAME a role in a study. A new account gets a link at which to choose its password."""
    with writing():
        account = accounts.account_named(name) or accounts.create_account(name)
        accounts.set_role(account, study, Role(role), command_actor())
    click.echo(f"{account.name} is now {role} of {study.id}.")
    if account.password_hash is None:
        _print_link(account)
    else:
        studies = ", ".join(membership.study_id for membership in account.memberships)
        click.echo(f"The account existed already, and keeps its password. Its studies: {studies}.")


@staff.command()
@click.argument("name")
@click.option("--remove", is_flag=True, help="Take the role away.")
@in_deployment
def appoint(name: str, remove: bool) -> None:
    """Make NAME an administrator of the deployment, who creates studies and builds the extension."""
    with writing():
        account = _existing(name) if remove else accounts.account_named(name) or accounts.create_account(name)
        administrators.appoint(account, command_actor(), granted=not remove)
    names = ", ".join(held.name for held in administrators.administrators())
    click.echo(f"The deployment's administrators: {names or 'none'}.")
    if account.password_hash is None and not remove:
        _print_link(account)


@staff.command("list")
@in_study
def list_team(study: Study) -> None:
    """List a study's team."""
    click.echo(f"{'role':<15}{'two-step':<10}name")
    for member in accounts.team_of(study):
        click.echo(
            f"{member.role:<15}{'on' if member.account.totp_sealed else 'off':<10}{member.account.name}"
        )


@staff.command()
@click.argument("name")
@in_study
def remove(study: Study, name: str) -> None:
    """Take NAME out of a study's team, at once."""
    account = _existing(name)
    accounts.set_role(account, study, None, command_actor())
    click.echo(f"{account.name} has no role in {study.id}.")


@staff.command()
@click.argument("name")
@click.option("--two-step", is_flag=True, help="Also switch off two-step sign-in, after a lost phone.")
@in_deployment
def reset(name: str, two_step: bool) -> None:
    """Sign NAME out, end their password, and print a link at which to choose a new one."""
    with writing():
        account = _existing(name)
        credentials.set_password(account, None)
        if two_step:
            credentials.disable_totp(account)
        _print_link(account)


def _existing(name: str) -> Account:
    if account := accounts.account_named(name):
        return account
    raise RefusedError(f"There is no account named {name}; `clickprint staff list` shows them.")


def _print_link(account: Account) -> None:
    click.echo(f"They choose a password here, within 7 days:\n  {accounts.password_link(account)}")
