"""What ``study.toml`` may hold. Each setting has its label and its reason beside it."""

from collections.abc import Collection
from datetime import date
from functools import cache
from itertools import product
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import (
    LANGUAGE,
    SHARED_KINDS,
    Day,
    Localised,
    PathStart,
    RuleSite,
    Site,
    Subdomain,
    Table,
    Text,
    Whole,
    Word,
    list_of,
)
from clickprint_consent.policy import HISTORY_CHOICE, URL_DETAILS
from clickprint_consent.sections import (
    arms,
    dashboard,
    exports,
    messages,
    payments,
    randomisation,
    recruiting,
    surveys,
)

SENSITIVE_BY_DEFAULT = ("adult", "banking", "dating", "health", "religion", "sexuality")

_NAME = validate.Regexp(r"[a-z][a-z0-9_-]{0,39}\Z", error="Use one lower-case word, such as share.")
_DETAILS = {
    "domain": "The site's main name: example.co.uk",
    "host": "The site's full name: shop.example.co.uk",
    "path": "Also the path, with ids masked: shop.example.co.uk/orders/{id}",
}


class Language(Text):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        code = super()._deserialize(value, *args, **kwargs).lower().replace("_", "-")
        if not LANGUAGE.fullmatch(code):
            raise ValidationError(f"{value!r} is not a language code, such as en or de.")
        return code


def _asked(field: fields.Field[Any], label: str, reason: str, **more: Any) -> fields.Field[Any]:
    """A setting that a new study has to fill in. Its prompt is its label."""
    return about(field, label, reason, start=f"[[{label}]]", **more)


class StudySection(Table):
    name = _asked(
        Text(required=True, validate=validate.Length(max=70)),
        "Name of the study",
        "It heads the form and every page, so keep it short.",
        effect=Effect.BOTH,
    )
    purpose = _asked(
        Localised(required=True),
        "Purpose",
        "One or two plain sentences on what you want to learn. People read them first.",
        long=True,
    )
    institution = _asked(
        Text(required=True), "Institution", "It is named as responsible for the data.", effect=Effect.BOTH
    )
    researcher = _asked(
        Text(required=True), "Responsible researcher", "Who answers for the study.", effect=Effect.BOTH
    )
    contact = _asked(
        Text(required=True),
        "Email address for participants",
        "Shown in the form, on every page and in the extension.",
        effect=Effect.BOTH,
    )
    board = _asked(
        Text(required=True),
        "Ethics board",
        "Its name, and how to reach it, for questions about a participant's rights.",
        effect=Effect.BOTH,
    )
    ends = about(
        Day(load_default=None),
        "Last day of recording",
        "In UTC. Extensions stop by themselves after it, offline too. Without it, you close the study.",
        example=date(2030, 12, 31),
    )
    days = about(
        Whole(load_default=None, validate=validate.Range(1, 36500)),
        "Days for each person",
        "The most days for which one person is recorded, counted from their enrolment.",
        example=28,
    )


class FormSection(Table):
    languages = about(
        list_of(Language(), load_default=("en",), validate=validate.Length(min=1, error="Give one or more.")),
        "Languages",
        "Codes such as en or de. Each has a form of its own, and its own version of every text.",
    )
    duration = _asked(
        Localised(load_default=None),
        "Expected duration",
        "How long you expect the study to run, in a sentence. Only the last day and the days are enforced.",
        long=True,
    )
    payment = _asked(
        Localised(load_default=None), "Payment", "What a person is paid, or: You are not paid.", long=True
    )
    data_protection = _asked(
        Localised(load_default=None), "Data protection officer", "Who that is, and how to reach them."
    )
    signature = about(
        fields.Boolean(load_default=False),
        "Ask for a typed name as a signature",
        "Some boards require it, and most panels forbid collecting names. It is stored encrypted.",
    )


