"""A version's life: a draft taken from the study's folder, then approved, active and superseded."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import sqlalchemy as sa

from clickprint_consent import terms as consent_terms
from clickprint_consent.amendments import Amendment, Widening, widenings
from clickprint_consent.capture.site_rules import refuse_private_hosts
from clickprint_consent.entries import EntryKind
from clickprint_consent.policy import CapturePolicy
from clickprint_consent.states import AHEAD_OF_UTC, earliest_of, last_moment
from clickprint_consent.study_file import StudyFile, read_study, study_folders
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.consent import grants, log
from clickprint_server.services.studies.changes import log_changes
from clickprint_server.services.studies.files import keep_files
from clickprint_server.services.studies.policies import freeze_policy, stored_policy
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.studies import Policy, Study, Version, VersionState

SLUG = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")


def all_studies() -> Sequence[Study]:
    return db.session.scalars(sa.select(Study).order_by(Study.id)).all()


def pick_study(slug: str | None) -> Study:
    """The study of that name, or the only one."""
    studies = {study.id: study for study in all_studies()}
    if slug is None and len(studies) == 1:
        return next(iter(studies.values()))
    if slug not in studies:
        raise RefusedError(f"Choose a study with --study; this deployment has: {', '.join(studies)}.")
    return studies[slug]


def latest_version(study: Study, state: VersionState | None = None) -> Version | None:
    query = sa.select(Version).filter_by(study_id=study.id).order_by(Version.id.desc()).limit(1)
    return db.session.scalar(query.filter_by(state=state) if state else query)


def newest_version(study: Study) -> Version:
    version = latest_version(study)
    assert version, "a study is stored together with its first draft"
    return version


def offered_version(study: Study) -> Version:
    """What the join link shows: the active version or, until there is one, the newest as a rehearsal."""
    return latest_version(study, VersionState.ACTIVE) or newest_version(study)


def sync_studies(only: str | None = None) -> None:
    """Read every study's folder. Changed terms become a new draft, and change nothing for participants."""
    for folder in study_folders(current_deployment().studies_dir):
        if only in (None, folder.name):
            sync_study(read_folder(folder))
    keep_files()


def read_folder(folder: Path) -> StudyFile:
    if not SLUG.fullmatch(folder.name):
        raise RefusedError(f"Rename {folder}: a study's folder takes lower-case letters, digits and hyphens.")
    return read_study(folder)


def sync_study(file: StudyFile, actor: str = log.SYSTEM, saved: Sequence[str] = ()) -> None:
    """``saved`` names the files that ``actor`` is saving. Without it, they are as they were found."""
    from clickprint_consent.forms import shortcomings

    earlier = _policies_so_far(file.slug)
    policy = freeze_policy(file.settings, next(iter(earlier), None))
    refuse_private_hosts(policy, earlier)
    terms = consent_terms.freeze(file, policy)
    digest = consent_terms.digest(terms)
    with writing():
        # A save can have come between the reading and the lock, and must not be undone.
        if not saved and (latest := read_study(current_deployment().studies_dir / file.slug)) != file:
            sync_study(latest)
            return
        if known := db.session.get(Study, file.slug):
            log_changes(file.slug, known.settings, file.settings, actor, saved)
        study = db.session.merge(Study(id=file.slug, settings=file.settings))
        newest = latest_version(study)
        if newest is None or newest.digest != digest:
            db.session.merge(Policy(digest=policy.digest, content=policy.to_dict()))
            db.session.flush()
            newest = Version(
                study_id=study.id,
                digest=digest,
                terms=terms,
                policy_digest=policy.digest,
                created_at=clock.now(),
            )
            db.session.add(newest)
            if latest_version(study, VersionState.ACTIVE) is None:
                _offer(study, newest)
        if newest.number is None:
            newest.shortcomings = shortcomings(file)


def _policies_so_far(slug: str) -> list[CapturePolicy]:
    """The newest draft's, and the last approved one."""
    study = db.session.get(Study, slug)
    versions = (latest_version(study), last_approved(study)) if study else ()
    return [stored_policy(digest) for digest in dict.fromkeys(v.policy_digest for v in versions if v)]


def last_approved(study: Study) -> Version | None:
    return latest_version(study, VersionState.APPROVED) or latest_version(study, VersionState.ACTIVE)


def unapproved_draft(study: Study) -> Version | None:
    """The study's files, if they differ from what was last approved."""
    newest = latest_version(study)
    approved = last_approved(study)
    return newest if newest and (approved is None or approved.digest != newest.digest) else None


def has_ended(version: Version) -> bool:
    ends_at = last_moment(version.terms["ends"])
    return ends_at is not None and ends_at < clock.now()


def widenings_between(old: Version, new: Version) -> list[Widening]:
    return widenings(old.terms, stored_policy(old.policy_digest), new.terms, stored_policy(new.policy_digest))


