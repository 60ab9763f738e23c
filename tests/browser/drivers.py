"""Real browsers for tests. Every host name resolves to loopback, so nothing leaves this machine."""

import json
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from selenium import webdriver

ROOT = Path(__file__).resolve().parents[2]
BROWSERS = ("chromium", "firefox")
_FIREFOX_UUID = "11111111-2222-4333-8444-555555555555"

_CHROMIUM_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    # All but the first only prepare pages and processes that no test opens.
    "--disable-features=HttpsUpgrades,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
    "--in-process-gpu",
    "--autoplay-policy=no-user-gesture-required",
    "--disable-audio-output",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * 127.0.0.1",
    "--window-size=1100,900",
)
_FIREFOX_PREFERENCES = {
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.security.https_first": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "media.autoplay.default": 0,
    # Sound plays into nothing, with or without a sound card.
    "media.cubeb.force_mock_context": True,
    "media.cubeb.sandbox": False,
    "xpinstall.signatures.required": False,
    # Under the driver's default, Firefox pretends that it always has the focus.
    "focusmanager.testmode": False,
    # No test looks at the built-in add-ons, the new tab's page, thumbnails or animations.
    "extensions.enabledScopes": 1,
    "browser.newtab.preload": False,
    "browser.newtabpage.activity-stream.testing.shouldInitializeFeeds": False,
    "browser.pagethumbnails.capturing_disabled": True,
    "ui.prefersReducedMotion": 1,
}
RESTORING = {
    "chromium": {"flags": ["--restore-last-session"]},
    "firefox": {"preferences": {"browser.startup.page": 3, "browser.sessionstore.restore_on_demand": True}},
}
"""Options with which each browser opens its last session's tabs again."""


def program(name, install):
    """The path of a program on the PATH or in the checkout's tools, or a skip that says how to get it."""
    search = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin")])
    return shutil.which(name, path=search) or pytest.skip(f"needs {name}: {install}")


def node_module(path):
    """A file under extension/node_modules, such as `axe-core/axe.min.js`."""
    found = ROOT / "extension" / "node_modules" / path
    return found if found.exists() else pytest.skip("needs Node and `npm ci` in extension/")


def chromium(profile, *, extension=None, display=None, language="en-US", flags=()):
    """Chromium, headless unless given an X display. `extension` is an unpacked folder."""
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "apt install chromium chromium-driver")
    for flag in (*_CHROMIUM_FLAGS, f"--user-data-dir={profile}", f"--accept-lang={language}", *flags):
        options.add_argument(flag)
    if not display:
        options.add_argument("--headless")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    if extension:
        options.add_argument(f"--load-extension={extension}")
    elif not display:
        # Drawing the tabs and the toolbar would take a third of each page's time.
        options.add_argument("--kiosk")
    service = webdriver.ChromeService(
        program("chromedriver", "apt install chromium-driver"), **_service(display, LANGUAGE=language[:2])
    )
    return _with_timeouts(webdriver.Chrome(options, service))


def firefox(profile, *, gecko_id=None, display=None, preferences=None):
    """Firefox, headless unless given an X display. Install an extension with `install_addon`."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox") or program("firefox-esr", "apt install firefox-esr")
    Path(profile).mkdir(parents=True, exist_ok=True)
    for flag in ("-profile", str(profile), *(() if display else ("-headless",))):
        options.add_argument(flag)
    pinned = {"extensions.webextensions.uuids": json.dumps({gecko_id: _FIREFOX_UUID})} if gecko_id else {}
    for name, value in (_FIREFOX_PREFERENCES | pinned | (preferences or {})).items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(
        program("geckodriver", "micromamba install -c conda-forge geckodriver"),
        service_args=["--allow-system-access"],
        **_service(display),
    )
    return _with_timeouts(webdriver.Firefox(options, service))


def firefox_base():
    return f"moz-extension://{_FIREFOX_UUID}/"


def kill(driver):
    """End the driver and its browser with no chance to save anything."""
    with suppress(ProcessLookupError):
        os.killpg(driver.service.process.pid, signal.SIGKILL)
    driver.service.process.wait()
    driver.service.stop()
    driver.command_executor.close()


def _service(display, **variables):
    """Its own process group lets `kill` end exactly what the driver started."""
    environment = os.environ | variables | ({"DISPLAY": display} if display else {})
    return {"env": environment, "popen_kw": {"start_new_session": True}}


def _with_timeouts(driver):
    driver.set_page_load_timeout(60)
    driver.set_script_timeout(60)
    return driver
