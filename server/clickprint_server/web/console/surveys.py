"""The console's page on surveys, messages and arms."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from clickprint_consent.allocation import ratio
from clickprint_consent.prompts import prompts_of
from clickprint_server.services.participants import arms
from clickprint_server.services.studies.versions import offered_version
from clickprint_server.services.surveys import schedule
from clickprint_server.web.access import CONSOLE, Permission, current_study, requires

blueprint = Blueprint("surveys", __name__)


@blueprint.get(f"{CONSOLE}/surveys")
@requires(Permission.COORDINATE)
def overview() -> ResponseReturnValue:
    study = current_study()
    terms = offered_version(study).terms
    places, allocated = ratio(terms), arms.allocated(study, terms)
    return render_template(
        "surveys/overview.html",
        prompts=prompts_of(study.settings),
        obstacles=schedule.obstacles(study),
        openings=schedule.openings(study),
        times_opened=schedule.times_opened,
        ratio=list(places.values()),
        arms=list(dict.fromkeys([*places, *(arm for _stratum, people in allocated for arm in people)])),
        allocated=allocated,
    )
