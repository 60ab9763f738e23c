"""What ``study.toml`` may hold. Each setting has its label and its reason beside it."""

from collections.abc import Collection
from functools import cache
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import (
    SHARED_KINDS,
    Localised,
    Table,
    Text,
    Whole,
    Word,
    list_of,
)
from clickprint_consent.policy import HISTORY_CHOICE
from clickprint_consent.sections import (
    arms,
    capture,
    dashboard,
    exports,
    messages,
    payments,
    randomisation,
    recruiting,
    surveys,
)
from clickprint_consent.sections.study import FormSection, StudySection

_NAME = validate.Regexp(r"[a-z][a-z0-9_-]{0,39}\Z", error="Use one lower-case word, such as share.")


class RetentionSection(Table):
    browsing_months = about(
        Whole(load_default=24, validate=validate.Range(2, 1200)),
        "Months for browsing",
        "At least 2, since browsers may still send for 30 days after the end.",
    )
    identity_months = about(
        Whole(load_default=6, validate=validate.Range(0, 1200)),
        "Months for panel ids",
        "Pay people, and join surveys, before they go.",
    )
    consent_months = about(
        Whole(load_default=60, validate=validate.Range(2, 1200)),
        "Months for consent records",
        "They outlast the rest. The US Common Rule asks for at least three years.",
    )

    @validates_schema
    def _records_outlast_the_data(self, months: dict[str, int], **_: Any) -> None:
        if months["consent_months"] < max(months.values()):
            raise ValidationError("Consent records must stay at least as long as the rest.", "consent_months")


class RecipientSection(Table):
    name = about(Text(required=True, validate=_NAME), "Short name", "One word, by which an export names it.")
    who = about(
        Localised(required=True),
        "Who they are",
        "The form says this. Other words later on count as another group, and need re-consent.",
        long=True,
    )
    optional = about(
        fields.Boolean(load_default=True),
        "Sharing is optional",
        "An optional group gets a box of its own, unticked, and only the data of those who tick it.",
    )
    gets = about(
        Word(SHARED_KINDS),
        "The most that they can get",
        "The form says this too. By default: measures, or visits where the ceiling on matching is raised.",
        options={
            "totals": "Totals over many people",
            "measures": "Measures: a few figures about each person",
            "visits": "Visits, with sites and times",
        },
        example="measures",
    )


class ChoiceSection(Table):
    name = about(Text(required=True, validate=_NAME), "Short name", "One word, for the consent record.")
    text = about(Localised(required=True), "Text beside the box", "What a tick agrees to.")


class QuestionSection(Table):
    ask = about(Localised(required=True), "Question", "Ask about something that the form explains.")
    answers = about(
        list_of(Localised(), required=True, validate=validate.Length(min=2, error="Give two or more.")),
        "Answers",
        "Two or more.",
    )
    correct = about(Whole(required=True), "Number of the right answer", "The first answer is 1.")
    hint = about(Localised(load_default=None), "Hint", "Shown after a wrong answer.")

    @validates_schema
    def _one_answer_is_right(self, question: dict[str, Any], **_: Any) -> None:
        if not 1 <= question["correct"] <= len(question["answers"]):
            raise ValidationError(f"Give a number from 1 to {len(question['answers'])}.", "correct")


class InstallSection(Table):
    chrome = about(
        fields.Url(schemes={"https"}, load_default=None),
        "Address in the Chrome Web Store",
        "For Chrome and Edge.",
        example="https://chromewebstore.google.com/detail/…",
    )
    firefox = about(
        fields.Url(schemes={"https"}, load_default=None),
        "Address in Firefox Add-ons",
        "For Firefox.",
        example="https://addons.mozilla.org/firefox/addon/…",
    )


def _optional(schema: type[Schema]) -> fields.Nested:
    """A section that can be left out, and then takes its defaults."""
    return fields.Nested(schema, load_default=lambda: schema().load({}))


