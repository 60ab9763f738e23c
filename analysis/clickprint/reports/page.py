"""A report: headings, text, tables and figures in one HTML file that loads nothing from elsewhere."""

import base64
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from clickprint.reports.provenance import Provenance

COLOURS = ("#0f6b6b", "#c2571a", "#3b5bb5", "#8a4a9c", "#6b7f1f", "#b03a5b", "#2b8fb8", "#946b12", "#333c44")
MUTED = "#6a7680"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6eaed",
    "font.size": 10,
    "legend.frameon": False,
    "svg.hashsalt": "clickprint",
    # Labels come from users' data, where a dollar sign is only a dollar sign.
    "text.parse_math": False,
}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("clickprint.reports", "."), autoescape=True)


class Report:
    """Collects blocks in order. All text is escaped, so users' data can go in as it is."""

    def __init__(self, title: str, lead: str = "") -> None:
        self.title = title
        self.lead = lead
        self.banner = ""
        """What a reader must know before the title, such as that the data is simulated."""
        self.terms: dict[str, str] = {}
        """Words and their meanings, listed at the end."""
        self.provenance: Provenance | None = None
        self._blocks: list[dict[str, Any]] = []

    def _add(self, kind: str, **content: Any) -> Self:
        self._blocks.append({"kind": kind, **content})
        return self

    def heading(self, text: str) -> Self:
        return self._add("heading", text=text)

    def subheading(self, text: str) -> Self:
        return self._add("subheading", text=text)

    def text(self, text: str) -> Self:
        return self._add("text", text=text)

    def warning(self, text: str) -> Self:
        return self._add("warning", text=text)

    def code(self, text: str) -> Self:
        return self._add("code", text=text)

    def facts(self, facts: Mapping[str, object]) -> Self:
        """Add a row of headline figures, from label to value."""
        return self._add("facts", facts=facts)

    def table(self, table: pd.DataFrame, formats: Mapping[str, str] | None = None) -> Self:
        """Add a table without its index. ``formats`` maps a column to a format spec such as ``.1%``."""
        specs = [(formats or {}).get(str(name), "") for name in table.columns]
        rows = [
            ["–" if pd.isna(cell) else format(cell, spec) for cell, spec in zip(row, specs, strict=True)]
            for row in table.itertuples(index=False)
        ]
        numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
        return self._add("table", columns=list(table.columns), rows=rows, numeric=numeric)

    @contextmanager
    def figure(self, caption: str, *, size: tuple[float, float] = (8, 4)) -> Iterator[Figure]:
        """Yield an empty figure in the house style, and add it once it is drawn."""
        image = io.BytesIO()
        with mpl.rc_context(_STYLE):
            figure = Figure(figsize=size, layout="constrained")
            yield figure
            figure.savefig(image, format="svg", metadata={"Date": None})
        self._add("figure", caption=caption, svg=base64.b64encode(image.getvalue()).decode())

    def include(self, other: "Report") -> Self:
        """Add another report as a section of this one."""
        self.heading(other.title).text(other.lead)._blocks.extend(other._blocks)
        self.terms |= other.terms
        return self

    def made_from(self, provenance: Provenance | None) -> Self:
        self.provenance = provenance
        return self

    def html(self) -> str:
        blocks = [block for block in self._blocks if block.get("text") != self.banner]
        return _TEMPLATES.get_template("page.html").render(report=self, blocks=blocks)

    def files(self, name: str) -> dict[str, bytes]:
        """The page as `NAME.html`, and each figure as `NAME.figure-1.svg` and so on."""
        images = enumerate((block["svg"] for block in self._blocks if "svg" in block), 1)
        figures = {f"{Path(name).stem}.figure-{number}.svg": base64.b64decode(svg) for number, svg in images}
        return {name: self.html().encode(), **figures}

    def write(self, path: Path | str) -> None:
        """Write the page and its figures, in place of an earlier report's."""
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        earlier = re.compile(rf"{re.escape(path.stem)}\.figure-\d+\.svg")
        for stale in [file for file in path.parent.iterdir() if earlier.fullmatch(file.name)]:
            stale.unlink()
        for name, content in self.files(path.name).items():
            (path.parent / name).write_bytes(content)
