"""What `clickprint doctor` checks. A collector refuses to start with any error other than local damage."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import sqlalchemy as sa

from clickprint.system import IS_POSIX
from clickprint_consent.errors import ConsentError
from clickprint_consent.states import DAY_MS
from clickprint_consent.study_file import StudyFile, study_folders
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.operations import damage
from clickprint_server.services.recovery.startup import owner_of
from clickprint_server.services.retention_dates import backups, schedule
from clickprint_server.services.studies.versions import all_studies, read_folder
from clickprint_server.services.withdrawal import erasure
from clickprint_server.storage import backup_register, filesystems, formats, journal, mirroring, stores
from clickprint_server.storage.database import db, failures_explained
from clickprint_server.storage.key_backup import LAST_MIRRORED, out_of_reach
from clickprint_server.storage.keys import RESTORE_KEYS, SECRETS, current_keys
from clickprint_server.storage.ownership import current_ownership
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.studies import Study, Version

_LITTLE_SPACE = 2**30
_OLD_BACKUP = 2 * DAY_MS
_SHORT_TOKEN = 20

Level = Literal["ok", "warning", "error"]
Verdicts = Iterator[tuple[Level, str]]


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    message: str

    @property
    def stops_collector(self) -> bool:
        return self.level == "error" and self.check != "damage"


def examine(
    host: str, *, deep: bool = False, read: Callable[[Path], StudyFile] = read_folder
) -> list[Finding]:
    """Run every check, for a collector that listens on ``host``. Nothing is changed."""
    checks: dict[str, Callable[[], Verdicts]] = {
        "secrets": _secrets,
        "permissions": lambda: _permissions(host),
        "database": _database,
        "keys": _keys,
        "damage": lambda: _damage(deep),
        "erasures": _erasures,
        "studies": lambda: _studies(read),
        "clock": _clock,
        "retention": _retention,
        "https": lambda: _https(host),
        "disk": _disk,
        "backup": _backup,
        "key backup": _key_backup,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            findings += [Finding(name, *verdict) for verdict in check()]
        except (RefusedError, ConsentError) as refusal:
            findings.append(Finding(name, "error", str(refusal)))
        except OSError as error:
            findings.append(Finding(name, "warning", f"{error.filename} cannot be read ({error.strerror})."))
        except sa.exc.DBAPIError:
            db.session.rollback()
            findings.append(Finding(name, "error", "Not checked, because the database cannot be read."))
    return findings


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _is_exposed(host: str) -> bool:
    url = current_deployment().public_url
    return not (_is_loopback(host) and (url is None or _is_loopback(urlsplit(url).hostname)))


def _secrets() -> Verdicts:
    if len({current_keys().secret(name) for name in SECRETS}) < len(SECRETS):
        yield "error", f"Two secrets in {current_keys().folder} are the same; {RESTORE_KEYS}."
    elif 0 < len(current_deployment().settings["metrics_token"] or "") < _SHORT_TOKEN:
        yield "error", f"metrics_token could be guessed; give it at least {_SHORT_TOKEN} random characters."
    else:
        yield "ok", "The secrets are in place."


def _permissions(host: str) -> Verdicts:
    if not IS_POSIX:
        yield "warning", "Not checked on Windows. See that only you can open the folder and the keys' backup."
        return
    deployment, keys = current_deployment(), current_keys()
    folders = [path for path in (deployment.root, keys.folder, keys.backup) if path and path.exists()]
    others = stat.S_IRWXG | stat.S_IRWXO
    for folder in (open_to_others := [folder for folder in folders if folder.stat().st_mode & others]):
        level: Level = "error" if _is_exposed(host) else "warning"
        yield level, f"Other users of this machine can open {folder}; run `chmod 700 {folder}`."
    if not open_to_others:
        yield "ok", "Only their owner can open the folder and the keys."


def _database() -> Verdicts:
    with failures_explained():
        connection, name = db.session.connection(), current_deployment().database_name
        format = formats.current(connection)
    if format is None:
        yield "error", f"{name} is empty; run `clickprint restore` if it was lost, or check database_url."
    elif owner_of(connection) != current_keys().fingerprint:
        yield "error", f"{name} belongs to other keys; check database_url and keys_dir."
    elif format > formats.latest():
        yield "error", f"{name} has format {format}, from a newer Clickprint; upgrade to that."
    elif format < formats.latest():
        yield "warning", f"{name} has format {format}; the next command migrates it to {formats.latest()}."
    else:
        yield "ok", f"{name} has the current format, {format}."
    if connection.dialect.name == "postgresql" and connection.exec_driver_sql("SHOW fsync").scalar() != "on":
        yield "warning", "PostgreSQL runs with fsync off, so a power cut can lose events; turn it on."


def _keys() -> Verdicts:
    stores.require_own()
    journal.pending()
    yield "ok", "The keys and the journal are this deployment's, and agree with the database."


def _damage(deep: bool) -> Verdicts:
    if deep and formats.current(db.session.connection()) != formats.latest():
        yield "warning", "The data is not read until the database has the current format."
        deep = False
    try:
        found = list(damage.find(deep=deep))
    except RefusedError:
        yield "warning", "Not checked, until the errors above are put right."
        return
    for message in found:
        yield "error", message
    if not found and deep:
        yield "ok", "Every key, journal record, stored value and archive can be read."
    elif not found:
        yield "ok", "Every key and journal record can be read. --deep reads the data and the archives too."


def _erasures() -> Verdicts:
    if formats.current(db.session.connection()) != formats.latest():
        return
    for participant in (unfinished := erasure.open_erasures()):
        cause = (
            erasure.waits_for(participant)
            or f"The collector finishes it, as does `clickprint erase {participant.id}`."
        )
        yield "warning", f"The erasure of {participant.id} is open. {cause}"
    if not unfinished:
        yield "ok", "Every erasure is closed."


def _studies(read: Callable[[Path], StudyFile]) -> Verdicts:
    names, faults = [], []
    for folder in study_folders(current_deployment().studies_dir):
        try:
            names.append(read(folder).slug)
        except (RefusedError, ConsentError) as refusal:
            faults.append(str(refusal))
    # One study's files stop no other, and it carries on as they were last read.
    yield from (("warning" if names else "error", fault) for fault in faults)
    if not faults:
        yield "ok", f"The files of each study can be read: {', '.join(names) or 'there are none'}."


def _clock() -> Verdicts:
    decisions = (Participant.enrolled_at, Participant.withdrawn_at, Version.activated_at, Study.closed_at)
    moments = [db.session.scalar(sa.select(sa.func.max(column))) or 0 for column in decisions]
    moments += [start or 0 for breaks in db.session.scalars(sa.select(Study.breaks)) for start, _ in breaks]
    now = f"{clock.as_datetime(clock.now()):%Y-%m-%d %H:%M} UTC"
    if max(moments) > clock.now() + clock.SLACK:
        yield "warning", (
            f"The clock says {now}, but an enrolment, a withdrawal or a study's change is dated "
            f"{clock.as_date(max(moments))}. Put the clock right; if it is, it was ahead, and "
            "`clickprint audit bundle` shows what was done meanwhile."
        )  # fmt: skip
    else:
        yield "ok", f"The clock says {now}, and no consent is dated later."


def _retention() -> Verdicts:
    if formats.current(db.session.connection()) != formats.latest():
        yield (
            "ok",
            "Not checked until the database has the current format, and nothing is destroyed until then.",
        )
        return
    of_studies = [notice for study in all_studies() for notice in schedule.notices(study)]
    try:
        of_backups = backups.notices()[:1]
    except RefusedError:
        of_backups = []
    for notice in of_studies:
        yield "warning", notice.with_remedy
    for outdated in of_backups:
        yield "warning" if outdated.is_overdue else "ok", outdated.with_remedy
    if not of_studies:
        yield "ok", "No study's data is within 30 days of its retention date."


def _https(host: str) -> Verdicts:
    deployment = current_deployment()
    url, proxies = deployment.public_url, deployment.proxies
    if not _is_exposed(host):
        yield "ok", "The collector is for this machine only. To recruit, set public_url."
    elif not (url or "").startswith("https:"):
        yield "error", (
            "Other machines could reach the collector without HTTPS; put a proxy such as Caddy in front, "
            "and set public_url to its https:// address."
        )  # fmt: skip
    elif db.session.scalar(sa.select(Study.id).filter_by(simulated=True).limit(1)):
        yield "error", "This is a demo, whose sign-in links anybody can use; start from `clickprint init`."
    elif not proxies:
        yield (
            "warning",
            "With proxies = 0, everybody shares the proxy's address and its rate limits; set it to 1.",
        )
    else:
        yield "ok", f"Participants reach {url} through {proxies} {'proxy' if proxies == 1 else 'proxies'}."


def _disk() -> Verdicts:
    filesystems.require_local(current_deployment().database_url)
    folders = [path for path in (current_deployment().root, current_keys().folder) if path.exists()]
    free, folder = min((shutil.disk_usage(folder).free, folder) for folder in folders)
    if free < _LITTLE_SPACE:
        yield "warning", f"Only {free / 1e6:,.0f} MB are free at {folder}; uploads wait once it is full."
    else:
        yield "ok", f"{free / 1e9:,.0f} GB are free."


def _backup() -> Verdicts:
    newest, daily = backup_register.newest(), current_deployment().backup_dir
    if daily and (obstacle := _obstacle_to_backups(daily)):
        yield "warning", f"The daily backup cannot be taken: {obstacle}."
    if newest is None and daily:
        yield "warning", "There is no backup yet; the collector takes the first as it starts."
    elif newest is None:
        yield "warning", "There is no backup; set backup_dir for a daily one, or run `clickprint backup`."
    elif newest.at > clock.now() + clock.SLACK:
        yield "warning", (
            f"The last backup is dated {clock.as_date(newest.at)}, in the future; check this machine's "
            "clock, and run `clickprint backup`."
        )  # fmt: skip
    elif (age := clock.now() - newest.at) > _OLD_BACKUP:
        yield (
            "warning",
            f"The last backup is {age // DAY_MS} days old, and devices keep only 7; run `clickprint backup`.",
        )
    else:
        yield "ok", f"The last backup is of {clock.as_datetime(newest.at):%Y-%m-%d %H:%M} UTC: {newest.path}"


def _obstacle_to_backups(daily: Path) -> str | None:
    deployment = current_deployment()
    if any(daily.is_relative_to(keys) for keys in (deployment.keys_dir, deployment.key_backup_dir)):
        return f"{daily} is among the keys; give backup_dir and key_backup_dir a folder each"
    for folder in (daily, deployment.key_backup_dir):
        if not os.access(folder if os.access(folder, os.F_OK) else folder.parent, os.W_OK):
            return f"{folder} cannot be written; make it, with the collector's user as its owner"
    return None


def _key_backup() -> Verdicts:
    keys = current_keys()
    mirror = keys.backup or Path()
    for message in stores.foreign_backups():
        yield "warning", message
    for former in set(mirroring.known_copies(keys.folder)) - {mirror}:
        if not current_ownership().rival_at(former):
            yield "warning", f"{former} is an earlier copy of the keys; remove it once they have a backup."
    if mirror in stores.key_copies() and current_ownership().rival_at(mirror):
        return
    if not mirror.is_dir() and mirror in mirroring.remembered_copies(keys.folder):
        yield "warning", out_of_reach(mirror)
    elif not (mirror / LAST_MIRRORED).exists():
        yield "warning", f"The keys have no backup in {keys.backup_root}; `clickprint backup` makes it."
    elif mirroring.lacking(keys.folder, mirror) or mirroring.names_in(mirror) & mirroring.destroyed_in(
        keys.folder
    ):
        yield "warning", f"The keys' backup in {mirror} is out of date; run `clickprint backup`."
    elif mirror.stat().st_dev == keys.folder.stat().st_dev:
        yield "warning", "The keys' backup is on the keys' own disk; set key_backup_dir to another."
    else:
        yield "ok", f"The keys' backup in {mirror} is up to date."
