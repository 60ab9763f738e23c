"""The parts of a form that are generated from the settings, so that the two cannot drift apart."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from importlib.resources import files
from typing import Any

from babel import UnknownLocaleError
from babel.dates import format_date

from clickprint_consent.capture import Capture
from clickprint_consent.capture.hosts import spelt_out
from clickprint_consent.errors import ConsentError
from clickprint_consent.fields import SHARED_KINDS, localised
from clickprint_consent.policy import CapturePolicy, SiteRule

EXAMPLE_HOST = "shop.example.co.uk"
_ON_DEMAND = (
    "on_paths",
    "all_countries",
    "versions",
    "history",
    "history_choice",
    "arms",
    "strata",
    "trigger_sites",
    *(f"gets_{kind}" for kind in SHARED_KINDS),
)
"""Phrases that a study's own wording needs only once it uses the setting."""
_SLOT = re.compile(r"\{(\w+)\}")


def shipped_phrases(language: str) -> dict[str, str]:
    file = files(__name__).joinpath(f"{language.partition('-')[0]}.toml")
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def slots(phrase: str) -> set[str]:
    """The names in braces, which are filled in."""
    return set(_SLOT.findall(phrase))


class Wording:
    """One language's phrases: those shipped, with the study's ``own`` laid over them."""

    def __init__(self, language: str, own: Mapping[str, Any]) -> None:
        self.language = language
        self._phrases = shipped_phrases(language) | {name: str(phrase) for name, phrase in own.items()}
        for name, english in shipped_phrases("en").items():
            phrase = self._phrases.get(name, "")
            if name in _ON_DEMAND and not phrase:
                continue
            if not phrase.strip() or slots(phrase) != slots(english):
                raise self._lacking(name)

    def say(self, name: str, **values: object) -> str:
        if not self._phrases.get(name):
            raise self._lacking(name)
        return _SLOT.sub(lambda slot: str(values[slot[1]]), self._phrases[name])

    def _lacking(self, name: str) -> ConsentError:
        return ConsentError(
            f"wording.{self.language}.toml needs a translation of `{name}` with the same {{slots}} as the "
            f"English: {shipped_phrases('en')[name]}",
            (name,),
        )

    def what_we_record(self, policy: CapturePolicy) -> str:
        minutes = policy.review_minutes
        return _paragraphs(
            _bullets(self._recorded(policy)),
            self.say("never"),
            _bullets(self._never_recorded(policy)),
            self.say("marker"),
            self.say("review", minutes=minutes) if minutes else self.say("no_review"),
            self.say("history", days=policy.history_days) if policy.history_days else "",
        )

    def ends(self, day: str | None, days: int | None) -> str:
        limit = f"{self.say('days', days=days)} " if days else ""
        if day is None:
            return limit + self.say("no_end")
        with suppress(UnknownLocaleError):
            day = format_date(date.fromisoformat(day), "long", self.language.partition("-")[0])
        return limit + self.say("ends", day=day)

    def design(self, arms: int, strata: Collection[str], trigger_sites: Collection[str]) -> str:
        """That people are randomised, and that a visit can trigger a survey. Empty where neither holds."""
        return _paragraphs(
            self.say("arms", count=arms) if arms else "",
            self.say("strata", names=_listed(strata)) if strata else "",
            self.say("trigger_sites", sites=_listed(trigger_sites)) if trigger_sites else "",
        )

    def recipients(self, groups: list[dict[str, Any]]) -> str:
        if not groups:
            return self.say("no_recipients")
        lines = (
            self.say("optional_recipient" if group["optional"] else "recipient", who=self.who(group))
            + (f" {gets}" if (gets := self.gets(group)) else "")
            for group in groups
        )
        return _paragraphs(self.say("recipients"), _bullets(lines))

    def gets(self, group: Mapping[str, Any]) -> str:
        """Empty in an own wording from before this phrase: that study runs on, but cannot be amended so."""
        return self._phrases.get(f"gets_{group['gets']}", "")

    def who(self, group: Mapping[str, Any]) -> str:
        return localised(group["who"], self.language).removesuffix(".")

    def retention(self, months: Mapping[str, int], *, signed: bool, open_ended: bool) -> str:
        lines = {name: self.say(name, months=count) for name, count in months.items()}
        if signed:
            lines["consent_months"] += " " + self.say("signature")
        return _paragraphs(_bullets(lines.values()), self.say("open_ended") if open_ended else "")

    def _recorded(self, policy: CapturePolicy) -> Iterator[str]:
        default = SiteRule(sites=(EXAMPLE_HOST,), url_detail=policy.url_detail)
        yield self.say("address", **self._example(EXAMPLE_HOST, default, policy))
        yield from (" ".join(self._of_rule(rule, policy)) for rule in policy.rules)
        if policy.only_sites:
            yield self.say("only_sites", sites=_listed(policy.only_sites))
        if policy.titles:
            yield self.say("titles")
        yield self.say("activity")
        if policy.versions:
            yield self.say("versions")

    def _of_rule(self, rule: SiteRule, policy: CapturePolicy) -> Iterator[str]:
        hosts = [f"{name}.{site}".lstrip(".") for site in rule.sites for name in rule.subdomains or [""]]
        where = _listed(hosts)
        if rule.paths:
            where = self.say("on_paths", sites=where, paths=", ".join(f"`{path}`" for path in rule.paths))
        host = spelt_out(hosts[0] if rule.subdomains else f"www.{hosts[0]}")[0]
        yield self.say("site_rule", sites=where, **self._example(host, rule, policy))
        if rule.query_keys:
            yield self.say("query_keys", keys=_listed(rule.query_keys))
        if "*" in where:
            yield self.say("all_countries")

    def _never_recorded(self, policy: CapturePolicy) -> Iterator[str]:
        yield self.say("content")
        yield self.say("private")
        if policy.sensitive_kinds:
            yield self.say("sensitive", kinds=", ".join(map(self.say, policy.sensitive_kinds)))
        if policy.excluded_sites:
            yield self.say("excluded", sites=_listed(policy.excluded_sites))
        yield self.say("own")

    def _example(self, host: str, rule: SiteRule, policy: CapturePolicy) -> dict[str, str]:
        """An address, and what the rules that the extension applies really leave of it."""
        capture = Capture(
            CapturePolicy(
                site_rules=(rule,), suffixes=policy.suffixes, tenant_suffixes=policy.tenant_suffixes
            )
        )
        path = (*rule.paths, "/orders/83412907")[0]
        url = f"https://{host}{path}?{(*rule.query_keys, 'q')[0]}=tea&token=x#top"
        return {
            "detail": self.say(rule.url_detail),
            "url": f"`{url}`",
            "recorded": f"`{capture.reduce(url) or '–'}`",
        }


def _listed(names: Iterable[str]) -> str:
    return ", ".join(re.sub(r"[_*]", r"\\\g<0>", name) for name in names)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
