"""The surveys and the list of sites that are uploaded to an export. They are read in memory only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from clickprint.privacy.profiles import Profile
from clickprint.privacy.site_lists import SiteList
from clickprint.privacy.survey import SurveyFile, check_profile
from clickprint.reading.archives import File, unpacked_size
from clickprint.reading.raw import Note
from clickprint_server.core.errors import RefusedError
from clickprint_server.storage import job_uploads
from clickprint_server.storage.tables.jobs import Job

MOST_BYTES = 20_000_000
"""For all files of one export."""
MOST_UNPACKED_BYTES = 100_000_000
MOST_SURVEYS = 20
ENCODINGS = {
    "utf-8": "UTF-8, or as the file states",
    "cp1252": "Western, Windows",
    "mac_roman": "Western, older Mac",
    "cp1250": "Central European, Windows",
    "cp1251": "Cyrillic, Windows",
    "cp1253": "Greek, Windows",
    "cp1254": "Turkish, Windows",
    "cp1255": "Hebrew, Windows",
    "cp1256": "Arabic, Windows",
    "cp1257": "Baltic, Windows",
    "cp932": "Japanese, Windows",
    "cp949": "Korean, Windows",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
}
_SMALLER = "Remove the columns that the export does not need, and choose the files again."
TOO_LARGE = f"The files of one export can have {MOST_BYTES // 10**6} MB in all. {_SMALLER}"


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)
    ids: str = ""
    """A survey's column of ids."""
    encoding: str = "utf-8"

    @property
    def file(self) -> File:
        return File.of_bytes(self.name, self.content)


@dataclass(frozen=True)
class Uploads:
    surveys: Sequence[Upload] = ()
    columns: Sequence[str] = ()
    """The surveys' columns to carry over."""
    classes: Upload | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        if not (described := job.options.get("uploads")):
            return cls()
        count = len(described["surveys"])
        contents = job_uploads.load(job.id, count + bool(described["classes"]))
        if contents is None:
            raise RefusedError("Its uploaded files are damaged, or not on this collector. Upload them again.")
        return cls(
            [
                Upload(content=own, **about)
                for about, own in zip(described["surveys"], contents, strict=False)
            ],
            described["columns"],
            described["classes"] and Upload(described["classes"], contents[count]),
        )

    @property
    def files(self) -> list[Upload]:
        return [*self.surveys, *filter(None, [self.classes])]

    def described(self) -> dict[str, Any]:
        """What a job's row keeps, which is nothing of the files' content."""
        return {
            "surveys": [{"name": one.name, "ids": one.ids, "encoding": one.encoding} for one in self.surveys],
            "columns": list(self.columns),
            "classes": self.classes and self.classes.name,
        }

    def profile_changes(self, note: Note) -> dict[str, SiteList]:
        return {"classes": SiteList.read(self.classes.file, note)} if self.classes else {}

    def survey(self, note: Note) -> SurveyFile | None:
        if not self.surveys:
            return None
        files, ids, encodings = zip(*((one.file, one.ids, one.encoding) for one in self.surveys), strict=True)
        return SurveyFile(files, ids, self.columns, encodings, note)

    def check_request(self) -> None:
        """Refuse what is too large or incomplete, before any table is read."""
        if sum(len(one.content) for one in self.files) > MOST_BYTES:
            raise RefusedError(TOO_LARGE)
        if len(self.surveys) > MOST_SURVEYS:
            raise RefusedError(f"An export can join {MOST_SURVEYS} surveys at most.")
        if self.columns and not self.surveys:
            raise RefusedError("Choose the survey's file, or leave the columns to carry over empty.")
        for place, one in enumerate(self.surveys):
            if not (one.ids and self.columns):
                raise RefusedError(
                    f"To join {one.name}, name its column of ids and the columns to carry over."
                )
            if any(one.content == other.content for other in self.surveys[:place]):
                raise RefusedError(f"The survey {one.name} is given twice. Give each file once.")
        left = MOST_UNPACKED_BYTES
        for one in self.files:
            if (left := left - unpacked_size(one.file, left)) < 0:
                raise RefusedError(
                    f"With {one.name}, the files unpack to over {MOST_UNPACKED_BYTES // 10**6} MB. {_SMALLER}"
                )

    def checked_surveys(self, profile: Profile, note: Note) -> Self:
        """Read the surveys, to refuse a faulty one at once. A line of several columns is taken apart."""
        if (survey := self.survey(note)) is None:
            return self
        check_profile(profile)
        tables = survey.read()
        columns = [
            name.strip()
            for line in self.columns
            for name in ([line] if any(table.column(line) for table in tables) else re.split("[,;\t]", line))
            if name.strip()
        ]
        replace(survey, columns=columns).check(tables)
        return replace(self, columns=columns)
