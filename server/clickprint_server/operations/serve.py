"""Running the collector under gunicorn."""

import errno
import os
import resource
import socket
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import click
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.workers import gthread

from clickprint_consent.errors import ConsentError
from clickprint_consent.study_file import study_folders
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import Deployment
from clickprint_server.operations import doctor
from clickprint_server.operations.opening import in_use
from clickprint_server.operations.packet.document import write_packet
from clickprint_server.operations.scheduler import Supervisor
from clickprint_server.operations.scratch import scratch_folder
from clickprint_server.services.studies.versions import read_folder, sync_study
from clickprint_server.storage import database, stores
from clickprint_server.web import concurrency, logs, metrics
from clickprint_server.web.app import create_app
from clickprint_server.web.participant.preload import warm_up

_CONNECTIONS = 1000
_OPEN_FILES = 4096
_REQUESTS_BETWEEN_MOVES = 50
_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
"""Where workers keep their counts and heartbeats, so that a full disk does not kill them."""


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self.app, self.options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.app


def listen(host: str, port: int) -> socket.socket:
    """Take the port before any other work, so that a busy one is a quick and clear refusal."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        remedy = (
            "stop what is using it, or try" if error.errno == errno.EADDRINUSE else "check --host, or try"
        )
        raise RefusedError(f"Cannot listen on {host}:{port} ({cause}); {remedy} another --port.") from None


def local_origin(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{'[::1]' if host == '::1' else '127.0.0.1'}:{port}"


def serve(
    root: Path,
    listener: socket.socket,
    *,
    public_url: str | None = None,
    workers: int | None = None,
    announce: Callable[[], None],
) -> None:
    """Serve until stopped. ``announce`` runs in the app's context once everything is ready."""
    with (
        listener,
        in_use(deployment := Deployment.open(root, public_url=public_url)),
        scratch_folder(_MEMORY) as counts,
    ):
        app = _ready_app(deployment, listener, counts, announce)
        warm_up(app)
        _allow_many_connections()
        _drop_stalled_connections(listener)
        app.wsgi_app = concurrency.reading_bodies_first(app.wsgi_app)  # type: ignore[method-assign, assignment]
        supervisor = Supervisor(app)
        options = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers or min(os.cpu_count() or 1, 8),
            # Browsers open connections and leave them silent, which would block a worker without threads.
            "worker_class": "gthread",
            "threads": concurrency.THREADS,
            "worker_connections": _CONNECTIONS + concurrency.THREADS,
            "graceful_timeout": 5,
            # Longer than a proxy keeps an idle connection, so that it never writes to one that is closing.
            "keepalive": 130,
            "worker_tmp_dir": _MEMORY,
            "pre_request": _spread_connections,
            "when_ready": supervisor.start,
            "on_exit": supervisor.stop,
            "backlog": 4096,
            "control_socket_disable": True,
            "forwarded_allow_ips": "",
            "logconfig_dict": logs.configuration(deployment.settings["log_level"]),
        }
        _Server(app, options).run()


def _spread_connections(worker: Any, request: Any) -> None:
    """A proxy keeps a few connections open for ever, maybe all to one worker. An idle one takes the next."""
    if worker.nr % _REQUESTS_BETWEEN_MOVES == _REQUESTS_BETWEEN_MOVES - 1:
        request.force_close()


def _drop_stalled_connections(listener: socket.socket) -> None:
    """gunicorn has no such setting, but each connection inherits the listener's timeouts."""
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", concurrency.SILENCE_SECONDS, 0))


def _allow_many_connections() -> None:
    # The usual limit on open files is below what a worker keeps.
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= usual < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (_OPEN_FILES if most < 0 else min(most, _OPEN_FILES), most)
        )
    # A thread waits this long on a new connection that says nothing, and browsers open several of those.
    gthread.DEFAULT_WORKER_DATA_TIMEOUT = 0.1


def _ready_app(
    deployment: Deployment, listener: socket.socket, counts: str, announce: Callable[[], None]
) -> Flask:
    app = create_app(deployment)
    app.config["PACKET_WRITER"] = write_packet
    with app.app_context(), database.failures_explained():
        try:
            read = cache(read_folder)
            findings = doctor.examine(listener.getsockname()[0], read=read)
            if errors := [finding.message for finding in findings if finding.stops_collector]:
                raise RefusedError(f"The collector will not start. {' '.join(errors)}")
            damaged = [finding.message for finding in findings if finding.level == "error"]
            for message in (*damaged, *stores.foreign_backups()):
                click.echo(f"Warning: {message}", err=True)
            for folder in study_folders(deployment.studies_dir):
                try:
                    sync_study(read(folder))
                except (RefusedError, ConsentError) as refusal:
                    click.echo(f"Warning: {refusal} Until then, that study stays as it was.", err=True)
            deployment.remember_origin(deployment.public_url or local_origin(listener))
            announce()
        finally:
            # A connection must not be carried into the forked workers.
            database.close()
    metrics.share_between_processes(counts)
    return app
