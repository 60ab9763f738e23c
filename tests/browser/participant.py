"""A person with a real browser and the extension, acting through the same pages as anybody would."""

import hashlib
import json
from contextlib import suppress

from selenium.common import (
    ElementNotInteractableException,
    StaleElementReferenceException,
    WebDriverException,
)
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.mouse_button import MouseButton
from selenium.webdriver.common.by import By

from tests.browser import drivers
from tests.studies import wait_for

_STORAGE = """
const answer = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
(async () => {
  const {local, session} = chrome.storage;
  const all = {local: await local.get(), session: await session.get(), page: {...localStorage}};
  for (const {name} of await indexedDB.databases()) {
    const database = await answer(indexedDB.open(name));
    for (const table of database.objectStoreNames) {
      all[table] = await answer(database.transaction(table).objectStore(table).getAll());
    }
    database.close();
  }
  return JSON.stringify(all);
})().then(arguments[0]);
"""


class Participant:
    """`build` is the folder that the extension was built into. `options` go to the browser's driver."""

    def __init__(self, browser, build, profile, **options):
        self.browser, self.build, self.profile, self.options = browser, build, profile, options
        self.driver = self.id = self.recovery_code = None
        self._installed = False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, *, in_new_tab=False):
        if self.browser == "chromium":
            folder = (self.build / "chromium").resolve()
            digits = hashlib.sha256(bytes(folder)).hexdigest()[:32]
            self.base = f"chrome-extension://{''.join(chr(97 + int(digit, 16)) for digit in digits)}/"
            self._note_earlier_yes("tabs")
            self.driver = drivers.chromium(self.profile, extension=folder, **self.options)
        else:
            self.driver = drivers.firefox(self.profile, gecko_id=self._gecko_id, **self.options)
            self.base = drivers.firefox_base()
            if not self._installed:
                self.driver.install_addon(self.build / "firefox.zip")
            wait_for(lambda: self._in_firefox("done(Boolean(policy?.active))"))
        self._installed = True
        if in_new_tab:
            self.driver.switch_to.new_window("tab")
        wait_for(self._extension_answers)

    def _note_earlier_yes(self, permission):
        """No driver can answer Chromium's question about a permission, so a new profile gets the note that
        Chromium keeps of an earlier yes. The extension must still ask for the permission."""
        path = self.profile / "Default" / "Preferences"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            own = {self.base.split("/")[2]: {"runtime_granted_permissions": {"api": [permission]}}}
            path.write_text(json.dumps({"extensions": {"settings": own}}))

    def restart(self):
        """Quit in good order, so that a browser with `drivers.RESTORING` brings its tabs back."""
        self.driver.quit()
        self.start(in_new_tab=True)

    @property
    def _gecko_id(self):
        manifest = json.loads((self.build / "firefox" / "manifest.json").read_text())
        return manifest["browser_specific_settings"]["gecko"]["id"]

    def update(self):
        """Take up a new build from the same folder, while the browser runs."""
        if self.browser == "firefox":
            self.driver.get("about:blank")
            self.driver.install_addon(self.build / "firefox.zip")
        else:
            self.driver.get("chrome://extensions")
            script = """const [id, done] = arguments;
                await chrome.developerPrivate.updateProfileConfiguration({inDeveloperMode: true});
                chrome.developerPrivate.reload(id, {populateErrorForUnpacked: true}).then(done);"""
            assert self.driver.execute_async_script(script, self.base.split("/")[2]) is None
        wait_for(self._extension_answers)

    def _extension_answers(self):
        with suppress(WebDriverException):
            self.driver.get(f"{self.base}pages/popup.html")
            return self.ask("overview")

    def kill(self):
        if self.driver:
            drivers.kill(self.driver)
            self.driver = None

    def stop_worker(self):
        if self.browser == "firefox":
            self._in_firefox(
                "policy.extension.terminateBackground({disableResetIdleForTest: true}).then(done)"
            )
        else:
            self.driver.execute_cdp_cmd("ServiceWorker.enable", {})
            self.driver.execute_cdp_cmd("ServiceWorker.stopAllWorkers", {})

    def allow_technical_data(self):
        """Turn on the switch that Firefox shows at the install and among the extension's permissions."""
        self._in_firefox("""
            const module = ChromeUtils.importESModule("resource://gre/modules/ExtensionPermissions.sys.mjs");
            const allowed = {permissions: [], origins: [], data_collection: ["technicalAndInteraction"]};
            module.ExtensionPermissions.add(policy.id, allowed, policy.extension).then(done);""")

    def answer_permissions(self, *, allow=True):
        """Answer Firefox's question. Chromium has its answer in the profile."""
        script = f"""
            const question = PopupNotifications.getNotification("addon-webext-permissions");
            question?.{"mainAction" if allow else "secondaryActions[0]"}.callback();
            question?.remove();
            done(Boolean(question));"""
        if self.browser == "firefox":
            wait_for(lambda: self._in_firefox(script))

    def optional_permissions(self):
        """From one of the extension's pages, those that a capture policy can need and that it now has."""
        held = self.call("permissions.getAll")
        return {*held["permissions"], *held.get("data_collection", ())} & {
            "tabs",
            "websiteContent",
            "searchTerms",
        }

    def _in_firefox(self, script):
        with self.driver.context(self.driver.CONTEXT_CHROME):
            start = "const policy = WebExtensionPolicy.getByID(arguments[0]), done = arguments[1];"
            return self.driver.execute_async_script(start + script, self._gecko_id)

    def find(self, selector):
        """Wait until something that matches is shown, and give it."""

        def shown():
            # A page that is being replaced answers with all kinds of error.
            with suppress(WebDriverException):
                found = self.driver.find_elements(By.CSS_SELECTOR, selector)
                return next((element for element in found if element.is_displayed()), None)

        try:
            return wait_for(shown)
        except AssertionError:
            page = self.driver.find_element(By.TAG_NAME, "body").text
            raise AssertionError(f"No {selector} at {self.driver.current_url}:\n{page}") from None

    def click(self, selector):
        def clicked():
            with suppress(StaleElementReferenceException, ElementNotInteractableException):
                self.find(selector).click()
                return True

        wait_for(clicked)

    def middle_click(self, selector):
        actions = ActionBuilder(self.driver)
        actions.pointer_action.click(self.find(selector), MouseButton.MIDDLE)
        actions.perform()

    def follow(self, selector):
        """Click something that opens a tab, and go there."""
        known = set(self.driver.window_handles)
        self.click(selector)
        self.driver.switch_to.window(wait_for(lambda: set(self.driver.window_handles) - known).pop())

    def wait_for_page(self, title, *, host=""):
        def loaded():
            with suppress(WebDriverException):
                state = self.driver.execute_script(
                    "return [document.title, document.readyState, location.hostname]"
                )
                return state and state[:2] == [title, "complete"] and state[2].endswith(host)

        wait_for(loaded)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent.trim())"
        return self.driver.execute_script(script, selector)

    def open(self, page):
        """Go to one of the extension's pages."""
        self.driver.get(f"{self.base}pages/{page}.html")
        self.find("main")

    def wait_until(self, mode):
        self.find(f"body[data-mode={mode}]")

    def ask(self, name, argument=None):
        """From one of the extension's pages, make a request of its background."""
        script = "chrome.runtime.sendMessage(arguments[0]).then(arguments[1], () => arguments[1](null))"
        answer = self.driver.execute_async_script(script, {"name": name, "argument": argument})
        assert not (answer and answer.get("failure")), answer
        return answer and answer.get("value")

    def call(self, method, *arguments):
        """From one of the extension's pages, call the browser's API, as in `tabs.discard`."""
        script = f"chrome.{method}(...arguments[0]).then(arguments[1], () => arguments[1](null))"
        return self.driver.execute_async_script(script, arguments)

    def tab_at(self, text):
        """The id of a tab that has loaded an address with this text."""

        def loaded():
            for tab in self.call("tabs.query", {"status": "complete"}):
                frame = self.call("webNavigation.getFrame", {"tabId": tab["id"], "frameId": 0})
                if frame and text in frame["url"]:
                    return tab["id"]
            return None

        return wait_for(loaded)

    def new_tab(self, url):
        """Open a page in a new tab, and give the driver's handle."""
        self.driver.switch_to.new_window("tab")
        self.driver.get(url)
        return self.driver.current_window_handle

    def waiting(self):
        """The visits on the review page, oldest first."""
        return self.ask("waiting", {"everything": False})["events"][::-1]

    def consent(self, join_url):
        self.driver.get(join_url)
        self.find("#agree")
        for box in self.driver.find_elements(By.CSS_SELECTOR, "input[type=checkbox][required]"):
            box.click()
        self.click("#agree")
        self.recovery_code = self.find("#recovery-code").text

    def pair(self, *, shared=False):
        self.click("#pair")
        self.id = self.find("#participant").text
        self.click("#others-too" if shared else "#only-me")
        asks = any(self.texts("#needs"))
        self.click("#start")
        if asks:
            self.answer_permissions()
        self.wait_until("asking" if shared else "recording")

    def join(self, join_url, **pairing):
        self.consent(join_url)
        self.pair(**pairing)

    def send_everything(self):
        """Send what is waiting, as "Send now" does, and wait until the collector has it."""
        self.open("review")
        newest = self.ask("waiting", {"everything": True})["next"]
        self.ask("sendNow", newest)
        wait_for(lambda: not self.ask("waiting", {"everything": True, "before": newest})["events"])

    def storage(self):
        """Everything that the extension has stored, read from one of its pages."""
        return json.loads(self.driver.execute_async_script(_STORAGE))
