"""What each kind of job does. It leaves its files in the job's folder, encrypted."""

import os
import secrets
import shutil
import zipfile
from collections.abc import Callable
from typing import Any, BinaryIO

import pandas as pd

import clickprint as cp
from clickprint import caveats
from clickprint_consent.entries import EntryKind
from clickprint_server.core import clock
from clickprint_server.services.browsing.study import study_visits
from clickprint_server.services.consent import log
from clickprint_server.services.exports.exporting import export_study
from clickprint_server.services.exports.register import participants_in
from clickprint_server.services.jobs import queue, settings
from clickprint_server.services.jobs.uploads import Uploads
from clickprint_server.services.recognisability import Outcome, measure
from clickprint_server.storage.sealed_files import SealedFiles
from clickprint_server.storage.tables.jobs import EXPORT, Job

Progress = Callable[[float, str], None]

# Looked up late, so that a job loads only its own analysis.
_ANALYSES: dict[str, Callable[[], Callable[..., Any]]] = {
    "search": lambda: cp.search,
    "attribute": lambda: cp.compare,
    "risk": lambda: cp.risk,
    "describe": lambda: cp.describe,
}
_OF_RECOGNITION = ("search", "attribute")


def carry_out(job: Job, progress: Progress) -> dict[str, Outcome] | None:
    """Do the work. An analysis of who is recognised also gives each person's own outcome."""
    if job.kind == EXPORT:
        with SealedFiles(job.folder) as files:
            _export(job, files, progress)
        return None
    progress(0.05, "Reading the store")
    log.append(job.study_id, EntryKind.DATA_ACCESS, job.actor, what=f"the analysis “{job.kind}”")
    visits, options = study_visits(job.study, job.left_out), settings.arguments(job)
    queue.record_people(job, visits["participant"].unique())
    gap, further = options.pop("gap", None), options.pop("also", ())
    progress(0.3, f"Analysing {len(visits):,} visits")
    result = _ANALYSES[job.kind]()(_without_ids(cp.sessionize(visits, gap)), **options)
    if further:
        progress(0.5, "Adding the further analyses")
        result = result.including(*further)
    progress(0.7, "Drawing the report")
    report = result.report()
    if job.study.simulated:
        report.banner = caveats.NOTICE
    if chosen := settings.in_words(job):
        report.heading("Settings other than the defaults")
        report.table(pd.DataFrame(chosen.items(), columns=["Setting", "Value"]))
    if missing := visits.attrs.get("missing", ""):
        report.warning(missing)
    job.report.write_bytes(report.html().encode())
    job.summary.write_bytes(f"{result}\n\n{missing}".rstrip().encode())
    if job.kind not in _OF_RECOGNITION:
        return None
    progress(0.85, "Working out each person's own result")
    # Whatever the analyst chose, a participant's sessions are those that their dashboard shows.
    return measure(cp.sessionize(visits))


def _without_ids(visits: pd.DataFrame) -> pd.DataFrame:
    """Analysts see no ids. The pseudonyms are drawn for this analysis, and kept nowhere."""
    people = list(visits["participant"].unique())
    secrets.SystemRandom().shuffle(people)
    names = {person: f"person-{number:0{len(str(len(people)))}}" for number, person in enumerate(people, 1)}
    devices = pd.Series(pd.factorize(visits["device"])[0], index=visits.index).astype("str")
    renamed = visits.assign(participant=visits["participant"].map(names).astype("str"), device=devices)
    return renamed.sort_values("participant", kind="stable", ignore_index=True)


def _export(job: Job, out: SealedFiles, progress: Progress) -> None:
    notes: list[str] = []
    uploads, options = Uploads.of(job), settings.arguments(job)
    options["changes"] = options.get("changes", {}) | uploads.profile_changes(notes.append)
    options.pop("uploads", None)
    exported = export_study(
        job.study,
        out,
        job.actor,
        **options,
        survey=uploads.survey(notes.append),
        without=job.left_out,
        progress=lambda share, step: progress(0.9 * share, step),
    )
    # Public tables are nobody's data, and making them again after an erasure would cost the budget again.
    public = exported.manifest["settings"]["kind"] == "public"
    queue.record_people(job, () if public else participants_in(exported.id))
    progress(0.9, "Packing the files")
    with (
        job.archive.writer() as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for name in out.names():
            with (
                out.open(name) as source,
                archive.open(_entry(f"{exported.id}/{name}", source), "w") as target,
            ):
                shutil.copyfileobj(source, target)
    if "risk.html" in out.names():
        with out.open("risk.html") as report:
            job.report.write_bytes(report.read())
    job.summary.write_bytes("\n".join([str(exported), *dict.fromkeys(notes)]).encode())


def _entry(name: str, content: BinaryIO) -> zipfile.ZipInfo:
    """Its size decides whether it needs Zip64, which some programs cannot open."""
    entry = zipfile.ZipInfo(name, clock.as_datetime(clock.now()).timetuple()[:6])
    entry.file_size, entry.compress_type = content.seek(0, os.SEEK_END), zipfile.ZIP_DEFLATED
    entry._compresslevel = 1  # type: ignore[attr-defined]  # public only from Python 3.13
    content.seek(0)
    return entry