def approve(
    study: Study,
    actor: str,
    *,
    protocol: str,
    on: date,
    expires: date | None = None,
    exempt: bool = False,
    amendment: str | None = None,
) -> Version:
    """Record the board's approval of the newest draft. A widening is always classed as re-consent."""
    _check_approval_dates(on, expires)
    with writing():
        version = unapproved_draft(study)
        if version is None:
            raise RefusedError("The study's files have not changed since the last approval.")
        _refuse_shortcomings(version)
        if not protocol.strip():
            raise RefusedError("Give the board's protocol number, or its reference for the exemption.")
        if waiting := latest_version(study, VersionState.APPROVED):
            waiting.state = VersionState.SUPERSEDED
        if active := latest_version(study, VersionState.ACTIVE):
            forced = widenings_between(active, version)
            version.amendment = Amendment.RECONSENT if forced else Amendment(amendment or Amendment.NOTIFY)
        last = db.session.scalar(sa.select(sa.func.max(Version.number)).filter_by(study_id=study.id))
        version.state, version.number = VersionState.APPROVED, (last or 0) + 1
        version.approval = {
            "protocol": protocol.strip(),
            "on": on.isoformat(),
            "expires": expires.isoformat() if expires else None,
            "exempt": exempt,
        }
        log.append(
            study.id,
            EntryKind.VERSION_APPROVED,
            actor,
            version=version.digest,
            number=version.number,
            amendment=version.amendment,
            **version.approval,
        )
    return version


def activate(study: Study, actor: str) -> Version:
    """Offer the approved version to new participants, and as an amendment to those who are enrolled."""
    with writing():
        now, version = clock.now(), latest_version(study, VersionState.APPROVED)
        if version is None or version.approval is None:
            if draft := unapproved_draft(study):
                _refuse_shortcomings(draft)
            raise RefusedError(
                "No approved version is waiting; record an approval (`clickprint study approve`)."
            )
        if study.closed_at:
            raise RefusedError(
                f"The study {study.id} is closed; start a new one with `clickprint study new`."
            )
        expires = last_moment(version.approval["expires"])
        if expires is not None and expires < now:
            raise RefusedError(
                "That version's approval has expired; record its renewal (`clickprint study renew`)."
            )
        if previous := latest_version(study, VersionState.ACTIVE):
            if has_ended(version) and version.terms["ends"] != previous.terms["ends"]:
                raise RefusedError(
                    "That version's end is in the past; to end a study, close it (`clickprint study close`)."
                )
            previous.state = VersionState.SUPERSEDED
        version.state, version.activated_at = VersionState.ACTIVE, now
        _offer(study, version)
        _set_approval_end(study, expires, now)
        grants.follow_amendment(study, version, now)
        log.append(
            study.id,
            EntryKind.VERSION_ACTIVATED,
            actor,
            at=now,
            version=version.digest,
            number=version.number,
        )
    return version


def renew(study: Study, actor: str, *, on: date, expires: date | None) -> None:
    """Record a continuing review, which gives unchanged terms a new expiry."""
    _check_approval_dates(on, expires)
    with writing():
        now = clock.now()
        current = [latest_version(study, state) for state in (VersionState.ACTIVE, VersionState.APPROVED)]
        if not any(current):
            raise RefusedError("No version is approved yet; run `clickprint study approve`.")
        last_day = expires.isoformat() if expires else None
        for version in filter(None, current):
            version.approval = (version.approval or {}) | {"expires": last_day}
        if current[0]:
            _set_approval_end(study, last_moment(last_day), now)
        log.append(study.id, EntryKind.APPROVAL_RENEWED, actor, at=now, on=on.isoformat(), expires=last_day)


def _offer(study: Study, version: Version) -> None:
    study.ends_at = earliest_of(last_moment(version.terms["ends"]), study.closed_at)
    study.recipient_groups = list(version.terms["recipients"])


def _set_approval_end(study: Study, expires: int | None, now: int) -> None:
    study.breaks = list(study.period.renewed(expires, now).breaks)
    study.approved_until = expires


def _check_approval_dates(on: date, expires: date | None) -> None:
    # East of Greenwich, today is tomorrow.
    if on > clock.as_date(clock.now() + AHEAD_OF_UTC):
        raise RefusedError(f"The day of approval, {on}, is in the future; write it as year-month-day.")
    if expires and expires < max(on, clock.as_date(clock.now())):
        raise RefusedError(f"An approval that expires on {expires} has lapsed; give its present expiry.")


def _refuse_shortcomings(version: Version) -> None:
    if version.shortcomings:
        more = len(version.shortcomings) - 1
        rest = f" `clickprint study check` lists this and {more} more." if more else ""
        raise RefusedError(f"The study's files are not complete. {version.shortcomings[0]}{rest}")
