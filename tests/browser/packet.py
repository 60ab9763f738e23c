"""The board's packet, open from a file: address in a real browser."""

from selenium.webdriver.common.by import By

from tests.browser.drivers import node_module

_SETTLED = """
const section = document.getElementById("verifier");
const settled = () => new Promise((resolve) => {
  const look = () => ![undefined, "checking"].includes(section.dataset.state) && resolve();
  new MutationObserver(look).observe(section, {attributes: true});
  look();
});
"""
_ANSWERS = """
const [source, counts, done] = arguments, files = [...source.files], answers = [];
const [input, verdict, clear] = ["files", "verdict", "clear"].map((id) => window[`verifier-${id}`]);
(async () => {
  for (const count of counts) {
    const transfer = new DataTransfer();
    for (const file of files.splice(0, count).reverse()) transfer.items.add(file);
    clear.click();
    input.files = transfer.files;
    input.dispatchEvent(new Event("change"));
    await settled();
    const isMarkup = section.querySelector("img");
    const state = verdict.querySelector(".warn") ? "unusable" : section.dataset.state;
    answers.push([isMarkup ? "markup" : state, verdict.textContent]);
  }
})().then(() => done(answers), (error) => done(String(error)));
"""
_AS_FOLDER = """
const [chooser, source, names] = arguments;
const named = (file, place) => Object.defineProperty(file, "webkitRelativePath", {value: names[place]});
Object.defineProperty(chooser, "files", {value: [...source.files].map(named)});
chooser.dispatchEvent(new Event("change"));
"""
_EXPECT = "window.expected = new Promise((resolve) => arguments[0].addEventListener(arguments[1], resolve))"
_AWAIT = "window.expected.then(() => arguments[0]())"
_FAULTS = """
const done = arguments[0], page = document.documentElement;
axe.run("#verifier", {resultTypes: ["violations"], preload: false}).then(({violations}) => done([
  ...violations.filter(({impact}) => ["serious", "critical"].includes(impact))
    .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)}`),
  ...(page.scrollWidth > page.clientWidth ? ["scrolls sideways"] : []),
]));
"""
_REQUEST = """
document.addEventListener("securitypolicyviolation", (event) => arguments[0](event.effectiveDirective));
fetch("data:,").then(() => arguments[0](null), () => {});
"""


class Packet:
    """Each action returns the text of the verdict."""

    def __init__(self, driver, path):
        self.driver = driver
        driver.set_script_timeout(200)
        driver.get(path.resolve().as_uri())
        self._verdict()

    def text(self, selector):
        return self._find(selector).text

    def choose(self, *paths):
        self._find("#verifier-files").send_keys("\n".join(map(str, paths)))
        return self._verdict()

    def choose_folder(self, path):
        """Firefox's driver cannot pick a folder, so it is given the files as a picker would name them."""
        chooser = self._find("#verifier-folder")
        if self.driver.name == "firefox":
            paths = [file for file in path.rglob("*") if file.is_file()]
            names = [file.relative_to(path.parent).as_posix() for file in paths]
            self.driver.execute_script(_AS_FOLDER, chooser, self._input_with(paths), names)
        else:
            self.driver.execute_script(_EXPECT, chooser, "change")
            chooser.send_keys(str(path))
            self.driver.execute_async_script(_AWAIT)
        return self._verdict()

    def drop(self, *paths):
        """Only Chromium's driver can drag from the desktop."""
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        self.driver.execute_script(_EXPECT, self._find("body"), "drop")
        for step in ("dragEnter", "dragOver", "drop"):
            self.driver.execute_cdp_cmd(
                "Input.dispatchDragEvent", {"type": step, "x": 99, "y": 99, "data": data}
            )
        self.driver.execute_async_script(_AWAIT)
        return self._verdict()

    def paste(self, text):
        self.press("#verifier summary")
        self.driver.execute_script("arguments[0].value = arguments[1]", self._find("#verifier-text"), text)
        return self.press("#verifier-add-text")

    def press(self, selector):
        """Use a control by keyboard."""
        self._find(selector).send_keys(" ")
        return self._verdict()

    def answers(self, cases):
        """The state and the verdict for each list of files, with no round trip for each."""
        source = self._input_with(path for files in cases for path in files)
        return self.driver.execute_async_script(_SETTLED + _ANSWERS, source, [len(files) for files in cases])

    def faults(self):
        """Serious findings of axe-core, and a page that is too wide. Only Chromium acts as a phone."""
        if self.driver.name == "firefox":
            return []
        self.driver.execute_script(node_module("axe-core/axe.min.js").read_text(encoding="utf-8"))
        found = []
        for width, scheme in ((360, "dark"), (1200, "light")):
            size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
            found += self.driver.execute_async_script(_FAULTS)
        return found

    def blocked_request(self):
        """The directive of the page's policy that stops a request, even one that needs no network."""
        return self.driver.execute_async_script(_REQUEST)

    def _input_with(self, paths):
        made = self.driver.execute_script(
            "const input = Object.assign(document.createElement('input'), {type: 'file', multiple: true});"
            "return document.body.appendChild(input)"
        )
        made.send_keys("\n".join(map(str, paths)))
        return made

    def _find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def _verdict(self):
        self.driver.execute_async_script(f"{_SETTLED} settled().then(arguments[0])")
        return self.text("#verifier-verdict")
