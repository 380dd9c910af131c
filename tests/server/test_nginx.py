"""The service behind the nginx configuration in docs/service.md."""

import json
import socket
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from websockets.sync.client import connect

from support.ports import find_free_port
from support.proxies import run_nginx
from support.servers import API_KEY, ServerProcess
from support.uploads import JOHN_1, JOHN_2

SPEAKER_PATH = "/v1/speakers/Philippa"
AUTHORIZATION = {"Authorization": f"Bearer {API_KEY}"}


@contextmanager
def run_proxy(server):
    """Yield the `client`, `port` and `directory` of an nginx that cannot spool to disk."""
    port = find_free_port()
    with (
        run_nginx(server, port) as directory,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=AUTHORIZATION, trust_env=False, timeout=60
        ) as client,
    ):
        for spool_name in "client_body", "proxy":
            (directory / spool_name).chmod(0)
        yield SimpleNamespace(client=client, port=port, directory=directory)


def assert_logs_omit_name(proxy):
    assert not any("Philippa" in path.read_text() for path in proxy.directory.glob("*.log"))


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    location = tmp_path_factory.mktemp("nginx") / "voices.db"
    with ServerProcess(location) as server, run_proxy(server) as proxy:
        server.post_audio("speakers/Philippa/enroll", JOHN_1).raise_for_status()
        yield proxy
        assert_logs_omit_name(proxy)


def test_large_unauthenticated_upload_returns_401(proxy):
    for _ in range(5):
        response = proxy.client.post(
            f"{SPEAKER_PATH}/enroll",
            files={"audio": bytes(20 << 20)},
            headers={"Authorization": ""},
        )

        assert response.status_code == 401


def test_upload_over_limit_returns_413(proxy):
    response = proxy.client.post(f"{SPEAKER_PATH}/enroll", files={"audio": bytes(33 << 20)})

    assert response.status_code == 413


def test_chunked_upload_is_not_spooled(proxy):
    form = proxy.client.build_request("POST", "/", files={"audio": JOHN_2})

    response = proxy.client.post(
        f"{SPEAKER_PATH}/enroll",
        content=iter([form.read()]),
        headers={"Content-Type": form.headers["Content-Type"]},
    )

    assert response.json()["added"] == 1


def test_export_to_slow_client_is_not_spooled(proxy):
    with proxy.client.stream("GET", f"{SPEAKER_PATH}/export") as response:
        time.sleep(0.5)

        assert len(response.read()) > 10 << 20


def test_websocket_is_proxied(proxy):
    with connect(f"ws://127.0.0.1:{proxy.port}/v1/listen", proxy=None) as websocket:
        websocket.send(json.dumps({"key": API_KEY, "name": "Philippa", "rate": 8000}))

        assert json.loads(websocket.recv()) == {"event": "ready"}


def test_metrics_are_not_proxied(proxy):
    assert proxy.client.get("/metrics").status_code == 404


def test_unreachable_server_returns_502_and_logs_no_name():
    with socket.socket() as upstream:
        upstream.bind(("127.0.0.1", 0))  # the socket never listens, so connections are refused
        server = SimpleNamespace(url=f"http://127.0.0.1:{upstream.getsockname()[1]}")

        with run_proxy(server) as proxy:
            assert proxy.client.get(f"{SPEAKER_PATH}/export").status_code == 502
            assert_logs_omit_name(proxy)
