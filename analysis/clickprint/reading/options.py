"""The choices that settle how a file is read."""

import codecs
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from clickprint.errors import InputError
from clickprint.system import quoted


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `clickprint.read`."""

    participant: str | int | None = None
    time: str | int | None = None
    date: str | int | None = None
    url: str | int | None = None
    device: str | int | None = None
    dwell: str | int | None = None
    host: str | None = None
    person: str | None = None
    timezone: str | None = None
    dayfirst: bool | None = None
    time_format: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    web_only: bool = False
    visits: bool = True
    """False for a table of something else, whose header has no usual names to look for."""
    encoding_option: str | None = "--encoding"
    """The command's option that sets the encoding of this file, if there is one."""

    def __post_init__(self) -> None:
        try:
            "text".encode(self.encoding)
        except LookupError:
            raise InputError(f"'{self.encoding}' is no encoding. Try utf-8, cp1252 or utf-16.") from None
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise InputError(
                    f"'{self.timezone}' is no time zone. Give a name such as Europe/Berlin."
                ) from None

    def encoding_remedy(self) -> str:
        """What to do about bytes that are not of the encoding. It never advises what was just tried."""
        other = "cp1252" if codecs.lookup(self.encoding).name == "utf-8" else None
        if not self.encoding_option or other is None:
            return "Save it as UTF-8" + (
                f", and leave {self.encoding_option} out." if self.encoding_option else "."
            )
        return f'Give its encoding, as in {self.encoding_option} {other} (encoding="{other}" in Python).'


def option(name: str, value: str) -> str:
    """How to give an option, on the command line and in Python."""
    return f'--{name.replace("_", "-")} {quoted(value)} ({name}="{value}" in Python)'
