"""One person's consent: how each of their decisions changes it, and what it allows at any moment.

This is the only statement of these rules. The verifier and the audit pages build a `Consent` by replaying the
log. The collector stores one, and changes it through the same methods as it writes each entry.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, Protocol

from clickprint_consent.amendments import Amendment
from clickprint_consent.states import Status, StudyPeriod, earliest_of, participant_status
from clickprint_consent.terms import Terms, agreed_end, names_recipient, permits_sharing, same_recipients


class Version(Protocol):
    """What the rules need to know of a version of the terms. A draft has no number."""

    @property
    def terms(self) -> Terms: ...
    @property
    def digest(self) -> str: ...
    @property
    def number(self) -> int | None: ...
    @property
    def amendment(self) -> str | None: ...
    @property
    def activated_at(self) -> int | None: ...


@dataclass
class Span:
    """A stretch of time, ends included, in which events may be recorded under one version and its choices."""

    version: Version
    choices: dict[str, bool]
    start: int
    end: int | None
    agreed: bool
    """False where it carries on an earlier agreement, after a pause or a narrower policy."""


@dataclass(frozen=True)
class Offer:
    """The active ``version``, as somebody who agreed to an earlier one meets it."""

    kind: Literal["reconsent", "amendment"]
    version: Version
    unanswered: bool
    """Whether it waits for them. An editorial change never does."""


@dataclass(frozen=True)
class Yes:
    """An optional choice that stands for some of a person's data."""

    text: Mapping[str, str]
    until: int | None
    """When they agreed to new terms without it, so that it holds only for what was collected before."""


@dataclass(kw_only=True)
class Consent:
    """What one person has agreed to. ``activated`` has the study's versions, as they became active."""

    activated: Sequence[Version]
    enrolled_at: int
    rehearsal: bool
    own_status: Status = Status.ACTIVE
    agreed_until: int | None = None
    answered: int = 0
    """The number of the newest version that they have agreed to, declined or read."""
    browsing_gone: bool = False
    spans: list[Span] = field(default_factory=list)

    def agree(self, version: Version, choices: Mapping[str, bool], at: int) -> None:
        self.agreed_until, self.answered = agreed_end(version.terms, self.enrolled_at), version.number or 0
        self._begin(version, choices, at, agreed=True)

    def answer(self, version: Version) -> None:
        """They declined this version, or read its changes."""
        self.answered = version.number or 0

    def retract(self, choice: str) -> None:
        """Take a yes back, for all of their data."""
        for span in self.spans:
            if choice in span.choices:
                span.choices = span.choices | {choice: False}

    def become(self, status: Status, at: int) -> None:
        """Pause (`Status.SUSPENDED`), resume (`Status.ACTIVE`), stop or erase."""
        self.own_status = status
        self.browsing_gone |= status == Status.ERASED
        if status == Status.ACTIVE:
            self._begin(self.in_force(), self.spans[-1].choices, at)
        else:
            self._end(at)

    def expire(self, at: int) -> None:
        """Their browsing has reached its retention date."""
        self.browsing_gone = True
        self._end_agreement(at)

    def follow(self, version: Version, at: int) -> None:
        """Apply the version that has just become active, as far as it asks for less."""
        limit = at if self.rehearsal else agreed_end(version.terms, self.enrolled_at)
        if limit is not None:
            self._end_agreement(max(limit, at))
        span = self.spans[-1]
        is_open = self.own_status == Status.ACTIVE and (span.end is None or span.end >= at)
        if is_open and self.in_force() is version and version.terms["policy"] != span.version.terms["policy"]:
            self._begin(version, span.choices, at)

    def status(self, study: StudyPeriod, now: int) -> Status:
        return participant_status(self.own_status, self.agreed_until, study, now)

    def in_force(self) -> Version:
        """The terms that hold: the newest version that asks for no more than they agreed to."""
        own = self.spans[-1].version
        return [own, *self._narrowings_of(own)][-1]

    def offer(self, study: StudyPeriod, now: int) -> Offer | None:
        """The active version, if they have not agreed to it and it could still record them."""
        agreed = next(span.version for span in reversed(self.spans) if span.agreed)
        later = self._after(agreed)
        if not later or self.browsing_gone or not self.own_status.may_become(Status.STOPPED):
            return None
        ends_at = earliest_of(study.ends_at, agreed_end(later[-1].terms, self.enrolled_at))
        if ends_at is not None and ends_at < now:
            return None
        classes = {version.amendment for version in later}
        unread = {version.amendment for version in later if (version.number or 0) > self.answered}
        kind: Literal["reconsent", "amendment"] = (
            "reconsent" if Amendment.RECONSENT in classes else "amendment"
        )
        return Offer(kind, later[-1], bool(unread - {Amendment.EDITORIAL}))

    def standing_choices(self) -> dict[str, Yes]:
        """Each choice that is a yes for any of their data, in the words that they last said yes to."""
        agreements = [span for span in self.spans if span.agreed]
        ends = [*(span.start for span in agreements[1:]), None]
        return {
            choice["name"]: Yes(choice["text"], until)
            for span, until in zip(agreements, ends, strict=True)
            for choice in span.version.terms["choices"]
            if span.choices.get(choice["name"])
        }

    def shareable(self, groups: Collection[str], kind: str) -> dict[int, int | None]:
        """What may go, as this kind of data, to a recipient in all of these groups as they are worded now.

        The result has the index of each such span, with the last moment of it that may go, or None for all.
        """
        in_force = self.in_force()
        present = in_force if self.rehearsal or not self.activated else self.activated[-1]
        binding = (in_force.terms, present.terms)
        named = all(names_recipient(terms, group, kind) for terms in binding for group in groups)
        if self.browsing_gone or not groups or not named:
            return {}
        found = {}
        for index, span in enumerate(self.spans):
            worded = all(same_recipients(span.version.terms, present.terms, group) for group in groups)
            if worded and _permits(span.version, span, groups, kind):
                lapses = (
                    (version.activated_at or 0) - 1
                    for version in self._narrowings_of(span.version)
                    if not _permits(version, span, groups, kind)
                )
                found[index] = next(lapses, None)
        return found

    def _after(self, version: Version) -> list[Version]:
        later = () if self.rehearsal else self.activated
        return [other for other in later if (other.number or 0) > (version.number or 0)]

    def _narrowings_of(self, version: Version) -> list[Version]:
        """The versions that came to hold, unasked, for somebody who was under this one."""
        return list(takewhile(lambda later: later.amendment != Amendment.RECONSENT, self._after(version)))

    def _begin(self, version: Version, choices: Mapping[str, bool], at: int, *, agreed: bool = False) -> None:
        """Replace the current span. During a pause, the new one covers nothing."""
        self._end(at - 1)
        end = self.agreed_until if self.own_status == Status.ACTIVE else at - 1
        self.spans.append(Span(version, dict(choices), at, end, agreed))

    def _end(self, at: int) -> None:
        # Earlier spans have ended already, and later than this only if the clock was set back since.
        for span in reversed(self.spans):
            if span.end is not None and span.end <= at and span.start <= at:
                break
            span.end = earliest_of(span.end, at)

    def _end_agreement(self, at: int) -> None:
        """Bring forward the end that they agreed to. Only a new agreement moves it back."""
        self.agreed_until = earliest_of(self.agreed_until, at)
        self._end(at)


def _permits(version: Version, span: Span, groups: Collection[str], kind: str) -> bool:
    return all(permits_sharing(version.terms, span.choices, group, kind) for group in groups)
