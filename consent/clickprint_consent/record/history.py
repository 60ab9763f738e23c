"""A study's history, replayed from its log and its terms alone.

The collector's own tables play no part. So the auditor's pages, the bundle and the reconciliation show what
the log can prove, and the verifier can work all of it out again.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from clickprint_consent.allocation import AllocationCheck, ratio
from clickprint_consent.budget import within_budget
from clickprint_consent.entries import Entry
from clickprint_consent.rules import Consent
from clickprint_consent.states import (
    AHEAD_OF_UTC,
    DAY_MS,
    Status,
    StudyPeriod,
    earliest_of,
    last_moment,
    months_after,
)
from clickprint_consent.terms import Terms, permits_sharing

Body = dict[str, Any]
"""An entry's body, with its position as ``entry``, and the label of a version that it names as ``form``."""


@dataclass
class Form:
    """A version of the terms. A draft has no number and no approval."""

    digest: str
    terms: Terms
    number: int | None = None
    approval: Body = field(default_factory=dict)
    activated_at: int | None = None
    superseded_at: int | None = None

    @property
    def amendment(self) -> str | None:
        return self.approval.get("amendment")

    @property
    def label(self) -> str:
        return f"version {self.number}" if self.number else f"draft {self.digest[:8]}"

    @property
    def folder(self) -> str:
        return f"{self.number or 'draft'}-{self.digest[:12]}"


@dataclass(kw_only=True)
class Person(Consent):
    """A person's consent, with the entries that it follows from."""

    id: str
    agreements: list[tuple[Form, Body]] = field(default_factory=list)
    timeline: list[Body] = field(default_factory=list)
    erasure_checked: bool = False
    arm: str | None = None


