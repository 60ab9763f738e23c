"""Every screen that a participant sees, taken from the real pages of a throwaway copy of the study."""

import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from markupsafe import Markup, escape
from werkzeug import Response

from clickprint_consent.starters import change_study
from clickprint_extension.build import SOURCE
from clickprint_server import clock
from clickprint_server.app import create_app
from clickprint_server.demo.client import ScriptedDevice, ScriptedPerson
from clickprint_server.deployment.folder import Deployment, SettingsSchema
from clickprint_server.storage import database
from clickprint_server.storage.keys import KeyStore
from clickprint_server.studies import lifecycle, versions
from clickprint_server.studies.policies import capture_for
from clickprint_server.web.access import Permission, permissions_of

_ACTOR = "packet"
_FILLED_IN = '<p class="muted" lang="en">(Filled in from the phrases that follow these pages.)</p>'
_EXTENSION_PAGES = {
    "pair": "connecting",
    "popup": "the toolbar's window",
    "review": "review",
    "leave": "withdrawal",
}


@dataclass(frozen=True)
class Screen:
    title: str
    html: Markup


def collector_screens(study_folder: Path, language: str) -> list[Screen]:
    with TemporaryDirectory() as temporary:
        # Not `Deployment.open`, where the environment could point the copy at the real database.
        deployment = Deployment(Path(temporary), SettingsSchema().load({}))
        KeyStore(deployment.keys_dir).initialise()
        copy = shutil.copytree(study_folder, deployment.studies_dir / study_folder.name)
        change_study(copy, {"recruiting": {"mode": "open", "cap": 1}})
        watch = _Watch()
        app = create_app(deployment, clock=watch)
        # A page that fails must not just be missing from the packet.
        app.config["PROPAGATE_EXCEPTIONS"] = True
        try:
            return list(_Walk(app, copy, language, watch).screens())
        finally:
            with app.app_context():
                database.close()


@dataclass
class _Watch:
    """The copy's clock, which is put forward so that the example visits take some time."""

    ahead: int = 0

    def __call__(self) -> int:
        return clock.system_clock() + self.ahead


class _Walk:
    """An example participant, from the form to the erasure's receipt."""

    def __init__(self, app: Flask, folder: Path, language: str, watch: _Watch) -> None:
        self.app, self.folder, self.language, self.watch = app, folder, language, watch
        self.person = ScriptedPerson(app)
        self.person.browser.environ_base["HTTP_ACCEPT_LANGUAGE"] = language
        self.shown: set[str] = set()

    def screens(self) -> Iterator[Screen]:
        person, link = self.person, f"/join/{self.folder.name}"
        terms = self._activate()
        yield _screen(person.get(link))
        phone = person.browser.get(link, headers={"User-Agent": "Mobile"})
        yield Screen(
            "Above the form, on a phone", _part(phone.text, r'<p class="notice warn" id="unsuitable">.*?</p>')
        )
        yield _screen(person.submit(link, decision="decline"))
        answers = {
            f"answer-{number}": question["correct"] for number, question in enumerate(terms["questions"], 1)
        }
        person.join(
            link,
            signature="An example name",
            choices=[choice["name"] for choice in terms["choices"]],
            **answers,
        )
        yield from self._unseen("/welcome", f"/pair/{person.id}", "/me/consent/1")
        device = self._browse(terms["policy"])
        yield from self._unseen(*self._participant_pages(), "/sign-in")
        yield _screen(person.submit("/me/visits/delete", site="example.com"))
        yield _screen(person.get(link), " (on opening the link again)")
        longer = {name: months + 1 for name, months in terms["retention"].items()}
        change_study(self.folder, {"retention": longer})
        self._activate()
        yield from self._unseen("/me/amendment", note=" (an example amendment)")
        with self.app.app_context():
            lifecycle.close(versions.pick_study(None), _ACTOR)
        notices = [urlsplit(notice["url"]).path for notice in device.check_in().get_json()["notices"]]
        yield from self._unseen(*notices, note=" (once the study has closed)")
        yield _screen(person.submit("/me/erase"))

    def _activate(self) -> dict[str, Any]:
        """The copy is activated whatever its files lack, so that the screens are those of an open study."""
        with self.app.app_context():
            versions.sync_studies()
            study = versions.pick_study(None)
            with database.writing():
                if draft := versions.unapproved_draft(study):
                    draft.shortcomings = []
            versions.approve(study, _ACTOR, protocol="EXAMPLE", on=clock.as_datetime(clock.now()).date())
            return versions.activate(study, _ACTOR).terms

    def _browse(self, policy: str) -> ScriptedDevice:
        device = self.person.pair()
        with self.app.app_context():
            capture = capture_for(policy)
        sites = capture.policy.only_sites[:3] or ("example.com", "example.org", "example.net")
        visits = [
            {"kind": "navigation", "url": url} for site in sites if (url := capture.reduce(f"https://{site}"))
        ]
        events: list[dict[str, Any]] = [{"kind": "focus", "window": 1}, *visits, {"kind": "blur"}]
        for event in events:
            self.watch.ahead += clock.MINUTE
            event |= {"time": device.now(), "offset": 0, "tab": 1}
        device.upload(events)
        return device

    def _participant_pages(self) -> list[str]:
        with self.app.app_context():
            return [
                rule.rule
                for rule in self.app.url_map.iter_rules()
                if "GET" in (rule.methods or ()) and not rule.arguments and "." not in rule.rule
                if Permission.PARTICIPANT in permissions_of(rule.endpoint)
            ]

    def _unseen(self, *paths: str, note: str = "") -> Iterator[Screen]:
        for path in paths:
            if path in self.shown:
                continue
            with self.person.browser.get(path) as response:
                if response.status_code == 200 and response.mimetype == "text/html":
                    self.shown.add(path)
                    yield _screen(response, note)


