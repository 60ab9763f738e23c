"""``[recruiting]``: who may join, and how they get back to a panel."""

from marshmallow import validate

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import Table, Text, Whole, Word
from clickprint_consent.sections.surveys import WebAddress


class Section(Table):
    mode = about(
        Word(["open", "invitation", "panel"], load_default="open"),
        "Who may join",
        "Invitations and panel ids each enrol one person only.",
        options={
            "open": "Anybody with the join link",
            "invitation": "People with a single-use link from the console",
            "panel": "People whose link carries a panel's id",
        },
    )
    cap = about(
        Whole(load_default=None, validate=validate.Range(min=0)),
        "Most people",
        "Enrolment closes at this many. Whoever withdraws frees a place.",
        example=500,
    )
    id_parameter = about(
        Text(
            load_default="PROLIFIC_PID",
            validate=validate.Regexp(
                r"(?!lang$)[\w-]+$", error="Give only the parameter's name, such as id."
            ),
        ),
        "Parameter with the panel's id",
        "Its name in the join link, as in /join/main?PROLIFIC_PID=…. Other panels use other names.",
    )
    completion_url = about(
        WebAddress("id", load_default=None),
        "Completion address",
        "Where people go once their extension is connected; {id} is their panel id. "
        "Its site is never recorded, from the next approved version on.",
        effect=Effect.BOTH,
        example="https://app.prolific.com/submissions/complete?cc=CODE",
    )
    decline_url = about(
        WebAddress("id", load_default=None),
        "Address for those who decline",
        "Where people go if they do not agree. Its site is excluded in the same way.",
        effect=Effect.BOTH,
        example="https://app.prolific.com/submissions/complete?cc=NOCONSENT",
    )
    silent_after_days = about(
        Whole(load_default=3, validate=validate.Range(1, 365)),
        "Days until somebody counts as silent",
        "The console lists people to remind after this many days without contact.",
    )
