"""``clickprint describe``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickprint.commands.output import json_option, report_option, show
from clickprint.commands.source import source_options

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@source_options
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="How many sites to list.")
@json_option
@report_option
def describe(visits: "pd.DataFrame", top: int, as_json: bool, report: Path | None) -> None:
    """Report coverage, gaps, sessions, top sites and data quality."""
    import clickprint as cp

    show(cp.describe(visits, top=top), visits, as_json=as_json, report=report)
