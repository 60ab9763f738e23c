"""What the extension costs a participant: work per event, page load and memory. Linux only.

    python -m benchmarks.extension [--browser firefox] [--events 50000] [--json]

Two copies of a browser do the same things, one of them with the extension paired to a real collector.
"""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil

from clickprint.visits import visits_from_events
from tests.browser import drivers
from tests.browser.collected import extension_for, stored_events
from tests.browser.participant import Participant
from tests.browser.web import small_web
from tests.rig.processes import wait_for
from tests.rig.studies import make_study, serving

ROUNDS = 10
UNTHROTTLED: dict[str, dict[str, Any]] = {
    "chromium": {"flags": ["--disable-ipc-flooding-protection"]},
    # The tests turn Firefox's built-in add-ons off. A participant has them.
    "firefox": {
        "preferences": {"dom.navigation.navigationRateLimit.count": 0, "extensions.enabledScopes": 5}
    },
}

# Each change of address is hashed and reduced. So quick a run of them keeps changing one visit, which is
# written four times a second. The page loads show the cost of events that are each written at once.
_NAVIGATE = """
const [count, done] = arguments;
(async () => {
  for (let left = count; left > 0; left--) {
    history.replaceState(null, "", `/story/${(window.stories = (window.stories ?? 0) + 1)}?token=abc`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
})().then(done);
"""
_LOAD_TIME = "return performance.getEntriesByType('navigation')[0].loadEventStart"


def navigate(driver: Any, count: int) -> None:
    """In pieces, so that no call outlasts the driver's patience."""
    for done in range(0, count, 250):
        driver.execute_async_script(_NAVIGATE, min(250, count - done))


def processes(driver: Any) -> list[psutil.Process]:
    found: list[psutil.Process] = psutil.Process(driver.service.process.pid).children(recursive=True)
    return found


def cpu_seconds(group: list[psutil.Process]) -> float:
    def spent() -> Iterator[float]:
        for process in group:
            with suppress(psutil.NoSuchProcess):
                yield sum(process.cpu_times()[:2])

    return sum(spent())


def extension_processes(driver: Any) -> list[psutil.Process]:
    def hosts_extensions(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.name() == "WebExtensions" or "--extension-process" in " ".join(process.cmdline())
        return False

    return list(filter(hosts_extensions, processes(driver)))


def page_loads(plain: Any, recorded: Any, web: Callable[..., str], loads: int) -> dict[str, Any]:
    """Milliseconds to the load event, in pairs whose order alternates."""
    times = np.zeros((loads, 2))
    for load in range(-5, loads):
        for side in (load % 2, 1 - load % 2):
            driver = (plain, recorded)[side]
            driver.get(web(f"news.example.com/page/{load}", body="<p>Some text.</p>" * 100))
            times[load, side] = driver.execute_script(_LOAD_TIME)
    changes = times[:, 1] - times[:, 0]
    resampled = np.median(np.random.default_rng(0).choice(changes, (2000, loads)), axis=1)
    return {
        "load_ms_without": np.median(times[:, 0]),
        "load_ms_with": np.median(times[:, 1]),
        "load_change_ms": np.median(changes),
        "load_change_95": np.percentile(resampled, [2.5, 97.5]).round(1).tolist(),
    }


def event_costs(plain: Any, recorded: Any, events: int, stored: Callable[[], list[str]]) -> dict[str, Any]:
    """CPU time per event, in the extension's process and added to the whole browser, and memory by round."""
    size, background = events // ROUNDS, extension_processes(recorded)
    own = whole = 0.0
    memory = []
    # Firefox runs add-ons of its own in the extensions' process, and they hear of each address too.
    groups = processes(plain), extension_processes(plain)
    began = np.array([cpu_seconds(group) for group in groups])
    navigate(plain, size)
    without, built_in = (np.array([cpu_seconds(group) for group in groups]) - began) / size
    for done in range(size, size * ROUNDS + 1, size):
        own -= cpu_seconds(background)
        whole -= cpu_seconds(processes(recorded))
        navigate(recorded, size)
        wait_for(lambda: f"news.example.com/story/{done}" in stored(), seconds=600)  # noqa: B023
        own += cpu_seconds(background)
        whole += cpu_seconds(processes(recorded))
        memory.append(round(sum(process.memory_full_info().uss for process in background) / 2**20))
        click.echo(f"{size * len(memory):,} events: {memory[-1]} MiB", err=True)
    return {
        "events": size * ROUNDS,
        "background_ms_per_event": 1000 * own / (size * ROUNDS),
        "background_ms_without": 1000 * built_in,
        "whole_browser_ms_per_event": 1000 * (whole / (size * ROUNDS) - without),
        "memory_mib": memory,
    }


def measure(browser: str, events: int, loads: int) -> dict[str, Any]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        rules = [{"sites": ["example.com"], "url_detail": "url"}]
        study = make_study(folder / "deployment", capture={"site_rules": rules, "review_minutes": 0})
        collector = stack.enter_context(serving(study, log=2))
        web = stack.enter_context(small_web())
        build = extension_for(collector, folder / "extension")
        person = stack.enter_context(Participant(browser, build, folder / "with", **UNTHROTTLED[browser]))
        person.join(collector.join_url)
        plain = getattr(drivers, browser)(folder / "without", **UNTHROTTLED[browser])
        stack.callback(drivers.kill, plain)

        def stored() -> list[str]:
            time.sleep(1)  # Reading everything back is costly, and would compete with the browser.
            return list(visits_from_events(stored_events(collector, person))["url"])

        background = extension_processes(person.driver)
        began = cpu_seconds(background)
        loading = page_loads(plain, person.driver, web, loads)
        loading["background_ms_per_load"] = 1000 * (cpu_seconds(background) - began) / (loads + 5)
        wait_for(lambda: len(stored()) >= loads + 5)
        return {"browser": browser, **loading, **event_costs(plain, person.driver, events, stored)}


@click.command()
@click.option(
    "--browser", "browsers", type=click.Choice(drivers.BROWSERS), multiple=True, default=drivers.BROWSERS
)
@click.option("--events", type=click.IntRange(min=ROUNDS), default=50_000, show_default=True)
@click.option("--loads", type=click.IntRange(min=10), default=200, show_default=True)
@click.option("--json", "as_json", is_flag=True)
def main(browsers: tuple[str, ...], events: int, loads: int, as_json: bool) -> None:
    """Measure the extension in real browsers."""
    results = [measure(browser, events, loads) | {"load_average": os.getloadavg()[1]} for browser in browsers]
    if as_json:
        click.echo(json.dumps(results, indent=2))
        return
    for result in results:
        for name, value in result.items():
            click.echo(f"{name:28} {value:.2f}" if isinstance(value, float) else f"{name:28} {value}")


if __name__ == "__main__":
    main()
