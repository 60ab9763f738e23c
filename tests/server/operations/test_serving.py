"""The collector under real gunicorn."""

import json
import re
import resource
import socket
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import flask
import psutil
import pytest
import requests

from clickprint_server.core.settings import write_settings
from clickprint_server.operations import scheduler
from clickprint_server.operations.scheduler import run_task
from clickprint_server.operations.tasks import Task
from tests.rig.studies import spawn
from tests.server.operations.devices import RemoteDevice, assert_stored_once, children_of, is_alive
from tests.studies import only_sqlite, serving, wait_for

pytestmark = only_sqlite

TOKEN = "a-token-of-over-twenty-characters"
WORKERS = 2


def all_children(collector):
    expected = WORKERS + 2
    return wait_for(lambda: len(children := children_of(collector)) == expected and children)


def test_log_and_metrics_count_requests_and_name_nobody(app, folder, tmp_path):
    device = RemoteDevice(app)
    write_settings(folder, metrics_token=TOKEN, log_level="info")
    with (tmp_path / "log").open("wb") as log, serving(folder, log=log, launch=spawn) as collector:
        for _ in range(6):
            device.upload(collector.origin)
        for path in ("/join/main?PROLIFIC_PID=secret-panel-id", "/enter/secret-code", "/secret-typo"):
            requests.get(collector.origin + path, timeout=30)
        with socket.create_connection(("127.0.0.1", collector.port)) as broken:
            broken.sendall(b"GET /secret request line HTTP/1.1\r\n\r\n")
            assert broken.recv(100).startswith(b"HTTP/1.1 400")
        page = f"{collector.origin}/metrics"
        assert requests.get(page, headers={"Authorization": "Bearer wrong"}, timeout=30).status_code == 401
        metrics = requests.get(page, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=30).text

    assert 'clickprint_request_seconds_count{route="/api/v1/batches",status="200"} 6.0' in metrics
    assert 'clickprint_events{outcome="accepted"} 60.0' in metrics
    text = [
        line
        for line in (tmp_path / "log").read_text().splitlines()
        if not re.match("Serving|Join|Make the", line)
    ]
    routes = [json.loads(line).get("route") for line in text]
    assert routes.count("/api/v1/batches") == 6
    assert "/enter/<code>" in routes
    private = ("secret", "127.0.0.1", "example.com", device.enrolled.token, device.enrolled.participant)
    assert not [word for word in private if word in metrics + "".join(text)]


def test_one_studys_damaged_file_stops_no_study(app, cli, folder, tmp_path):
    device = RemoteDevice(app)
    assert cli("study", "new", "other", "--dir", folder).status == 0
    (folder / "studies" / "main" / "study.toml").write_bytes(bytes(100))
    with (tmp_path / "log").open("wb") as log, serving(folder, "--workers", "1", log=log) as collector:
        assert device.upload(collector.origin).ok
        assert requests.get(f"{collector.origin}/join/other", timeout=30).ok
    assert "study.toml has a control character" in (tmp_path / "log").read_text()


def test_metrics_are_off_without_a_token(app):
    assert app.test_client().get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_full_disk_gives_a_503_and_loses_nothing(app, cli, folder, tmp_path):
    device = RemoteDevice(app)
    with serving(folder, "--workers", str(WORKERS)) as collector:
        device.upload(collector.origin)
        children = all_children(collector)
        for child in children:
            child.rlimit(psutil.RLIMIT_FSIZE, (200_000, psutil.RLIM_INFINITY))
        refusal = wait_for(lambda: not (answer := device.upload(collector.origin, 2000)).ok and [answer])[0]
        assert (refusal.status_code, refusal.json()["error"]) == (503, "unavailable")
        assert refusal.headers["Retry-After"] == "30"
        assert refusal.headers["Access-Control-Allow-Origin"] == "*"
        for child in children:
            child.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        assert device.upload(collector.origin, 2000).ok

        assert cli("backup", "--dir", folder, "--out", tmp_path / "backup.zip").status == 0
        assert "stop it first" in cli("restore", tmp_path / "backup.zip", "--dir", folder, "--yes").err
    assert_stored_once(folder, device)


def test_tasks_are_restarted_and_end_with_the_collector(folder):
    with serving(folder, "--workers", str(WORKERS)) as collector, ExitStack() as stack:
        killed = all_children(collector)
        for child in killed:
            child.kill()
        wait_for(lambda: not any(map(is_alive, killed)))
        restarted = all_children(collector)

        # Silent connections, such as browsers open ahead of need, hold nobody up.
        for _ in range(40):
            stack.enter_context(socket.create_connection(("127.0.0.1", collector.port)))
        assert requests.get(f"{collector.origin}/healthz", timeout=15).ok
        stack.close()

        collector.process.kill()
        wait_for(lambda: not any(map(is_alive, restarted)))


def test_counts_of_a_killed_collector_go_at_the_next_start_and_those_of_a_living_one_stay(folder):
    def counts_of(collector):
        requests.get(f"{collector.origin}/healthz", timeout=30)
        held = psutil.Process(collector.process.pid).open_files()
        return next(Path(file.path).parent for file in held if "clickprint-counts-" in file.path)

    with serving(folder, "--workers", "1") as living:
        with serving(folder, "--workers", "1") as killed:
            kept, left, children = counts_of(living), counts_of(killed), children_of(killed)
        wait_for(lambda: not any(map(is_alive, children)))
        with serving(folder, "--workers", "1") as last:
            own = counts_of(last)
            assert (kept.exists(), left.exists()) == (True, False)
            last.process.terminate()
            last.process.wait()
            assert not own.exists()


def test_long_task_holds_up_no_other(app, tmp_path, monkeypatch):
    stuck, other = Task("stuck", 0, lambda: time.sleep(600)), Task("other", 1, (tmp_path / "ran").touch)
    monkeypatch.setattr(scheduler, "SCHEDULED", (stuck, other))
    server = SimpleNamespace(SIGNALS=(), LISTENERS=())
    (supervisor := scheduler.Supervisor(app)).start(server)
    try:
        wait_for((tmp_path / "ran").exists)
    finally:
        supervisor.stop(server)


def test_task_runs_in_one_collector_at_a_time_and_survives_a_failure(app, folder, start_app):
    other, runs = start_app(folder), []

    def run():
        runs.append("run")
        run_task(other, task)
        raise RuntimeError

    task = Task("example", 1, run)
    run_task(app, task)
    assert len(runs) == 1
    run_task(other, task)
    assert len(runs) == 2


@pytest.mark.parametrize(
    ("public_url", "seen"), [(None, "127.0.0.1"), ("https://study.example.org", "127.0.0.3")]
)
def test_only_a_proxy_is_believed_about_the_senders_address(folder, start_app, public_url, seen):
    write_settings(folder, public_url=public_url)
    with start_app(folder).test_client() as client:
        client.get("/healthz", headers={"X-Forwarded-For": "127.0.0.2, 127.0.0.3"})
        assert flask.request.remote_addr == seen