class History:
    """The state of a study after these entries. ``findings`` name each entry that breaks the rules."""

    def __init__(self, entries: Iterable[Entry], terms: Mapping[str, Terms], now: int) -> None:
        self.now = now
        self.bodies: list[Body] = []
        self.forms: list[Form] = []
        self.active: Form | None = None
        self.period = StudyPeriod()
        self.everybody: dict[str, Person] = {}
        self.exports: dict[str, Body] = {}
        self.epsilon_spent = 0.0
        self.notices: dict[str, dict[str, str]] = {}
        """By export and participant, the state of the notice that asks for their erasure."""
        self.findings: list[str] = []
        self._terms = terms
        self._activated: list[Form] = []
        self._lapses: list[tuple[int, int]] = []
        self._allocations = AllocationCheck()
        self._is_whole = True
        for entry in entries:
            if entry.body is None:
                self._is_whole = False
            else:
                self._replay({**entry.body, "entry": entry.position})
        self._find_unallocated()

    @property
    def people(self) -> list[Person]:
        """The real participants, in an order that says nothing of when they joined."""
        return [person for _, person in sorted(self.everybody.items()) if not person.rehearsal]

    def of_kind(self, *kinds: str) -> list[Body]:
        return [body for body in self.bodies if body["kind"] in kinds]

    def form(self, digest: str) -> Form:
        """The newest version with these terms, or else a draft."""
        for form in reversed(self.forms):
            if form.digest == digest:
                return form
        self.forms.append(Form(digest, self._terms[digest]))
        return self.forms[-1]

    def status(self, person: Person) -> str:
        status = person.status(self.period, self.now)
        return "paused" if status == person.own_status == Status.SUSPENDED else status.value

    def reconsent(self, person: Person) -> str | None:
        """``pending`` or ``declined``, if the active version needs a consent that they have not given."""
        offer = person.offer(self.period, self.now)
        if offer is None or offer.kind != "reconsent":
            return None
        return "pending" if offer.unanswered else "declined"

    @property
    def lapses(self) -> list[tuple[int, int | None]]:
        """When the study was open with no approval in force. One that still lasts has no end."""
        start = self._lapsed_since(self.now)
        return [*self._lapses] if start is None else [*self._lapses, (start, None)]

    def _lapsed_since(self, at: int) -> int | None:
        expiry, until = self.period.approved_until, earliest_of(at, self.period.ends_at) or 0
        return expiry + 1 if expiry is not None and expiry < until else None

    def _renew(self, expires: str | None, at: int) -> None:
        if (start := self._lapsed_since(at)) is not None:
            self._lapses.append((start, at))
        self.period = self.period.renewed(last_moment(expires), at)

    def _replay(self, body: Body) -> None:
        try:
            if step := getattr(self, f"_on_{body['kind']}", None):
                step(body)
            if "version" in body:
                body.setdefault("form", self.form(body["version"]).label)
            for name in body.get("participants") or (body["participant"],):
                if person := self.everybody.get(name):
                    person.timeline.append(body)
            self.bodies.append(body)
        except (LookupError, TypeError, ValueError, AttributeError):
            self._find(body, "is incomplete, or refers to something that the log does not hold")

    def _find(self, body: Body, fault: str) -> None:
        self.findings.append(f"Entry {body['entry']} {fault}.")

    def _on_version_approved(self, body: Body) -> None:
        form = self.form(body["version"])
        if form.number:
            self.forms.append(form := Form(form.digest, form.terms))
        form.number, form.approval = body["number"], dict(body)

    def _on_version_activated(self, body: Body) -> None:
        form, at = self.form(body["version"]), body["at"]
        if not form.approval:
            self._find(body, f"activates {form.label}, which was never approved")
            return
        if self.active:
            self.active.superseded_at = at
        self.active, form.activated_at = form, at
        self._activated.append(form)
        self._renew(form.approval["expires"], at)
        self.period = replace(self.period, ends_at=last_moment(form.terms["ends"]))
        for person in self.everybody.values():
            person.follow(form, at)

    def _on_approval_renewed(self, body: Body) -> None:
        for form in self.forms:
            if form.approval and form.superseded_at is None:
                form.approval["expires"] = body["expires"]
        if self.active:
            self._renew(body["expires"], body["at"])

    def _on_study_suspended(self, body: Body) -> None:
        self.period = self.period.suspended(body["at"])

    def _on_study_resumed(self, body: Body) -> None:
        self.period = self.period.resumed(body["at"])

    def _on_study_closed(self, body: Body) -> None:
        self.period = replace(self.period, ends_at=earliest_of(self.period.ends_at, body["at"]), closed=True)

    def _on_consent(self, body: Body) -> None:
        name, form = body["participant"], self._offered(body["version"])
        if body["language"] not in form.terms["forms"]:
            raise KeyError(body["language"])
        person = self.everybody.get(name) or Person(
            id=name, activated=self._activated, rehearsal=body["rehearsal"], enrolled_at=body["at"]
        )
        if person.own_status in (Status.STOPPED, Status.ERASED):
            self._find(body, f"records consent by {name}, who had withdrawn")
        body["form"] = form.label
        body["approved"] = not person.rehearsal and self._was_approved(form, body["at"])
        if not body["approved"] and (self.active or not person.rehearsal):
            self._find(
                body, f"records consent by {name} to {form.label}, which was not approved and open that day"
            )
        person.agree(form, body["choices"], body["at"])
        person.agreements.append((form, body))
        self.everybody[name] = person

    def _on_allocation(self, body: Body) -> None:
        person, arm = self.everybody[body["participant"]], body["arm"]
        form, agreement = person.agreements[-1]
        places = ratio(form.terms)
        # Where retention has removed entries, the blocks have holes.
        in_blocks = self._is_whole and not person.rehearsal
        if person.arm:
            self._find(body, f"allocates {person.id} to an arm for a second time")
        elif arm not in places:
            self._find(body, f"allocates {person.id} to {arm}, which is no arm of {form.label}")
        elif agreement["entry"] != body["entry"] - 1:
            self._find(body, f"allocates {person.id} at another time than that of their consent")
        elif in_blocks and not self._allocations.admits(form.terms, body["sequence"], arm):
            self._find(body, f"allocates {person.id} to {arm}, which no permuted block allows there")
        person.arm = person.arm or arm

    def _find_unallocated(self) -> None:
        for person in self.everybody.values():
            due = [body for form, body in person.agreements if ratio(form.terms)]
            if due and not person.arm:
                self._find(due[0], f"enrols {person.id} in an experiment, but no allocation follows")

    def _was_approved(self, form: Form, at: int) -> bool:
        if form is not self.active or self.period.status(at) != Status.ACTIVE:
            return False
        return at + AHEAD_OF_UTC > (last_moment(form.approval["on"]) or 0) - DAY_MS

    def _on_reconsent_declined(self, body: Body) -> None:
        self.everybody[body["participant"]].answer(self._offered(body["version"]))

    _on_amendment_seen = _on_reconsent_declined

    def _offered(self, digest: str) -> Form:
        """The same terms can be both active and waiting as a later version."""
        return self.active if self.active and self.active.digest == digest else self.form(digest)

    def _on_choice_retracted(self, body: Body) -> None:
        self.everybody[body["participant"]].retract(body["choice"])

    def _on_device_paired(self, body: Body) -> None:
        person = self.everybody.get(body["participant"])
        if person is None or person.own_status in (Status.STOPPED, Status.ERASED):
            self._find(body, f"connects a browser for {body['participant']}, who had no consent in force")

    def _on_pause(self, body: Body) -> None:
        self._become(body, Status.SUSPENDED)

    def _on_resume(self, body: Body) -> None:
        self._become(body, Status.ACTIVE)

    def _on_stop(self, body: Body) -> None:
        self._become(body, Status.STOPPED)

    def _on_erasure(self, body: Body) -> None:
        self._become(body, Status.ERASED)

    def _become(self, body: Body, status: Status) -> None:
        person = self.everybody[body["participant"]]
        if person.own_status.may_become(status):
            person.become(status, body["at"])
        elif status == Status.ACTIVE:
            self._find(body, f"resumes recording for {person.id}, who had not paused")
        elif status != person.own_status:
            self._find(body, f"undoes the withdrawal of {person.id}")

    def _on_erasure_checked(self, body: Body) -> None:
        self.everybody[body["participant"]].erasure_checked = True

    def _on_expiry(self, body: Body) -> None:
        for person in filter(None, map(self.everybody.get, body["participants"])):
            if body["what"] == "browsing":
                person.expire(body["at"])

    def _on_bodies_removed(self, body: Body) -> None:
        """Whose entries they were is gone with them, so the bound is the earliest date that anybody had."""
        if forms := self._activated:
            ends = (last_moment(form.terms["ends"]) for form in forms)
            ended = earliest_of(self.period.ends_at or forms[0].activated_at, *ends) or 0
            if body["at"] < months_after(
                ended, min(form.terms["retention"]["consent_months"] for form in forms)
            ):
                self._find(body, "removes consent records before their retention had ended")

    def _on_export(self, body: Body) -> None:
        self.exports[body["export"]] = body
        if "budget" in body:
            self.epsilon_spent += body["epsilon"]
            if not within_budget(self.epsilon_spent, body["budget"]):
                self._find(body, f"takes the privacy loss to {self.epsilon_spent:g}, past the study's budget")
        kind = body.get("holds", "visits")
        for person in filter(None, map(self.everybody.get, body["participants"])):
            if person.browsing_gone:
                self._find(body, f"exports the data of {person.id} after its erasure")
            elif body["recipient"] and not _may_share(person, body.get("groups"), kind):
                to = f"to the group {', '.join(body['groups'])}" if body.get("groups") else "outside the team"
                self._find(body, f"sends the data of {person.id} {to}, which they had not allowed for {kind}")

    def _on_erasure_notice(self, body: Body) -> None:
        self.notices.setdefault(body["export"], {})[body["participant"]] = body["state"]


def _may_share(person: Person, groups: list[str] | None, kind: str) -> bool:
    """An entry of the first format names no groups, so any yes to any group has to do for it."""
    if groups is not None:
        return bool(person.shareable(groups, kind))
    return any(
        permits_sharing(span.version.terms, span.choices, group, kind)
        for span in person.spans
        for group in span.version.terms["recipients"]
    )
