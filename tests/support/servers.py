"""Run the service in the test process, or as an `earmark serve` process on loopback."""

import os
import subprocess
import sys
import time

import httpx
from fastapi.testclient import TestClient

from earmark.server.app import create_app
from earmark.service.limits import Limits
from earmark.service.service import Service
from earmark.store.speaker_store import SpeakerStore
from support.ports import find_free_port

API_KEY = "a-key-that-only-the-tests-use"


def wait_until(get_result, timeout_seconds=60):
    """Poll `get_result` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := get_result()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition did not hold within {timeout_seconds} s")
        time.sleep(0.05)
    return result


class ApiClient(TestClient):
    """A client of an in-process service, with a new API key. Use it as a context manager.

    Args:
        location: The store, which the client opens as `store` and closes on exit.
        limits: Fields of `Limits`.
    """

    def __init__(self, location, key_name="main", *, verify_only=False, model=None, **limits):
        self.store = SpeakerStore(location, model)
        with self.store.open_transaction() as transaction:
            secret = transaction.api_keys.create_key(key_name, verify_only=verify_only)
        app = create_app(Service(self.store, Limits(**limits)))
        super().__init__(app, headers={"Authorization": f"Bearer {secret}"})

    def __exit__(self, *exception_info):
        with self.store:
            super().__exit__(*exception_info)

    def post_audio(self, path, *contents, expected_status=200, file_name="clip.wav", **options):
        """Upload audio files to /v1/`path`, check the status, and return the parsed body."""
        files = [("audio", (file_name, content)) for content in contents]
        response = self.post(f"/v1/{path}", files=files, **options)
        assert response.status_code == expected_status, response.text
        if expected_status >= 400:
            assert response.headers["content-type"] == "application/problem+json"
            assert response.json()["status"] == expected_status
        return response.json()


class ServerProcess:
    """An `earmark serve` process. Entering waits until it is ready, and exiting kills it.

    Attributes:
        client: An HTTP client that sends `api_key`.
        log: The process's stderr, after exit.
    """

    def __init__(self, location, *arguments, api_key=API_KEY, **popen_options):
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.websocket_url = f"ws://127.0.0.1:{port}"
        serve_arguments = ["--store", location, "--port", port, *arguments]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "earmark", "serve", *map(str, serve_arguments)],
            env=os.environ | {"EARMARK_API_KEY": api_key},
            stderr=subprocess.PIPE,
            text=True,
            **popen_options,
        )
        self.client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {api_key}".strip()},
            timeout=60,
            trust_env=False,
        )

    def __enter__(self):
        wait_until(self._is_ready, timeout_seconds=180)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.log = self.process.communicate()[1]
        self.client.close()

    def post_audio(self, path, *contents, **options):
        """Upload audio files to /v1/`path` and return the response."""
        files = [("audio", ("clip.wav", content)) for content in contents]
        return self.client.post(f"/v1/{path}", files=files, **options)

    def _is_ready(self):
        try:
            self.client.get("/v1/health").raise_for_status()
        except httpx.TransportError:
            assert self.process.poll() is None, self.process.stderr.read()
            return False
        return True
