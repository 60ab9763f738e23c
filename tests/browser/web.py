"""A small web on loopback. It answers for any host name."""

import threading
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TONE = """<script>
const sound = new AudioContext(), tone = new OscillatorNode(sound);
tone.connect(sound.destination);
tone.start();
</script>"""


class _Pages(BaseHTTPRequestHandler):
    """The query says what a page is: `title`, `body` (markup), or a `redirect`."""

    released = threading.Semaphore(0)
    """`/slow` answers once `/release` has been asked for."""

    def do_GET(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        if address.path == "/release":
            self.released.release()
        if address.path == "/slow":
            self.released.acquire(timeout=30)
        if address.path == "/broken":
            return
        title, body = escape(query.get("title", "A page")), query.get("body", "")
        page = f"<!doctype html><title>{title}</title><link rel=icon href=data:,><p>Hello</p>{body}"
        content = b"" if address.path == "/nothing" else page.encode()
        self.send_response(302 if "redirect" in query else 200 if content else 204)
        if "redirect" in query:
            self.send_header("Location", query["redirect"])
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class QuietServer(ThreadingHTTPServer):
    def handle_error(self, *_):
        """Killed browsers break their connections."""


@contextmanager
def serving(handler):
    """Serve on a free loopback port, and give the server."""
    with QuietServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def small_web():
    """Give a function from `news.example.com/story` and a page's description to its URL."""
    with serving(_Pages) as server:

        def url(address, **page):
            host, _, path = address.partition("/")
            return f"http://{host}:{server.server_port}/{path}" + (f"?{urlencode(page)}" if page else "")

        yield url