class SiteRuleSection(Table):
    sites = about(
        list_of(RuleSite(), required=True, validate=validate.Length(min=1)),
        "Sites",
        "A name such as bbc.* stands for that name in every country.",
    )
    subdomains = about(
        list_of(Subdomain()), "Subdomains", "Limits the rule to these, such as www. By default it covers all."
    )
    paths = about(
        list_of(PathStart()), "Paths", "Limits the rule to these, such as /news. By default it covers all."
    )
    url_detail = about(
        Word(URL_DETAILS, required=True),
        "How much of an address is recorded there",
        "A whole path can hold names and ids, so keep it only where the pages are public.",
        options=_DETAILS | {"url": "The whole path, and the listed query keys"},
    )
    query_keys = about(
        list_of(Text()), "Query keys", "The parts after the ? to keep, such as id. All others are dropped."
    )

    @validates_schema
    def _keys_need_urls(self, rule: dict[str, Any], **_: Any) -> None:
        if rule["query_keys"] and rule["url_detail"] != "url":
            raise ValidationError("Query keys are kept only with the whole path (url).", "query_keys")


class CaptureSection(Table):
    url_detail = about(
        Word(URL_DETAILS[:-1], hint='; "url" is for sites named in a site rule', load_default="host"),
        "How much of an address is recorded",
        "What leaves the browser of https://shop.example.co.uk/orders/83412907?q=tea. "
        "The less it is, the harder people are to identify.",
        options=_DETAILS,
    )
    titles = about(
        fields.Boolean(load_default=False),
        "Record page titles",
        "Titles often hold names and search terms. Record them only if the study needs them.",
    )
    search_engines = about(
        fields.Boolean(load_default=False),
        "Record search terms",
        "Only on the results pages of well-known search engines, and nothing more of those sites.",
    )
    versions = about(
        fields.Boolean(load_default=None),
        "Record the browser's and the extension's version",
        "The console can then show who is out of date. If this is not set, it stays as it was.",
        start=True,
    )
    history_days = about(
        Whole(load_default=0, validate=validate.Range(0, 3650)),
        "Days of earlier history",
        "Offer to donate this much of the browser's history from before enrolment. It gets a box of its own "
        "in the form. Chromium keeps about 90 days.",
    )
    excluded_sites = about(
        list_of(Site()),
        "Sites that are never recorded",
        "A site covers its subdomains. Known panels are always excluded.",
    )
    only_sites = about(
        list_of(Site()), "Record only these sites", "If any are listed, no other site is recorded."
    )
    sensitive_kinds = about(
        list_of(Word(SENSITIVE_BY_DEFAULT), load_default=SENSITIVE_BY_DEFAULT),
        "Kinds of site that are never recorded",
        "Visits to them can harm a person. They are known by a built-in list and by their names.",
    )
    idle_seconds = about(
        Whole(load_default=300, validate=validate.Range(15, 3600)),
        "Seconds until somebody counts as away",
        "Time on a page stops counting after this long without keyboard or mouse.",
    )
    review_minutes = about(
        Whole(load_default=15, validate=validate.Range(0, 7 * 24 * 60)),
        "Minutes to review",
        "Visits wait this long in the browser, where the participant can remove them.",
    )
    site_rules = about(
        list_of(fields.Nested(SiteRuleSection)),
        "Site rules",
        "Listed sites can have a level of detail of their own, such as the articles of news sites.",
        item="site rule",
        example=[
            {
                "sites": ["bbc.*", "spiegel.de"],
                "subdomains": ["www", ""],
                "paths": ["/news", "/politik"],
                "url_detail": "url",
                "query_keys": ["id"],
            }
        ],
    )

    @validates_schema
    def _one_rule_a_site(self, capture: dict[str, Any], **_: Any) -> None:
        seen: set[tuple[str | None, ...]] = set()
        for rule in capture["site_rules"]:
            scopes = set(product(rule["sites"], rule["subdomains"] or [None], rule["paths"] or [None]))
            if twice := [str(site) for site, *_ in seen & scopes]:
                raise ValidationError(f"{min(twice)} is in two rules; keep it in one.", "site_rules")
            seen |= scopes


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
        _optional(CaptureSection),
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
