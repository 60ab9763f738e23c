"""How an analysis command shows its result: as text or JSON on standard output, and as a report."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import click

if TYPE_CHECKING:
    import pandas as pd

    from clickprint.reports.page import Report

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Draw the result in this HTML file.",
)


class Result(Protocol):
    """What every analysis returns. ``str(result)`` is its summary for a terminal."""

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, with None for a missing number."""

    def report(self) -> "Report":
        """The result with its figures."""


def show(result: Result, visits: "pd.DataFrame", *, as_json: bool, report: Path | None) -> None:
    """Print a result from these visits, then write its report where one is asked for."""
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result))
    if report is not None:
        from clickprint import simulation

        drawn = result.report()
        if simulation.is_simulated(visits):
            drawn.banner = simulation.NOTICE
        drawn.write(report)
        click.echo(f"Report: {report}", err=True)
