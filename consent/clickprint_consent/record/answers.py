"""The figures behind an auditor's questions, and behind the continuing-review report."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from clickprint_consent.entries import EntryKind, Fault
from clickprint_consent.record.history import Body, Form, History, Person
from clickprint_consent.states import Status

STATUSES = ("active", "paused", "suspended", "stopped", "completed", "erased")

ACCESS_KINDS = (EntryKind.IDENTITY_LOOKUP, EntryKind.DATA_ACCESS, EntryKind.ROLE_CHANGE)
MILESTONE_KINDS = (
    EntryKind.VERSION_APPROVED,
    EntryKind.VERSION_ACTIVATED,
    EntryKind.APPROVAL_RENEWED,
    EntryKind.STUDY_SUSPENDED,
    EntryKind.STUDY_RESUMED,
    EntryKind.STUDY_CLOSED,
    EntryKind.EXPIRY,
    EntryKind.BODIES_REMOVED,
    EntryKind.RESTORE,
)
_COUNTED = {
    EntryKind.RECONSENT_DECLINED: "Declined new terms",
    EntryKind.CHOICE_RETRACTED: "Took back an optional choice",
    EntryKind.PAUSE: "Paused in the dashboard or through the team",
    EntryKind.DELETION: "Deleted some browsing",
    EntryKind.STOP: "Stopped, and left their data",
    EntryKind.ERASURE: "Withdrew and erased",
}


@dataclass(frozen=True)
class FormCount:
    form: Form
    state: str
    agreed: int
    """People who ever agreed to it."""
    holding: int
    """People for whom it is the last that they agreed to."""


class Answers:
    """Test people from a rehearsal count nowhere here."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.people = history.people

    @cached_property
    def name(self) -> str:
        forms = [self.history.active] if self.history.active else self.history.forms
        return str(forms[-1].terms["name"]) if forms else "A study with no version yet"

    @cached_property
    def statuses(self) -> dict[str, int]:
        counts = Counter(map(self.history.status, self.people))
        return {status: counts[status] for status in STATUSES}

    @cached_property
    def forms(self) -> list[FormCount]:
        agreed = Counter(
            number for person in self.people for number in {form.number for form, _ in person.agreements}
        )
        holding = Counter(person.agreements[-1][0].number for person in self.people)
        numbered = sorted(
            (form for form in self.history.forms if form.number), key=lambda form: form.number or 0
        )
        return [
            FormCount(form, self._state(form, numbered[-1]), agreed[form.number], holding[form.number])
            for form in numbered
        ]

    @cached_property
    def agreements(self) -> list[Body]:
        return [body for person in self.people for _, body in person.agreements]

    @property
    def unapproved(self) -> int:
        return sum(not body["approved"] for body in self.agreements)

    @cached_property
    def pending(self) -> list[Person]:
        return [person for person in self.people if self.history.reconsent(person) == "pending"]

    @cached_property
    def erased(self) -> list[Person]:
        return [person for person in self.people if person.own_status == Status.ERASED]

    @property
    def unchecked(self) -> int:
        return sum(not person.erasure_checked for person in self.erased)

    def notices(self, export: str | None = None) -> Counter[str]:
        """How many erasure notices are in each state, for one export or for all."""
        held = self.history.notices
        return Counter(
            state for name in ([export] if export else held) for state in held.get(name, {}).values()
        )

    @cached_property
    def reconciliation(self) -> Body | None:
        return next(reversed(self.history.of_kind(EntryKind.RECONCILIATION)), None)

    @cached_property
    def unhonoured(self) -> set[str]:
        """The people of whom the last reconciliation found what they had taken back."""
        withdrawn = {
            person.id
            for person in self.people
            if any(body["kind"] in (EntryKind.PAUSE, EntryKind.STOP) for body in person.timeline)
        }
        return {
            found["participant"]
            for found in (self.reconciliation or {}).get("findings", ())
            if found["fault"] in (Fault.UNDELETED, Fault.UNERASED)
            or (found["fault"] == Fault.OUT_OF_TIME and found["participant"] in withdrawn)
        }

    @cached_property
    def access(self) -> list[Body]:
        return self.history.of_kind(*ACCESS_KINDS)

    @cached_property
    def milestones(self) -> list[Body]:
        """Of the changes to settings, only those to a limit on exports, which no approval covers."""
        bodies = self.history.of_kind(*MILESTONE_KINDS, EntryKind.SETTINGS_CHANGED)
        return [body for body in bodies if body.get("limits", True)]

    def activity(self, since: int) -> list[tuple[str, int, int]]:
        """For each thing that people did: how many did so since then, and how many ever."""
        last: dict[str, list[int]] = {
            label: [] for label in ("Enrolled", "Agreed to new terms", *_COUNTED.values())
        }
        for person in self.people:
            last["Enrolled"].append(person.enrolled_at)
            if len(person.agreements) > 1:
                last["Agreed to new terms"].append(person.agreements[-1][1]["at"])
            for kind, at in {body["kind"]: body["at"] for body in person.timeline}.items():
                if kind in _COUNTED:
                    last[_COUNTED[kind]].append(at)
        return [(label, sum(at >= since for at in times), len(times)) for label, times in last.items()]

    def _state(self, form: Form, newest: Form) -> str:
        if form is self.history.active:
            return "active"
        return "approved" if form is newest and form.activated_at is None else "superseded"
