"""The write lock on PostgreSQL, under other isolation levels, pooling and stalled clients."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import earmark
from earmark.database import connection as connection_module
from earmark.store.speaker_store import SpeakerStore
from support.audio import make_distinct_clips
from support.files import DEMO_DIRECTORY
from support.proxies import run_pgbouncer

CLIP_COUNT = 24


def enroll_concurrently(location, model_path):
    """Enroll CLIP_COUNT clips of one speaker from two verifiers, and return how many are stored."""
    with (
        earmark.Verifier(location, model_path) as first_verifier,
        earmark.Verifier(location) as second_verifier,
        ThreadPoolExecutor(4) as pool,
    ):
        first_verifier.enroll("cori", DEMO_DIRECTORY / "cori-1.opus")  # stores the model
        verifiers = itertools.cycle([first_verifier, second_verifier])
        futures = [
            pool.submit(next(verifiers).enroll, "ann", clip, force=True)
            for clip in make_distinct_clips(CLIP_COUNT)
        ]
        for future in futures:
            future.result()
        return len(first_verifier.history("ann"))


def test_repeatable_read_default_loses_no_enrollment(postgres_server, get_small_model_path):
    location = postgres_server.create_database()
    with psycopg.connect(location, autocommit=True) as connection:
        connection.execute(
            f"ALTER DATABASE {connection.info.dbname} "
            "SET default_transaction_isolation = 'repeatable read'"
        )

    assert enroll_concurrently(location, get_small_model_path("telephone")) == CLIP_COUNT


def test_transaction_pooling_loses_no_enrollment(postgres_server, get_small_model_path):
    with run_pgbouncer(postgres_server.create_database()) as location:
        assert enroll_concurrently(location, get_small_model_path("telephone")) == CLIP_COUNT


def test_stalled_writer_loses_lock(postgres_server, monkeypatch):
    monkeypatch.setattr(connection_module, "_IDLE_TIMEOUT_SECONDS", 1)
    location = postgres_server.create_database()

    with (
        SpeakerStore(location) as stalled_store,
        SpeakerStore(location) as waiting_store,
        pytest.raises(earmark.StoreError) as error_info,  # when the stalled writer commits
        stalled_store.open_transaction(),
        waiting_store.open_transaction(timeout=20),
    ):
        pass

    assert not isinstance(error_info.value, earmark.BusyError)
