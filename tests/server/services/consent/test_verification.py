"""A real study's bundle and packet: what `audit verify` and the packet's own verifier say of each vector."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from clickprint_server.core.settings import Deployment
from clickprint_server.operations.packet.document import write_packet
from clickprint_server.services.audit import record
from clickprint_server.services.consent import log
from clickprint_server.storage import database
from clickprint_server.web.app import create_app
from tests.browser import drivers
from tests.browser.packet import Packet
from tests.server.browsing import browse
from tests.server.conftest import Clock
from tests.server.scenes import amend, join, on_study
from tests.server.services.consent import vectors
from tests.server.services.consent.vectors import NOT_SOUND, SOUND, UNUSABLE, VECTORS
from tests.studies import make_study


@pytest.fixture(scope="module")
def short_lists():
    """The lists of sites are nine tenths of a small bundle, and would be hashed again for each vector."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("clickprint.sites.suffix_rules", lambda: ("com", "org"))
        patch.setattr("clickprint.sites.tenant_suffixes", tuple)
        patch.setattr("clickprint.genres.sensitive_names", lambda kinds: {})
        patch.setattr("clickprint.genres.sensitive_sites", lambda kinds: ())
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory, short_lists):
    """Three people, an amendment, a re-consent, a stop and an erasure, with what was kept along the way."""
    root, clock = tmp_path_factory.mktemp("audit"), Clock()
    app = create_app(Deployment.open(make_study(root / "deployment")), clock=clock)
    on_study(app, write_packet, root / "packet.html", "test")
    agreeing, stopping, erasing = people = [join(app) for _ in range(3)]
    for person in people:
        person.pair().upload(browse(clock, "planted.example.com"))
    first = on_study(app, record.write_bundle, root / "first")
    clock.advance(minutes=1)
    amend(app, capture={"titles": True})
    agreeing.submit("/me/amendment", decision="agree")
    stopping.submit("/me/withdraw", "/me/stop")
    (root / "receipt.html").write_bytes(agreeing.get("/me/consent/2?download=1").data)
    (root / "erased.html").write_bytes(erasing.submit("/me/erase").data)
    bundle = on_study(app, record.write_bundle, root / "bundle")
    (root / "bundle.zip").write_bytes(on_study(app, record.zipped_bundle).read())
    with app.app_context():
        signer = log.signer("main")
        database.close()
    return SimpleNamespace(
        root=root,
        bundle=bundle,
        files=dict(bundle.files()),
        first=dict(first.files()),
        signer=signer,
        stopping=stopping.id,
        written={},
    )


@pytest.fixture
def bundle(study, tmp_path):
    return shutil.copytree(study.root / "bundle", tmp_path / "bundle")


def rebuilt(study, out, bodies):
    vectors.rebuilt(study, bodies).write(out)
    return out


def bodies_of(study):
    return [entry.body for entry in study.bundle.entries]


@pytest.mark.parametrize("name", VECTORS)
def test_command_gives_each_vectors_answer(cli, study, name):
    packet, bundle, *kept = vectors.written(study, name)
    kept += [] if VECTORS[name].predates_packet else [packet]
    earlier = [part for path in kept for part in ("--earlier", path)]
    verdict = cli("audit", "verify", bundle, "--key", packet, *earlier)
    assert [SOUND, NOT_SOUND, UNUSABLE][verdict.status] == VECTORS[name].answer, verdict
    assert VECTORS[name].named in verdict.out + verdict.err


@pytest.mark.browser
@pytest.mark.parametrize("browser", drivers.BROWSERS)
def test_packet_gives_each_vectors_answer_and_serves_an_auditor(study, browser, tmp_path):
    """All in one test, so that each browser starts once."""
    with getattr(drivers, browser)(tmp_path / "profile") as driver:
        cases = {name: vectors.written(study, name) for name in VECTORS}
        for path in dict.fromkeys(packet for packet, *_ in cases.values()):
            own = {name: files for name, (packet, *files) in cases.items() if packet == path}
            for name, (answer, said) in zip(own, Packet(driver, path).answers(own.values()), strict=True):
                vector = VECTORS[name]
                expected = (SOUND, "") if vector.only_python else (vector.answer, vector.named)
                assert (answer, expected[1] in said) == (expected[0], True), f"{name}: {said}"
        serves_an_auditor(Packet(driver, study.root / "packet.html"), study.root)
        says_what_a_browser_lacks(driver, study.root / "packet.html", tmp_path)


