"""The demo, run from a built wheel outside the checkout, as somebody who installed Clickprint has it."""

import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command and the environment that run the wheel's code in place of the checkout's."""
    scratch = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", scratch]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        wheel.extractall(scratch / "site")
    # Numba takes these only for sources that are the same. `make lowest` runs the demo without them.
    for compiled in (ROOT / "analysis").rglob("*.nb[ci]"):
        copy = scratch / "site" / compiled.relative_to(ROOT / "analysis")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(compiled, copy)
    options = {"cwd": scratch, "env": os.environ | {"PYTHONPATH": str(scratch / "site")}, "text": True}
    where = subprocess.check_output(
        [sys.executable, "-c", "import clickprint as c; print(c.__file__)"], **options
    )
    assert where.startswith(str(scratch))
    return [sys.executable, "-m", "clickprint_server.cli", "demo"], options


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    command, options = installed
    folder = tmp_path_factory.mktemp("demo") / "demo"
    output = subprocess.check_output([*command, "--dir", folder, "--no-serve"], **options)
    return folder, output


def test_demo_runs_a_study_through_to_a_report(demo, cli):
    folder, output = demo
    assert "enough to tell these 13 people apart" in " ".join(output.split())
    report = Path(re.search(r"Report +file://(.+)", output)[1]).read_text()
    assert "simulated" in report
    assert "<figure>" in report
    statuses = [row["status"] for row in cli("participants", "--dir", folder, "--json").json]
    assert sorted(statuses) == ["active"] * 12 + ["erased", "stopped"]
    assert cli("sessions", folder / "export", "--json").json["participants"] == 13
    assert (folder / "extension" / "chromium" / "manifest.json").is_file()


def test_demos_experiment_shows_its_planted_effect(demo):
    output = demo[1]
    assert re.search(r"In reminder, the change .* higher than in control", " ".join(output.split()))
    assert "simulated" in Path(re.search(r"Experiment +file://(.+)", output)[1]).read_text()


def test_demos_consent_record_verifies(demo, cli, tmp_path):
    assert cli("audit", "bundle", "--dir", demo[0], "--out", tmp_path / "bundle").status == 0
    assert cli("audit", "verify", tmp_path / "bundle").status == 0
    assert '"erasure"' in (tmp_path / "bundle" / "log.jsonl").read_text()


def test_demo_serves_signed_in_links(demo, installed):
    command, options = installed
    arguments = [*command, "--dir", demo[0], "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, start_new_session=True, **options) as server:
        try:
            printed = "".join(
                iter(lambda: "" if "Ctrl+C" in (line := server.stdout.readline()) else line, "")
            )
            links = dict(re.findall(r"(Participant|Researcher|Auditor|Join at) +(http\S+)", printed))
            assert len(links) == 4, printed
            for link in links.values():
                page = requests.get(link, timeout=60)
                assert page.status_code == 200
                assert "sign-in" not in page.url
                assert "simulated" in page.text
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_demo_leaves_a_folder_of_other_things_alone(cli, tmp_path):
    (tmp_path / "thesis.txt").write_text("three years")
    refusal = cli("demo", "--dir", tmp_path, "--no-serve")
    assert refusal.status == 2
    assert "choose a new folder" in refusal.err
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
