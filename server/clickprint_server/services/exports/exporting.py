"""Exporting a study: from the store, through a profile, into a folder and the register."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from clickprint.privacy.ceiling import refusal
from clickprint.privacy.documents import missing_in_words, summary
from clickprint.privacy.files import Files, Folder, fingerprint
from clickprint.privacy.folder import MANIFEST, publish, staging
from clickprint.privacy.package import Progress, write_package
from clickprint.privacy.profiles import Profile
from clickprint.privacy.pseudonyms import draw_pseudonyms, fresh_name
from clickprint.privacy.release import Piece, Release
from clickprint.privacy.survey import SurveyFile
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.browsing.store import event_counts
from clickprint_server.services.browsing.withholding import Missing, withheld
from clickprint_server.services.exports import register, settings
from clickprint_server.services.exports.requests import check_budget, checked_profile, kind_of
from clickprint_server.services.exports.rosters import roster_of
from clickprint_server.services.exports.selection import Audience, Selection
from clickprint_server.services.participants import identities
from clickprint_server.services.participants.enrolment import participants_of
from clickprint_server.services.retention_dates.schedule import refuse_overdue
from clickprint_server.services.studies.versions import sync_studies
from clickprint_server.services.surveys import tokens
from clickprint_server.storage.database import writing
from clickprint_server.storage.keys import MissingKeyError
from clickprint_server.storage.sealed_files import SealedFiles
from clickprint_server.storage.tables.studies import Study

ATTEMPTS = 3
_REGISTERED = ("id", "profile", "purpose", "recipient", "rehearsal", "risk")


@dataclass(frozen=True)
class Exported:
    id: str
    folder: Path
    manifest: dict[str, Any]
    remarks: list[str]
    """What the study team should know, and the recipient need not."""

    def __str__(self) -> str:
        return "\n".join([summary(self.manifest, self.folder), *self.remarks])


class _OvertakenError(Exception):
    """Somebody erased, deleted or took back data while it was being exported."""


def export_study(
    study: Study,
    out: Path | SealedFiles,
    actor: str,
    *,
    profile: str | None = None,
    changes: Mapping[str, Any] | None = None,
    purpose: str = "",
    recipient: str | None = None,
    group: str | None = None,
    rehearsal: bool = False,
    survey: SurveyFile | None = None,
    by_token: bool = False,
    gap: str | None = None,
    stata: bool = False,
    without: Collection[str] = (),
    progress: Progress | None = None,
) -> Exported:
    """Write an export into a new or empty folder, and register it. Without a recipient it is the team's own.

    ``changes`` are settings of the profile, such as ``epsilon``.
    ``by_token`` joins surveys by their tokens alone, for somebody who may not link browsing to any other id.
    Uploads carry on meanwhile. ``progress`` is called with the share that is done and the name of the step.
    People in ``without`` are left out and counted as missing, like those whose data is damaged.
    """
    sync_studies(only=study.id)  # a higher k or a new ceiling in study.toml binds at once
    purpose, recipient = purpose.strip(), (recipient or "").strip() or None
    chosen = checked_profile(study, profile, purpose, recipient, group, changes, rehearsal=rehearsal)
    # A recipient whose group is not given needs the consent to every group.
    groups = tuple([group] if group else study.recipient_groups) if recipient else None
    audience = Audience(rehearsal, groups, kind_of(chosen))
    report = progress or (lambda *_: None)
    job = _Job(
        study, out, actor, chosen, purpose, recipient, audience, survey, by_token, gap, bool(stata), report
    )
    for _ in range(ATTEMPTS):
        try:
            return job.run(without)
        except _OvertakenError:
            job.progress(0, "Somebody withdrew data meanwhile; starting again")
    raise RefusedError(
        f"Somebody withdrew data during each of {ATTEMPTS} attempts, so nothing was exported. Try again."
    )


@dataclass(frozen=True)
class _Job:
    study: Study
    out: Path | SealedFiles
    actor: str
    profile: Profile
    purpose: str
    recipient: str | None
    audience: Audience
    survey: SurveyFile | None
    by_token: bool
    gap: str | None
    stata: bool
    progress: Progress

    def run(self, without: Collection[str]) -> Exported:
        refuse_overdue(self.study, "browsing")
        people = participants_of(self.study, rehearsal=self.audience.rehearsal)
        counts = {person.id: 0 for person in people if person.browsing_expired_at is None}
        selection = Selection.now(self.study, self.audience, counts | event_counts(self.study.id))
        self._refuse_empty(selection)
        missing = Missing.among(selection.events, without)
        missing.refuse_if_everybody({*missing.people, *filter(selection.events.get, selection.events)})
        selection = selection.without(missing.people)
        waves = self.study.settings["exports"]["waves"]
        roster = roster_of(
            self.study, rehearsal=self.audience.rehearsal, shareable=selection.grants, damaged=missing.people
        )
        release = Release(
            self.profile, draw_pseudonyms(selection.grants), gap=self.gap, waves=waves, roster=roster
        )
        with self._staged() as (files, finish):
            try:
                manifest = self._write(files, selection, release, missing)
            except MissingKeyError:
                self._check(selection)
                raise
            if self.recipient and (why := refusal(release, manifest["risk"], settings.ceiling(self.study))):
                raise RefusedError(why)
            entry = {name: manifest[name] for name in _REGISTERED}
            entry |= {
                "study_id": self.study.id,
                "manifest_hash": fingerprint(files, MANIFEST)["sha256"],
            }
            pseudonyms = {} if self.profile.aggregate else release.pseudonyms
            # Under the lock, an erasure comes either before this check or after the register's entry.
            with writing():
                self._check(selection)
                # An erasure destroys the key first, and may have been cut off before it reached the database.
                if withheld(selection.grants):
                    raise _OvertakenError
                self._register({person: pseudonyms.get(person) for person in release.members}, entry)
                finish()
        folder = Path(manifest["id"] if isinstance(self.out, SealedFiles) else self.out)
        return Exported(manifest["id"], folder, manifest, list(self._remarks(selection, missing)))

    @contextmanager
    def _staged(self) -> Iterator[tuple[Files, Callable[[], None]]]:
        """Where to write one attempt, and how to make it the result."""
        if isinstance(self.out, SealedFiles):
            self.out.clear()
            yield self.out, lambda: None
        else:
            with staging(Path(self.out)) as hidden:
                yield Folder(hidden), partial(publish, hidden)

    def _register(self, pseudonyms: Mapping[str, str | None], entry: dict[str, Any]) -> None:
        """Under the lock, so that two public exports at once cannot both spend the last of the budget."""
        logged: dict[str, Any] = {"groups": list(self.audience.groups or ())}
        if self.profile.kind == "public":
            entry = entry | {"epsilon": self.profile.epsilon}
            if not self.audience.rehearsal:
                check_budget(self.study, self.profile)
                logged["budget"] = settings.budget(self.study)
        register.enter(self.actor, pseudonyms, logged, holds=self.audience.kind, **entry)

    def _remarks(self, selection: Selection, missing: Missing) -> Iterator[str]:
        if self.profile.kind == "public":
            spent, budget = register.epsilon_spent(self.study), settings.budget(self.study)
            yield f"The study has spent ε = {spent:g} of its privacy budget of {budget:g}."
            if incomplete := missing_in_words(missing.counts()):
                yield incomplete  # its manifest cannot say so
        if self.profile.kind == "measures" and not self.profile.outsider:
            yield "The figures are exact, for the study team. For anybody else, name a recipient."
        if selection.declined:
            yield f"People left out, for want of consent to this sharing: {selection.declined:,}."
        if isinstance(self.out, Path) and self.out.resolve().is_relative_to(current_deployment().root):
            yield "It lies in the deployment folder, so it is deleted when anybody in it is erased."

    def _write(
        self, files: Files, selection: Selection, release: Release, missing: Missing
    ) -> dict[str, Any]:
        about: dict[str, Any] = {
            "id": fresh_name("x"),
            "created": clock.as_datetime(clock.now()).isoformat(timespec="seconds"),
            "study": self.study.name,
            "simulated": self.study.simulated,
            "rehearsal": self.audience.rehearsal,
            "purpose": self.purpose,
            "recipient": self.recipient,
            "groups": list(self.audience.groups or ()),
            "consent_versions": selection.versions(),
        }

        def pieces() -> Iterator[Piece]:
            yield from selection.pieces(
                release, missing.batches, lambda share: self.progress(0.6 * share, "Reading the store")
            )
            # Damaged batches are known only once they have been read.
            about["missing"] = missing.counts()

        only_tokens = partial(tokens.owners_of, self.study) if self.by_token else None
        return write_package(
            files,
            release,
            pieces(),
            about,
            survey=self.survey.join(self._owners, only_tokens) if self.survey else None,
            stata=self.stata,
            compared=settings.profiles_of(self.study).values(),
            progress=lambda share, step: self.progress(0.6 + 0.4 * share, step),
        )

    def _owners(self, ids: Sequence[str]) -> dict[str, str]:
        """The participants behind tokens, panel ids or their own ids. Looking up panel ids is logged."""
        people = {person.id for person in participants_of(self.study, rehearsal=self.audience.rehearsal)}
        found = tokens.owners_of(self.study, ids) | {text: text for text in ids if text in people}
        if rest := [text for text in ids if text not in found]:
            refuse_overdue(self.study, "identity")
            found |= identities.match(self.study, rest, self.actor, "joining a survey to an export")
        return found

    def _check(self, selection: Selection) -> None:
        if not selection.still_holds(Selection.now(self.study, self.audience, selection.events)):
            raise _OvertakenError

    def _refuse_empty(self, selection: Selection) -> None:
        if any(selection.events.values()):
            return
        if selection.declined:
            self._refuse_kind()
            raise RefusedError(
                "Nobody with data has agreed to sharing with this recipient, so there is nothing to export."
            )
        hint = "" if self.audience.rehearsal else " A rehearsal's test people count only with --rehearsal."
        raise RefusedError(
            f"The study {self.study.id} holds no browsing, so there is nothing to export.{hint}"
        )

    def _refuse_kind(self) -> None:
        """Say so where people agreed to sharing, but only of less detailed data."""
        counts = event_counts(self.study.id)
        for kind, profiles in {"measures": "measures", "totals": "aggregate or public"}.items():
            if Selection.now(self.study, replace(self.audience, kind=kind), counts).grants:
                raise RefusedError(
                    f"The consent form lets this recipient get {kind}, and not {self.audience.kind}. Use the "
                    f"profile {profiles}. To share more, set the group's `gets` and exports.ceiling in "
                    "study.toml, and have that approved as an amendment."
                )