def extension_screens(language: str) -> tuple[list[Screen], list[str]]:
    """The extension's pages with all their parts shown, and the phrases that it fills in as it runs."""
    catalogue = SOURCE / "_locales" / language / "messages.json"
    catalogue = catalogue if catalogue.is_file() else SOURCE / "_locales" / "en" / "messages.json"
    messages = {name: entry["message"] for name, entry in json.loads(catalogue.read_bytes()).items()}
    screens, used = [], {"language"}
    for page in sorted((SOURCE / "pages").glob("*.html")):
        html = page.read_text(encoding="utf-8")
        used.update(re.findall(r'data-text="(\w+)"', html))
        html = re.sub(r'data-text="(\w+)"[^>]*>', lambda slot: f"{slot[0]}{escape(messages[slot[1]])}", html)
        html = re.sub(r"<ul\b[^>]*></ul>", _FILLED_IN, html)
        html = re.sub(r"\shidden\b|<(button|a|p|ul|ol|h1)\b[^>]*></\1>", "", html)
        screens.append(Screen(f"The extension: {_EXTENSION_PAGES.get(page.stem, page.stem)}", _part(html)))
    return screens, [re.sub(r"\$\d", "…", message) for name, message in messages.items() if name not in used]


def _screen(response: Response, note: str = "") -> Screen:
    page = response.get_data(as_text=True)
    title = Markup(re.findall(r"<title>(.*?)(?: · Clickprint)?</title>", page, re.DOTALL)[0]).unescape()
    return Screen(title + note, _part(page))


def _part(page: str, pattern: str = r"<main\b[^>]*>(.*)</main>") -> Markup:
    """A page's content, with nothing left in it that leads anywhere or could pass for a real proof."""
    html = re.findall(pattern, page, re.DOTALL)[0]
    html = re.sub(
        r'(<pre id="proof">).*?(</pre>)', r"\1(The proof of inclusion in the log.)\2", html, flags=re.DOTALL
    )
    html = re.sub(r"<code>clickprint/[^<]*", "<code>(The log's key.)", html)
    html = re.sub(r'<(img|input type="hidden")[^>]*>|\s(href|action|for|id)="[^"]*"', "", html)
    return Markup(html.replace("<details", "<details open").replace("no-print", ""))
