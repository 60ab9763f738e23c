"""The build: manifests, zips, store texts, and the words of the pages."""

import json
import os
import re
import subprocess
import zipfile

import pytest

from clickprint_consent.events import KINDS, NAVIGATION, TRANSITIONS
from clickprint_consent.policy import URL_DETAILS
from clickprint_extension.build import SOURCE, build, collector_origin
from clickprint_extension.errors import BuildError
from tests.browser.drivers import ROOT, node_module, program
from tests.studies import make_study


@pytest.fixture
def make(tmp_path):
    defaults = {"origin": "https://study.example.org", "name": "A lab", "identity": "lab", "out": tmp_path}
    return lambda **fields: build(**defaults | fields)


def manifest_of(archive):
    with zipfile.ZipFile(archive) as files:
        return json.loads(files.read("manifest.json"))


def test_a_build_requires_only_what_every_study_needs_and_explains_each_permission(make):
    built = make()
    reasons = (built.store / "permissions.md").read_text()
    for manifest in map(manifest_of, (built.chromium_zip, built.firefox_zip)):
        required, optional = manifest["permissions"], manifest["optional_permissions"]
        assert set(required) == {"webNavigation", "idle", "storage", "unlimitedStorage", "alarms"}
        assert set(optional) == {"tabs", "history", "notifications"}
        assert not {"host_permissions", "content_scripts", "web_accessible_resources"} & set(manifest)
        assert (manifest["name"], manifest["incognito"]) == ("A lab", "not_allowed")
        assert re.findall(r"^\| `(\w+)` \| \w", reasons, re.MULTILINE) == required + optional
    assert manifest["browser_specific_settings"]["gecko"]["data_collection_permissions"] == {
        "required": ["browsingActivity", "websiteActivity"],
        "optional": ["searchTerms", "websiteContent", "technicalAndInteraction"],
    }


@pytest.mark.parametrize("file", ["listing.md", "privacy-policy.md"])
def test_store_texts_cover_all_that_a_study_can_record(make, file):
    text = (make(contacts=["lab@example.org"]).store / file).read_text(encoding="utf-8")
    for fact in ("full path", "searched for", "The title of each", "before you joined", "version of your"):
        assert fact in text
    assert "lab@example.org" in text
    assert "including the Limited Use requirements" in text


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        (" HTTPS://Study.Example.org:443/ ", "https://study.example.org"),
        ("https://münchen.example:8443", "https://xn--mnchen-3ya.example:8443"),
        ("http://localhost:8000", "http://localhost:8000"),
        ("http://[::1]:8000", "http://[::1]:8000"),
    ],
)
def test_the_collectors_address_is_spelt_as_browsers_spell_it(given, origin):
    assert collector_origin(given) == origin


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"origin": "http://study.example.org"}, "unencrypted"),
        ({"origin": "http://192.168.1.5:8000"}, "unencrypted"),
        ({"origin": "http://127.0.0.1.example.org"}, "unencrypted"),
        ({"origin": "study.example.org"}, "not a web address"),
        ({"origin": "https://example.org/study"}, "must end after"),
        ({"origin": "https://example.org:port"}, "cannot be read"),
        ({"version": "1.02"}, "version"),
        ({"name": " "}, "no name"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(make, tmp_path, fields, cause):
    with pytest.raises(BuildError, match=cause):
        make(**fields)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_of_other_files_is_not_overwritten(make, tmp_path):
    (tmp_path / "firefox").mkdir()
    (tmp_path / "firefox" / "notes.txt").write_text("mine")
    with pytest.raises(BuildError, match="other than an earlier build"):
        make()
    assert (tmp_path / "firefox" / "notes.txt").exists()


@pytest.mark.parametrize("name", ['"; </script> Süß \\ ' * 9, "研究" * 40])
def test_any_study_name_stays_text_and_fits_the_stores(make, name):
    built = make(name=name)
    assert 20 < len(manifest_of(built.firefox_zip)["name"]) <= 45
    config = (built.chromium / "config.js").read_text().removeprefix("export default ").removesuffix(";\n")
    assert json.loads(config)["name"] == name.strip()


def test_a_build_for_a_new_address_is_an_update_of_the_same_extension(tmp_path, cli):
    command = ("extension", "build", "--dir", make_study(tmp_path / "deployment"), "--out", tmp_path)
    assert "this computer only" in cli(*command, "--version", "1").out
    before = manifest_of(tmp_path / "firefox.zip")
    assert cli(*command, "--public-url", "https://new.example.org").status == 0
    after = manifest_of(tmp_path / "firefox.zip")
    assert after["browser_specific_settings"] == before["browser_specific_settings"]
    assert int(after["version"].split(".")[0]) > int(before["version"])
    assert "https://new.example.org" in (tmp_path / "chromium" / "config.js").read_text()
    assert cli(*command, "--public-url", "http://new.example.org").status == 2


def test_every_word_of_the_pages_is_in_each_language():
    english, german = (
        json.loads((SOURCE / "_locales" / language / "messages.json").read_text(encoding="utf-8"))
        for language in ("en", "de")
    )

    def blanks(messages):
        return {name: sorted(re.findall(r"\$\d", entry["message"])) for name, entry in messages.items()}

    assert blanks(german) == blanks(english)
    pages = "".join(path.read_text(encoding="utf-8") for path in (SOURCE / "pages").iterdir())
    modes = re.findall(r'"(\w+)"', (SOURCE / "types.d.ts").read_text().partition("type Mode")[2])
    families = {"kind": set(KINDS) - {NAVIGATION}, "transition": TRANSITIONS, "detail": URL_DETAILS}
    families |= {"mode": modes, "about": modes}
    used = {f"{family}_{name}" for family, names in families.items() for name in names}
    assert used | set(re.findall(r'(?:data-text=|\btext\()"(\w+)"', pages)) <= set(english)
    assert max(len(messages["description"]["message"]) for messages in (english, german)) <= 132


def test_nothing_depends_on_the_user_agent():
    scripts = list(SOURCE.rglob("*.js"))
    assert scripts
    assert [
        path
        for path in scripts
        if re.search(r"navigator\b(?!\.locks)|getBrowserInfo", path.read_text("utf-8"))
    ] == []


def test_mozillas_linter_finds_no_error_or_warning(make):
    lint = [node_module(".bin/web-ext"), "lint", "--output=json", "--source-dir", make().firefox]
    run = subprocess.run(lint, env=os.environ | {"NO_UPDATE_NOTIFIER": "1"}, capture_output=True, text=True)
    report = json.loads(run.stdout)
    assert report["errors"] + report["warnings"] + report["notices"] == []


@pytest.mark.parametrize(
    "suite",
    [
        "rules",
        "recording",
        "sending",
        "memory",
        "visits",
        "attention",
        "kept-out",
        "notifications",
        "studies",
    ],
)
def test_the_background_passes_its_own_tests(suite):
    node_module("fake-indexeddb")
    command = [program("node", "install Node 20 or later"), "--test", f"test/{suite}.test.js"]
    run = subprocess.run(command, cwd=ROOT / "extension", capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
