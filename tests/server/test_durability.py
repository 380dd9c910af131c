"""Server processes under concurrency, crashes and store failures."""

import itertools
import os
import random
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

import earmark
from support.audio import make_distinct_clips
from support.postgres import PASSWORD
from support.servers import API_KEY, ServerProcess
from support.uploads import JOHN_1

KILL_COUNT = int(os.environ.get("EARMARK_TEST_KILLS", "3"))
FORCED_ENROLL_PATH = "speakers/ann/enroll?force=true"


def assert_speaker_intact(location, model_path, name, expected_recording_count, tmp_path):
    """Assert that the stored voiceprint equals one that is rebuilt from its recordings."""
    with (
        earmark.Verifier(location) as verifier,
        earmark.Verifier(tmp_path / f"rebuilt-{name}.db", model_path) as rebuilt_verifier,
    ):
        rebuilt_verifier.import_(verifier.export())
        assert verifier.verify(name, JOHN_1) == rebuilt_verifier.verify(name, JOHN_1)
        assert len(verifier.history(name)) == expected_recording_count


def enroll_until_killed(server, name_prefix, clips, kill_delay_seconds):
    """Enroll speakers, kill the server soon after the first, and return the acknowledged names."""
    names = []
    with suppress(httpx.TransportError):
        for index in itertools.count():
            name = f"{name_prefix}-{index}"
            server.post_audio(f"speakers/{name}/enroll?force=true", *clips).raise_for_status()
            names.append(name)
            if index == 0:
                threading.Timer(kill_delay_seconds, server.process.kill).start()
    return names


def test_concurrent_enrollments_on_two_servers_persist(
    store_location, get_small_model_path, tmp_path
):
    clips = make_distinct_clips(200)
    model_path = get_small_model_path("telephone")
    servers = [ServerProcess(store_location, "--model", model_path) for _ in range(2)]

    with servers[0], servers[1], ThreadPoolExecutor(16) as pool:
        futures = [
            pool.submit(server.post_audio, FORCED_ENROLL_PATH, clip)
            for server, clip in zip(itertools.cycle(servers), clips)
        ]
        recording_counts = [future.result().json()["recordings"] for future in futures]

    assert sorted(recording_counts) == list(range(1, 201))
    assert_speaker_intact(store_location, model_path, "ann", 200, tmp_path)


def test_killed_server_loses_no_acknowledged_enrollment(
    store_location, get_small_model_path, tmp_path
):
    clips = make_distinct_clips(3)
    model_path = get_small_model_path("telephone")
    rng = random.Random(0)
    acknowledged_names = []

    for kill_index in range(KILL_COUNT):
        with ServerProcess(store_location, "--model", model_path) as server:
            acknowledged_names += enroll_until_killed(
                server, kill_index, clips, rng.uniform(0, 0.15)
            )

    with earmark.Verifier(store_location) as verifier:
        stored_names = {summary.speaker for summary in verifier.speakers()}
    assert stored_names >= set(acknowledged_names)
    for name in stored_names - set(acknowledged_names[:-1]):
        assert_speaker_intact(store_location, model_path, name, 3, tmp_path)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_full_disk_returns_503_then_recovers(tmp_path):
    first_clip, second_clip = make_distinct_clips(2)
    with ServerProcess(tmp_path / "voices.db") as server:
        server.post_audio("speakers/ann/enroll", first_clip).raise_for_status()
        pid = server.process.pid

        original_limit = resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        failed_response = server.post_audio(FORCED_ENROLL_PATH, second_clip)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, original_limit)
        retry_response = server.post_audio(FORCED_ENROLL_PATH, second_clip)

    assert failed_response.status_code == 503
    assert "disk" in failed_response.json()["detail"]
    assert retry_response.json()["recordings"] == 2


def test_database_restart_returns_503_then_recovers(postgres_server):
    first_clip, second_clip = make_distinct_clips(2)
    with ServerProcess(postgres_server.create_database()) as server:
        server.post_audio("speakers/ann/enroll", first_clip).raise_for_status()

        postgres_server.stop()
        failed_response = server.post_audio(FORCED_ENROLL_PATH, second_clip)
        health_response = server.client.get("/v1/health")
        postgres_server.start()
        retry_response = server.post_audio(FORCED_ENROLL_PATH, second_clip)

    assert failed_response.status_code == 503
    assert "cannot be reached" in failed_response.json()["detail"]
    assert health_response.status_code == 503
    assert retry_response.json()["recordings"] == 2
    assert "the store failed" in server.log
    assert PASSWORD not in server.log
    assert API_KEY not in server.log
