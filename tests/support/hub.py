"""A fake Hugging Face server on the loopback interface."""

import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_TRUNCATED_LENGTH = 1000


class FakeHub(ThreadingHTTPServer):
    """Serves `content` at every path, within a `with` block.

    Attributes:
        fault: None, "forbidden" (status 403), "truncated" (a partial body) or "timeout".
        requests: The method and path of each request received.
    """

    def __init__(self, content, fault=None):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.content = content
        self.fault = fault
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.shutdown_event = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown_event.set()
        self.shutdown()
        self.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path))
        if hub.fault == "timeout":
            hub.shutdown_event.wait()
            return
        self.send_response(HTTPStatus.FORBIDDEN if hub.fault == "forbidden" else HTTPStatus.OK)
        self.send_header("X-Repo-Commit", self.path.split("/")[-2])
        self.send_header("ETag", '"etag"')
        self.send_header("Content-Length", str(len(hub.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        hub = self.server
        self.wfile.write(hub.content[: _TRUNCATED_LENGTH if hub.fault == "truncated" else None])

    def log_message(self, *_):
        pass
