"""Writing a whole export from a stream of pieces, in memory that grows by a few bytes a visit."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import starmap
from typing import IO, Any

import numpy as np
import pyarrow as pa

from clickprint import arrays
from clickprint.errors import InputError
from clickprint.privacy.aggregates import aggregate_tables
from clickprint.privacy.assessment import NO_FIGURES, assess
from clickprint.privacy.columns import PERSONAL_TABLES
from clickprint.privacy.denominators import Flow, everybody, flow_of, flow_table
from clickprint.privacy.documents import codebook, data_package, guarantee
from clickprint.privacy.files import Files, fingerprint, write_bytes, write_json
from clickprint.privacy.folder import MANIFEST
from clickprint.privacy.profiles import PER_PERSON, PROFILES, Profile
from clickprint.privacy.pseudonyms import fresh_name
from clickprint.privacy.release import Piece, Release
from clickprint.privacy.summaries import participants_of, sessions_of
from clickprint.privacy.survey import Survey, check_profile
from clickprint.privacy.writing import TableFiles
from clickprint.reports.page import Report
from clickprint.reports.provenance import Provenance

FORMAT = 1

Progress = Callable[[float, str], None]
Counts = dict[str, int]

_SOFTWARE = ("clickprint", "pandas", "pyarrow", "publicsuffixlist")
_FREE_OF_THE_DATA = {"id", "created", "study", "simulated", "rehearsal", "purpose", "recipient", "groups"}
"""All that a public export's manifest may be told: nothing that one person's presence could change."""


def write_package(
    folder: Files,
    release: Release,
    pieces: Iterable[Piece],
    about: dict[str, Any],
    *,
    survey: Survey | None = None,
    compared: Iterable[Profile] = PROFILES.values(),
    stata: bool = False,
    progress: Progress = lambda *_: None,
) -> dict[str, Any]:
    """Write the tables, the risk report and the documents. Returns the manifest, which includes ``about``."""
    profile = release.profile
    if survey:
        check_profile(profile)
    if profile.kind == "public":
        about = {name: value for name, value in about.items() if name in _FREE_OF_THE_DATA}
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "id": fresh_name("x"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    with TableFiles(folder, stata=stata) as files:
        counts = _WRITERS[profile.kind](files, release, _at_least_one(pieces))
        manifest |= about | release.description()
        if flow := _flow(release):
            manifest["flow"] = flow
            if profile.kind in PER_PERSON:
                files.write("flow", flow_table(flow))
        if survey:
            included = {person: release.pseudonyms[person] for person in release.members}
            table, manifest["survey"] = survey.table(included, profile.k if profile.k > 1 else Profile().k)
            files.write("survey", table)
        progress(0.2, "Writing CSV")
    arrays.release()
    tables = {name: fingerprint(folder, name) for name in folder.names()}
    # The reports name the exported tables. A hash of the browsing itself would let a guess at it be checked.
    hashes = {name: str(own["sha256"]) for name, own in tables.items() if name.endswith(".parquet")}
    provenance = Provenance({} if profile.kind == "public" else hashes, manifest["settings"])
    progress(0.5, "Measuring the risk")
    headline = _write_risk(folder, release, manifest, compared, provenance)
    progress(0.95, "Describing the files")
    software = (*_SOFTWARE, *["opendp"] * (profile.kind == "public"))
    manifest |= {
        "counts": counts,
        "risk": headline,
        "software": {name: version(name) for name in software},
        "notices": [],
    }
    write_json(folder, "datapackage.json", data_package(manifest, files.schemas))
    _write_report(folder, "codebook.html", codebook(manifest, files.schemas).made_from(provenance))
    manifest["files"] = {name: tables.get(name) or fingerprint(folder, name) for name in folder.names()}
    write_json(folder, MANIFEST, manifest)
    progress(1, "Done")
    return manifest


def _flow(release: Release) -> Flow:
    """A public export has none, since it would depend on the data."""
    profile = release.profile
    if profile.kind == "public":
        return []
    return flow_of(release.roster, release.included, profile.k if profile.kind == "aggregate" else 1)


def _write_risk(
    folder: Files,
    release: Release,
    manifest: dict[str, Any],
    compared: Iterable[Profile],
    provenance: Provenance,
) -> dict[str, float | None]:
    """Returns the report's headline."""
    profile = release.profile
    if profile.kind == "public":
        promised = {name: manifest["settings"][name] for name in ("epsilon", "delta")}
        write_json(folder, "risk.json", {"profile": profile.name, "matched": None, **promised})
        _write_report(folder, "risk.html", guarantee(manifest).made_from(provenance))
        return dict(NO_FIGURES)
    risk = assess(
        release.trace,
        profile,
        compared,
        shifted=bool(release.source.get("dates_shifted")),
        observed=release.observed,
        simulated=bool(manifest.get("simulated")),
    )
    write_json(folder, "risk.json", risk.to_dict())
    _write_report(folder, "risk.html", risk.report().made_from(provenance))
    return risk.headline()


def _write_report(folder: Files, page: str, report: Report) -> None:
    for name, content in report.files(page).items():
        write_bytes(folder, name, content)


def _at_least_one(pieces: Iterable[Piece]) -> Iterator[Piece]:
    piece = None
    for piece in pieces:
        yield piece
    if piece is None:
        raise InputError("There are no visits yet, so there is nothing to export.")


def _write_rows(files: TableFiles, release: Release, pieces: Iterable[Piece]) -> Counts:
    with files.folder.scratch() as spool:
        sizes, people = [], []
        for visits, events in starmap(release.add, pieces):
            if events is not None:
                files.write("events", events)
            files.write("sessions", sessions_of(visits))
            people.append(participants_of(visits))
            sizes.append(_put(spool, visits))
        spool.seek(0)
        row = 0
        for size in sizes:
            visits = pa.ipc.open_stream(spool.read(size)).read_all()
            files.write("visits", release.name_sites(visits, row))
            row += len(visits)
    pseudonyms = {person: release.pseudonyms[person] for person in release.members}
    files.write("participants", everybody(pa.concat_tables(people), release.roster, pseudonyms))
    if (days := release.days.table(pseudonyms)) is not None:
        files.write("days", days)
    return release.trace.totals | {"participants": len(pseudonyms)}


def _put(spool: IO[bytes], table: pa.Table) -> int:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table)
    return spool.write(sink.getvalue())


def _write_totals(files: TableFiles, release: Release, pieces: Iterable[Piece]) -> Counts:
    added = (release.add(visits)[0] for visits, _ in pieces)
    dwells = [visits["dwell"].fill_null(0).to_numpy() for visits in added if "dwell" in visits.column_names]
    dwell = np.concatenate(dwells) if dwells else None
    for name, table in aggregate_tables(release.trace, release.labels, dwell, release.profile.k).items():
        files.write(name, table)
    return release.trace.totals


def _write_summaries(files: TableFiles, release: Release, pieces: Iterable[Piece]) -> Counts:
    """Only the tables that a notice can shorten are counted, so a public export has no counts."""
    tables = release.summaries(pieces)
    for name, table in tables.items():
        plain = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
        files.write(name, plain)
    return {name: len(table) for name, table in tables.items() if name in PERSONAL_TABLES}


_WRITERS = {
    "visits": _write_rows,
    "measures": _write_summaries,
    "aggregate": _write_totals,
    "public": _write_summaries,
}
