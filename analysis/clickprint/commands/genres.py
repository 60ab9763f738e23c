"""``clickprint genres``"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickprint.commands.output import json_option, report_option, show
from clickprint.commands.source import source_options
from clickprint.commands.toolkit import write_table

if TYPE_CHECKING:
    import pandas as pd

lists_option = click.option(
    "--list",
    "lists",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Your own genres: a table of site and genre, or a folder of UT1-style lists. May be repeated.",
)


def under_lists(visits: "pd.DataFrame", lists: tuple[Path, ...]) -> "pd.DataFrame":
    """The visits with genres by these lists. Without lists, they keep whatever genres they have."""
    from clickprint.genres import classify

    return classify(visits, lists) if lists else visits


@click.command()
@source_options
@lists_option
@click.option(
    "--top", type=click.IntRange(0), default=20, show_default=True, help="How many unknown sites to show."
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the visits with their genres to a .csv or .parquet file.",
)
@json_option
@report_option
def genres(
    visits: "pd.DataFrame",
    lists: tuple[Path, ...],
    top: int,
    out: Path | None,
    as_json: bool,
    report: Path | None,
) -> None:
    """Give visits a family, a genre and a page type, and show the coverage and the top unknown sites."""
    from clickprint.genres import classify, coverage, with_genres

    exported = "manifest" in visits.attrs and not lists
    visits = with_genres(visits) if exported else classify(visits, lists or None)
    if out is not None:
        write_table(visits, out)
    show(coverage(visits, top), visits, as_json=as_json, report=report)
