"""What the reports say to a reader, beside their figures."""

import pytest

import clickprint as cp
from clickprint.reports.page import Report
from tests.analysis.aggregation.browsing import simulated


def test_a_banner_comes_before_the_title_and_stays_text():
    report = Report("Title")
    report.banner = "<b>Simulated</b>"
    body = report.html().partition("<main>")[2]
    assert body.index("&lt;b&gt;Simulated") < body.index("<h1>")


@pytest.mark.parametrize(
    ("prefix", "manifest", "said"), [("", None, True), ("p", {"simulated": True}, True), ("p", None, False)]
)
def test_a_search_says_above_its_figures_whether_the_people_are_simulated(prefix, manifest, said):
    visits = simulated().assign(participant=prefix + simulated()["participant"])
    visits.attrs = {"manifest": manifest} if manifest else {}
    opening, _, rest = cp.search(visits, max_level=2, jobs=1).report().html().partition("<dl")
    assert ("are simulated" in opening) == said
    assert "<h3>Each person&#39;s own result</h3>" in rest


def test_a_risk_report_counts_people_and_gives_no_interval_without_width():
    result = cp.risk(simulated())
    assert result.to_dict()["matched"]["share"] == 1
    assert "interval" not in str(result)
    assert (
        str(result).partition("the same test matches ")[2].startswith(("nobody.", "1 person.", "2 people."))
    )
