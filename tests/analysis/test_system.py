import subprocess
import sys

import pytest

from clickprint import system

HOLDER = """
import sys
from pathlib import Path
from clickprint import system
system.IS_POSIX = sys.argv[2] == "True"
with system.locked(Path(sys.argv[1]), shared=True):
    print("held", flush=True)
    input()
"""


@pytest.fixture(params=["posix", "windows"], autouse=True)
def platform(request, monkeypatch):
    monkeypatch.setattr(system, "IS_POSIX", request.param == "posix")


def is_free(path, **options):
    with system.locked(path, wait=False, **options) as is_ours:
        return is_ours


def test_shared_lock_admits_only_sharers_and_ends_with_its_holder(tmp_path):
    lock = tmp_path / "lock"
    command = [sys.executable, "-c", HOLDER, lock, str(system.IS_POSIX)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        assert (is_free(lock, shared=True), is_free(lock)) == (True, False)
        holder.kill()
    with system.locked(lock):
        assert (is_free(lock, shared=True), is_free(lock)) == (False, False)
    assert is_free(lock)


def test_folder_is_locked_under_any_of_its_names_and_stays_empty(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (folder := tmp_path / "export").mkdir()
    with system.locked_folder(folder) as first, system.locked_folder(folder / ".." / "export") as second:
        assert (first, second, list(folder.iterdir())) == (True, False, [])


def test_argument_is_quoted_for_the_systems_own_shell():
    mark = "'" if system.IS_POSIX else '"'
    assert system.quoted(r"C:\My study") == rf"{mark}C:\My study{mark}"
