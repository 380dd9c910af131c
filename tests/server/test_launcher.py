"""Startup, shutdown and worker processes of `earmark serve`."""

import os
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from support.audio import make_distinct_clips
from support.servers import ServerProcess, wait_until
from support.uploads import JOHN_1, JOHN_2


def list_worker_pids(server):
    pid = server.process.pid
    child_pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {
        int(child_pid)
        for child_pid in child_pids
        if b"spawn_main" in Path(f"/proc/{child_pid}/cmdline").read_bytes()
    }


def is_port_closed(server):
    try:
        server.client.get("/livez", headers={"Connection": "close"})
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The outcome of serving a new store without EARMARK_API_KEY."""
    directory = tmp_path_factory.mktemp("first_run")
    with ServerProcess(directory / "voices.db", api_key="") as server:
        secret = (directory / "voices.db.key").read_text().strip()
        anonymous_response = server.client.get("/v1/speakers")
        response = server.client.get("/v1/speakers", headers={"Authorization": f"Bearer {secret}"})
    return SimpleNamespace(
        directory=directory,
        secret=secret,
        log=server.log,
        anonymous_response=anonymous_response,
        response=response,
    )


def test_first_run_creates_working_key(first_run):
    assert first_run.anonymous_response.status_code == 401
    assert first_run.response.json() == []


def test_first_run_writes_secret_only_to_private_file(first_run):
    key_path = first_run.directory / "voices.db.key"
    store_paths = set(first_run.directory.glob("voices.db*")) - {key_path}

    assert stat.S_IMODE(key_path.stat().st_mode) == 0o600
    assert first_run.secret not in first_run.log
    assert not any(first_run.secret.encode() in path.read_bytes() for path in store_paths)


def test_server_listens_on_loopback_by_default(first_run):
    assert "http://127.0.0.1:" in first_run.log


def test_startup_adds_full_key_to_verify_only_store(run_cli, tmp_path):
    run_cli("keys", "add", "first", "--verify-only")

    with ServerProcess(tmp_path / "voices.db", api_key="") as server:
        secret = (tmp_path / "voices.db.key").read_text().strip()
        response = server.client.get("/v1/speakers", headers={"Authorization": f"Bearer {secret}"})

    assert response.status_code == 200


def test_sigterm_leaves_complete_database_file(run_cli, tmp_path):
    run_cli("keys", "add", "old")
    with ServerProcess(tmp_path / "voices.db") as server:
        server.post_audio("speakers/ann/enroll", *make_distinct_clips(1)).raise_for_status()
        run_cli("keys", "revoke", "old")

        server.process.terminate()

        assert server.process.wait() == 0
    shutil.copy(tmp_path / "voices.db", tmp_path / "copy.db")
    assert len(run_cli("speakers", "list", "--store", "copy.db", "--json").json) == 1
    assert run_cli("keys", "list", "--store", "copy.db", "--json").json == []


def test_workers_share_port_limits_and_metrics(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_SERVE_WORKERS", "2")
    monkeypatch.setenv("EARMARK_SERVE_MAX_UPLOAD_MIB", "1")
    headers = {"Connection": "close"}  # so that any worker can take each request

    with ServerProcess(tmp_path / "voices.db") as server:
        server.post_audio("speakers/john/enroll", JOHN_1)
        with ThreadPoolExecutor(4) as pool:
            futures = [
                pool.submit(server.post_audio, "speakers/john/verify", JOHN_2, headers=headers)
                for _ in range(12)
            ]

        assert all(future.result().json()["accepted"] for future in futures)
        assert 'outcome="match"} 12.0' in server.client.get("/metrics").text
        assert server.post_audio("speakers/john/enroll", bytes(2 << 20)).status_code == 413
        assert server.client.get("/livez").status_code == 200
        assert server.client.get("/readyz").status_code == 200

        server.process.terminate()

        assert server.process.wait() == 0
    assert not (tmp_path / "voices.db-wal").exists()


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux")
def test_workers_are_restarted_and_exit_with_supervisor(tmp_path):
    with ServerProcess(tmp_path / "voices.db", "--workers", 2) as server:
        original_pids = list_worker_pids(server)

        os.kill(min(original_pids), signal.SIGKILL)
        wait_until(lambda: list_worker_pids(server) - original_pids)
        server.process.kill()
        wait_until(lambda: is_port_closed(server))

    assert "A worker exited with status -9" in server.log
