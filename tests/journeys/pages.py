"""A visitor in real Chromium, who checks each page that they stop at."""

from contextlib import suppress

from selenium.common import WebDriverException
from selenium.webdriver.common.by import By

from tests.browser.drivers import node_module
from tests.studies import wait_for

_VIEWS = {"desktop, light": (1200, "light"), "phone, dark": (360, "dark")}
_INSPECT = """
const done = arguments[0], page = document.documentElement;
const loaded = performance.getEntriesByType("resource");
const foreign = loaded.filter(({name}) => !name.startsWith(location.origin));
axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => done([
  ...violations.filter(({impact}) => ["serious", "critical"].includes(impact))
    .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)}`),
  ...foreign.map(({name}) => `loads ${name}`),
  ...(page.scrollWidth > page.clientWidth ? ["scrolls sideways"] : []),
  ...[...document.querySelectorAll("main > * > .scroll")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => `hides columns: ${box.textContent.trim().slice(0, 60)}`),
  ...(document.querySelector("script, style, [style]") ? ["has a script or an inline style"] : []),
]));
"""


class Visitor:
    def __init__(self, driver, origin, downloads):
        self.driver, self.origin, self.downloads = driver, origin, downloads
        self._axe = node_module("axe-core/axe.min.js").read_text(encoding="utf-8")
        driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        driver.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)}
        )

    def go(self, path):
        self.driver.get(self.origin + path)

    def find(self, selector):
        def found():
            # A page that is being replaced answers with all kinds of error.
            with suppress(WebDriverException):
                return self.driver.find_element(By.CSS_SELECTOR, selector)

        return wait_for(found, seconds=120)

    def text(self, selector="main"):
        return self.find(selector).text

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent.trim())"
        return self.driver.execute_script(script, selector)

    def fill(self, **fields):
        for name, value in fields.items():
            self.find(f"[name='{name}']").send_keys(value)

    def press(self, selector):
        """Use a link or a button by keyboard, and wait for the page that it leads to."""
        self.driver.execute_script("window.left = true")
        self.find(selector).send_keys("\n")
        self._wait_for_page()

    def _wait_for_page(self):
        def arrived():
            with suppress(WebDriverException):
                return self.driver.execute_script("return !window.left && document.readyState === 'complete'")

        wait_for(arrived, seconds=60)

    def tab(self, label):
        position = self.texts(".tabs a").index(label) + 1
        self.press(f".tabs a:nth-child({position})")

    def download(self, selector, pattern):
        self.find(selector).send_keys("\n")
        return wait_for(
            lambda: next((path for path in self.downloads.glob(pattern) if path.stat().st_size), None)
        )

    def check(self):
        """In either view: no serious axe-core finding, third party, script, or anything cut off."""
        self._wait_for_page()
        self.driver.execute_script(self._axe)
        for view, (width, scheme) in _VIEWS.items():
            size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
            assert self.driver.execute_async_script(_INSPECT) == [], f"{self.driver.current_url} ({view})"

    def check_on_paper(self):
        """No column is cut off in the printable width of A4."""
        size = {"width": 700, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
        edges = (
            "return [...document.querySelectorAll('table')].map((box) => box.getBoundingClientRect().right)"
        )
        assert max(self.driver.execute_script(edges)) <= size["width"]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})

    def check_every_link(self, selector):
        for position in range(1, len(self.texts(selector)) + 1):
            self.press(f"{selector}:nth-child({position})")
            self.check()
