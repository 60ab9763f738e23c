"""Payments in the console."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_server.services.monitoring import coverage
from clickprint_server.services.payments import bonus_files, ledger
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.payments import Payout
from clickprint_server.web.access import CONSOLE, Permission, current_study, in_study, requires, staff_actor
from clickprint_server.web.downloads import download
from clickprint_server.web.forms import form
from clickprint_server.web.paging import requested_page

blueprint = Blueprint("payments", __name__)


@blueprint.get(f"{CONSOLE}/payments")
@requires(Permission.COORDINATE)
def overview() -> ResponseReturnValue:
    study = current_study()
    counted = coverage.catch_up(Participant.study_id == study.id, budget=coverage.PAGE_BUDGET)
    balances = ledger.balances(study) if ledger.has_rule(study) else []
    page = requested_page(len(balances), 50)
    return render_template(
        "payments/overview.html",
        balances=balances,
        page=page,
        counted=counted,
        currency=ledger.currency(study),
        conflict=ledger.currency_conflict(study),
        files=bonus_files.files_of(study),
    )


def _rule_and_payouts() -> tuple[object, int]:
    return current_study().settings["payments"], len(bonus_files.files_of(current_study()))


@blueprint.post(f"{CONSOLE}/payments")
@requires(Permission.COORDINATE)
@form(page="payments.overview", state=_rule_and_payouts)
def pay() -> ResponseReturnValue:
    ledger.pay(current_study(), staff_actor())
    flash(
        "The ledger now counts these days as paid. Download the bonus file, and give it to your panel once."
    )
    return redirect(url_for(".overview"), 303)


@blueprint.post(f"{CONSOLE}/payments/<payout_id>")
@requires(Permission.COORDINATE)
def bonus_file(payout_id: str) -> ResponseReturnValue:
    payout, is_second = in_study(Payout, payout_id), request.args.get("file") == "second"
    name, lines = bonus_files.write(current_study(), payout, staff_actor(), is_second=is_second)
    return download(lines.encode(), name, "text/csv")
