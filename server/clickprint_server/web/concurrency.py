"""WSGI middleware that keeps slow senders from holding up the collector.

A worker has many threads, and a request waits for its body in one of them at no cost to the others. Only
then does it take one of the few turns in the application, which bound memory and database connections.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from queue import SimpleQueue
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from clickprint_server.web.api.protocol import MAX_BODY_BYTES

THREADS = 256
"""In each worker. They are started only as they are needed."""
SILENCE_SECONDS = 20
"""How long a connection may stall in the middle of a request or an answer."""

_TURNS = 4
_QUEUE = "clickprint.turns"


def reading_bodies_first(served: WSGIApplication) -> WSGIApplication:
    # A semaphore would do the same, in Python and so more slowly.
    turns: SimpleQueue[int] = SimpleQueue()
    for turn in range(_TURNS):
        turns.put(turn)

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        stated = int(environ.get("CONTENT_LENGTH") or 0)
        # A body that states too great a length is left unread; one without is read just past the limit.
        if stated <= MAX_BODY_BYTES:
            try:
                body = environ["wsgi.input"].read(MAX_BODY_BYTES + 2)
            except OSError:
                body = None
            if body is None or len(body) < stated:
                start_response(
                    "408 Request Timeout", [("Content-Length", "0"), ("Access-Control-Allow-Origin", "*")]
                )
                return []
            environ["wsgi.input"] = BytesIO(body)
        environ[_QUEUE] = turns
        turn = turns.get()
        try:
            return served(environ, start_response)
        finally:
            turns.put(turn)

    return serve


@contextmanager
def out_of_turn(environ: WSGIEnvironment) -> Iterator[None]:
    """Lend a request's turn to others, while it waits for a body that was too large to be read first."""
    turns: SimpleQueue[int] = environ.get(_QUEUE) or SimpleQueue()
    turns.put(0)
    try:
        yield
    finally:
        turns.get()
