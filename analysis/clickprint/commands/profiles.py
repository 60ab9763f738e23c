"""The options that ``deidentify``, ``risk`` and ``export`` share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from clickprint.commands.source import warnings_as_lines
from clickprint.commands.surveys import SURVEY_FILE_OPTIONS
from clickprint.errors import InputError

Command = Callable[..., None]

_OF_SUMMARIES = [
    click.option(
        "--genre",
        metavar="NAME",
        multiple=True,
        help="For measures: a genre that is a class, or all for no further one. Repeatable.  "
        "[default: news, social, search]",
    ),
    click.option(
        "--classes",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="For measures: a table of sites, with the columns domain, and class or score.",
    ),
    click.option("--epsilon", type=float, help="For public: the privacy loss to allow.  [default: 3]"),
]
_CHANGES = [
    click.option(
        "--k", type=click.IntRange(1), help="The fewest people for a domain to be kept.  [default: 5]"
    ),
    click.option("--automatic", is_flag=True, help="Include the pages that loaded by themselves."),
    click.option(
        "--for-team", is_flag=True, help="For measures: exact figures and any class. Not for sharing."
    ),
    click.option("--true-dates", is_flag=True, help="Do not shift dates."),
    click.option(
        "--keep-urls", metavar="SITE", multiple=True, help="Keep this site's addresses. Repeatable."
    ),
    click.option(
        "--sensitive", metavar="SITE", multiple=True, help="Treat this site as sensitive. Repeatable."
    ),
]
_SURVEY = [
    *SURVEY_FILE_OPTIONS,
    click.option(
        "--survey-column", metavar="COLUMN", multiple=True, help="A column to carry over. Repeatable."
    ),
]


def _with(options: list[Any], command: Command) -> Command:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def summary_options(command: Command) -> Command:
    """Give a command the options of the profiles measures and public, and call it with ``settings``."""

    @functools.wraps(command)
    def with_settings(
        genre: tuple[str, ...], classes: Path | None, epsilon: float | None, **rest: Any
    ) -> None:
        given = {"genres": genre or None, "classes": classes, "epsilon": epsilon}
        with warnings_as_lines():
            command(settings={name: value for name, value in given.items() if value is not None}, **rest)

    return _with(_OF_SUMMARIES, with_settings)


def _waves(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    from clickprint.waves import parse_waves

    return parse_waves(given)


stata_option = click.option("--stata", is_flag=True, help="Write each table as a labelled .dta file too.")
wave_option = click.option(
    "--wave",
    "waves",
    metavar="NAME=DAY",
    multiple=True,
    callback=_waves,
    help="A wave and its first date, or day since enrolment. Repeatable.",
)


def setting_options(command: Command) -> Command:
    """Give a command the options that change a profile, and call it with ``settings``."""

    @functools.wraps(command)
    def with_settings(settings: dict[str, Any], true_dates: bool, for_team: bool, **rest: Any) -> None:
        names = {"k": "k", "automatic": "automatic", "keep_urls": "keep_urls", "sensitive": "sensitive_sites"}
        settings |= {setting: value for option, setting in names.items() if (value := rest.pop(option))}
        settings |= {
            name: False for name, off in (("shift_dates", true_dates), ("outsider", for_team)) if off
        }
        command(settings=settings, **rest)

    return summary_options(_with(_CHANGES, with_settings))


def survey_options(command: Command) -> Command:
    """Give a command the options that join a survey, and call it with ``survey``: a `SurveyFile`, or None."""

    @functools.wraps(command)
    def with_survey(
        survey: tuple[Path, ...],
        survey_id: tuple[str, ...],
        survey_column: tuple[str, ...],
        survey_encoding: tuple[str, ...],
        **rest: Any,
    ) -> None:
        from clickprint.privacy.survey import SurveyFile

        if survey and survey_id and survey_column:
            command(survey=SurveyFile(survey, survey_id, survey_column, survey_encoding), **rest)
        elif survey or survey_id or survey_column:
            raise InputError(
                "Joining a survey takes --survey FILE, --survey-id COLUMN and --survey-column COLUMN."
            )
        else:
            command(survey=None, **rest)

    return _with(_SURVEY, with_survey)