def serves_an_auditor(packet, root):
    assert "Now add the bundle" in packet.choose(root / "receipt.html")
    said = packet.choose(root / "bundle" / "log.csv", root / "bundle.zip", root / "receipt.html")
    assert "SOUND: the consent record is intact" in said
    assert "Not checked: log.csv holds no checkpoint" in said
    assert said.count("It proves the consent of") == 1
    assert "Nothing before entry 9 has changed since first" in packet.choose_folder(root / "first")
    erased = (root / "erased.html").read_text(encoding="utf-8")
    assert "It proves the erasure of" in packet.paste(erased[erased.index("c2sp.org") :].split("<")[0])
    assert packet.faults() == []
    assert "this bundle is the older" in packet.press("[aria-label='Remove bundle.zip']")
    assert packet.press("#verifier-clear") == ""
    if packet.driver.name != "firefox":
        assert "(15 in all)" in packet.drop(root / "bundle")
    assert packet.blocked_request() == "connect-src"


def says_what_a_browser_lacks(driver, packet, folder):
    """The page asks for an algorithm that no browser has. Its policy would not let a changed script run."""
    text = packet.read_text(encoding="utf-8").replace("Content-Security-Policy", "none")
    (folder / "old.html").write_text(text.replace('"Ed25519"', '"Ed0"'), encoding="utf-8")
    said = Packet(driver, folder / "old.html").text("#verifier")
    assert "This browser cannot check Ed25519 signatures" in said
    assert "Choose files" not in said


def test_bundle_passes_after_a_lawful_erasure_and_holds_no_browsing(cli, study, bundle):
    kept = [
        part for name in ("first", "receipt.html", "erased.html") for part in ("--earlier", study.root / name)
    ]
    verdict = cli("audit", "verify", bundle, "--key", study.bundle.key.fingerprint.lower(), *kept)
    assert (verdict.status, verdict.out[:5]) == (0, "SOUND")
    assert "cannot be ruled out" not in verdict.out
    assert not any(b"planted" in path.read_bytes() for path in bundle.rglob("*") if path.is_file())


def test_without_an_outside_checkpoint_a_rewrite_is_not_ruled_out(cli, bundle):
    verdict = cli("audit", "verify", bundle)
    assert (verdict.status, "A rewritten log cannot be ruled out" in verdict.out) == (0, True)


def test_verifying_imports_neither_flask_nor_a_database(bundle):
    code = (
        "import sys; from clickprint_server.cli import main; status = main(sys.argv[1:]);"
        "sys.exit(status or bool({'flask', 'sqlalchemy', 'pandas'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code, "audit", "verify", bundle], check=True, capture_output=True)


def test_log_rebuilt_with_the_real_key_passes_if_nothing_was_kept(cli, study, tmp_path):
    forged = rebuilt(study, tmp_path / "forged", vectors.stop_hidden(bodies_of(study)))
    assert cli("audit", "verify", forged, "--key", study.root / "bundle" / "key").status == 0


def test_bundle_of_the_first_format_says_what_was_not_checked(cli, study):
    verdict = cli("audit", "verify", vectors.written(study, "first format")[1])
    assert "views and the date in bundle.json could not be checked" in verdict.out
    assert "group is not named" in verdict.out
    assert "views say what the log says" not in verdict.out


def export(body, recipient):
    details = {"export": "x", "profile": "genres", "purpose": "", "recipient": recipient}
    return body | details | {"kind": "export", "participant": None, "participants": [body["participant"]]}


MISCONDUCT = {
    "old form": (lambda log: [*log, log[3]], "not approved and open that day"),
    "lapsed": (lambda log: [log[0] | {"expires": "2020-01-01"}, *log[1:]], "not approved and open that day"),
    "widened": (lambda log: [*log[:9], log[9] | {"amendment": "notify"}, *log[10:]], "without re-consent"),
    "erased": (lambda log: [*log, export(log[-1], None)], "after its erasure"),
    "unticked": (lambda log: [*log, export(log[3], "A firm")], "which they had not allowed"),
}


@pytest.mark.parametrize(("change", "named"), MISCONDUCT.values(), ids=list(MISCONDUCT))
def test_intact_log_that_breaks_the_rules_fails(cli, study, tmp_path, change, named):
    verdict = cli("audit", "verify", rebuilt(study, tmp_path / "signed", change(bodies_of(study))))
    assert (verdict.status, named in verdict.out) == (1, True)


def test_wrong_arguments_get_one_line(cli, study, bundle, tmp_path):
    for arguments in ([tmp_path], [bundle, "--key", "1234"], [bundle, "--earlier", bundle / "log.csv"]):
        mistake = cli("audit", "verify", *arguments)
        assert (mistake.status, mistake.err.count("\n")) == (2, 1)
    assert cli("audit", "bundle", "--dir", study.root / "deployment", "--out", bundle).status == 2
