"""Commands in a stand-in for Windows, which `windows.py` describes. Windows itself is untested."""

import json
import shlex
import subprocess
import sys
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest

from clickprint_server.cli import audit, root
from clickprint_server.storage import mirroring
from tests.rig.filling import filled_study


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("Müller's études")


@pytest.fixture(scope="module")
def windows(folder):
    """Run a line in ``folder``, check its status, and return all that it printed."""
    if sys.platform != "linux":
        pytest.skip("needs Linux, whose /proc shows which files are open")
    command = [sys.executable, Path(__file__).with_name("windows.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:

        def run(line, status=0):
            print(json.dumps(shlex.split(line)), file=process.stdin, flush=True)
            answer, said = json.loads(process.stdout.readline())
            assert answer == status, said
            return said

        yield run


def test_every_command_loads(windows):
    for command in [*root.targets, *(f"audit {name}" for name in audit.targets)]:
        assert "Usage" in windows(f"{command} --help")


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_serving_says_in_one_line_what_it_needs(windows, folder, command):
    said = windows(f"{command} --dir unmade", status=2)
    assert (said.count("\n"), "WSL or Docker" in said, (folder / "unmade").exists()) == (1, True, False)


def test_study_is_prepared_and_then_opens_elsewhere(windows, folder, cli):
    windows("init new")
    assert "fill in study.name" in windows("study check --dir new", status=1)
    windows("extension build --dir new --out build")
    windows("study packet --dir new --out packet.html")
    assert "Choose another name" in windows("study new aux --dir new", status=2)
    assert "chmod" not in windows("doctor --dir new")
    assert cli("doctor", "--deep", "--dir", folder / "new").status == 0


def test_data_is_exported_erased_restored_and_audited(windows, folder, cli):
    erased, *_ = filled_study(folder / "study", people=3, events=300, days=4)
    windows("backup --dir study --out backup.zip")
    windows("export --dir study --out export --profile pseudonymous --purpose 'Słowa ε'")
    assert "Słowa ε" in windows("exports list --dir study")
    assert "every store is empty" in windows(f"erase {erased.participant} --dir study --yes")
    windows("exports notices --dir study --out notices")
    assert "from visits" in windows(f"apply-notice notices/{next(folder.glob('notices/*')).name} export")
    for name, listed in json.loads((folder / "export" / "manifest.json").read_bytes())["files"].items():
        assert sha256((folder / "export" / name).read_bytes()).hexdigest() == listed["sha256"]
    windows("deidentify export --out again")
    windows("restore backup.zip --dir study --check")
    windows("restore backup.zip --dir study --yes")
    assert "erased" in windows("participants --dir study")
    windows("audit bundle --dir study --out bundle")
    windows("audit verify bundle")
    assert cli("audit", "verify", folder / "bundle").status == 0


@pytest.mark.parametrize("path", [r"D:\keys", r"\\files\study\keys"])
def test_copy_of_the_keys_at_a_windows_path_is_remembered(tmp_path, path):
    (tmp_path / "copies.list").write_text(f"{path}\n")
    assert mirroring.remembered_copies(tmp_path) == [Path(path)]


def test_backslash_that_toml_reads_as_an_escape_is_refused(cli, tmp_path):
    (tmp_path / "settings.toml").write_text(r'backup_dir = "D:\backups\new"')
    outcome = cli("doctor", "--dir", tmp_path)
    assert (outcome.status, "Write a backslash twice" in outcome.err) == (2, True)


def test_bundle_with_names_that_windows_takes_for_one_is_refused(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w") as archive:
        archive.writestr("log.jsonl", "")
        archive.writestr("LOG.jsonl", "")
    assert "two files of one name" in cli("audit", "verify", tmp_path / "bundle.zip").err