class _StudySchema(Table):
    study = about(
        fields.Nested(StudySection, required=True),
        "The study",
        "Who runs the study, why, and until when. The consent form takes these from here.",
        effect=Effect.AMENDMENT,
    )
    form = about(
        _optional(FormSection),
        "Texts for the form",
        "The consent form's languages, and what else it says about this study.",
        effect=Effect.AMENDMENT,
    )
    capture = about(
        _optional(capture.Section),
        "Recording",
        "What the extension records. The form's account of it is written from these settings.",
        effect=Effect.AMENDMENT,
    )
    retention = about(
        _optional(RetentionSection),
        "Retention",
        "Months after the study ends. Each kind of record is erased automatically when its time comes.",
        effect=Effect.AMENDMENT,
    )
    recipients = about(
        list_of(fields.Nested(RecipientSection)),
        "Recipients",
        "Each group outside the study team that may receive exports. A study that shares nothing has none.",
        effect=Effect.AMENDMENT,
        item="recipient",
        start=[
            {
                "name": "share",
                "who": {
                    "en": "Other researchers who sign an agreement not to identify anybody",
                    "de": "Andere Forschende, die sich schriftlich verpflichten, niemanden zu identifizieren",
                },
            }
        ],
    )
    choices = about(
        list_of(fields.Nested(ChoiceSection)),
        "Optional choices",
        "Further boxes in the form, which people can leave unticked.",
        effect=Effect.AMENDMENT,
        item="choice",
        example=[{"name": "recontact", "text": "You may invite me to a follow-up study."}],
    )
    questions = about(
        list_of(fields.Nested(QuestionSection)),
        "Comprehension check",
        "A person can agree only with the right answers, and may try again.",
        effect=Effect.AMENDMENT,
        item="question",
        example=[
            {
                "ask": "Can you erase your data later?",
                "answers": ["No", "Yes, at any time"],
                "correct": 2,
                "hint": "See the section on stopping and withdrawing.",
            }
        ],
    )
    arms = arms.FIELD
    randomisation = about(
        _optional(randomisation.Section),
        "Randomisation",
        "An experiment can keep its arms balanced within groups of people.",
        effect=Effect.AMENDMENT,
        example={"strata": {"age": ["young", "old"]}},
    )
    surveys = surveys.FIELD
    messages = messages.FIELD
    recruiting = about(
        _optional(recruiting.Section),
        "Recruiting",
        "Who may join, and how they get back to a panel.",
        effect=Effect.AT_ONCE,
    )
    payments = about(
        _optional(payments.Section),
        "Payments",
        "The rule by which pay is worked out. Say the same in the consent form.",
        effect=Effect.AT_ONCE,
    )
    dashboard = about(
        _optional(dashboard.Section),
        "Participants' page",
        "What people are told on their own page, and when.",
        effect=Effect.AT_ONCE,
    )
    exports = about(
        _optional(exports.Section),
        "Exports",
        "Limits on what leaves the study, its waves and its own profiles. Auditors see each new limit.",
        effect=Effect.AT_ONCE,
    )
    install = about(
        _optional(InstallSection),
        "Extension stores",
        "Where participants get the extension. Without an address, that of the study main is used; "
        "without that, the welcome page offers a download.",
        effect=Effect.AT_ONCE,
    )

    @validates_schema
    def _names_differ(self, settings: dict[str, Any], **_: Any) -> None:
        taken = [HISTORY_CHOICE] if settings["capture"]["history_days"] else []
        remedy = f"Give each recipient and choice a name of its own; earlier history uses {HISTORY_CHOICE}."
        _refuse_repeated_names(settings, ("recipients", "choices"), remedy, taken)

    @validates_schema
    def _prompts_fit_the_arms(self, settings: dict[str, Any], **_: Any) -> None:
        arms, kinds = [arm["name"] for arm in settings["arms"]], ("surveys", "messages")
        _refuse_repeated_names(settings, kinds, "Give each survey and message a name of its own.")
        remedy = f"use {', '.join(arms)}" if arms else "add the arms first"
        for kind in kinds:
            for index, prompt in enumerate(settings[kind]):
                if unknown := set(prompt["arms"]) - set(arms):
                    problem = f"{prompt['name']} is for {min(unknown)}, which is no arm; {remedy}."
                    raise ValidationError({kind: {index: {"arms": [problem]}}})
        if settings["randomisation"]["strata"] and not arms:
            problem = "Strata need an experiment; add arms, or remove the strata."
            raise ValidationError({"randomisation": {"strata": [problem]}})


def _refuse_repeated_names(
    settings: dict[str, Any], sections: tuple[str, ...], remedy: str, taken: Collection[str] = ()
) -> None:
    seen = set(taken)
    for section in sections:
        for index, table in enumerate(settings[section]):
            if table["name"] in seen:
                raise ValidationError({section: {index: {"name": [f"{table['name']} is taken. {remedy}"]}}})
            seen.add(table["name"])


@cache
def study_schema() -> Schema:
    return _StudySchema()
