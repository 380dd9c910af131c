"""The service while another writer holds the store's lock."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

import earmark
from earmark.database.api_keys import Key
from earmark.service import deferred_writes
from earmark.service.limits import Limits
from earmark.service.service import Service
from earmark.store.speaker_store import SpeakerStore
from support.servers import wait_until
from support.uploads import CORI, JOHN_1, JOHN_2


@contextmanager
def hold_write_lock(location):
    with SpeakerStore(location) as store, store.open_transaction():
        yield


def post_concurrently(client, path, content, request_count):
    """Return the sorted status codes of concurrent, identical requests."""
    with ThreadPoolExecutor(request_count) as pool:
        futures = [
            pool.submit(client.post, f"/v1/{path}", files={"audio": content})
            for _ in range(request_count)
        ]
    return sorted(future.result().status_code for future in futures)


def test_locked_store_fails_enrollment_and_readiness(client, store_location, monkeypatch):
    monkeypatch.setattr(deferred_writes, "WRITE_TIMEOUT_SECONDS", 0.5)

    with hold_write_lock(store_location):
        assert client.get("/v1/health").status_code == 503
        assert post_concurrently(client, "speakers/john/enroll", JOHN_2, 3) == [503] * 3

    assert client.get("/v1/health").status_code == 200


def test_locked_store_verifies_throttles_and_audits_later(client, store_location):
    with hold_write_lock(store_location):
        decision = client.post_audio("speakers/john/verify", JOHN_2)
        statuses = post_concurrently(client, "speakers/john/verify", CORI, 7)

    assert decision["accepted"]
    assert statuses == [200] * 5 + [429] * 2
    wait_until(lambda: len(client.get("/v1/audit").json()) > 2)  # a read does not flush the queue
    assert len(client.get("/v1/audit").json()) == 10
    client.post_audio("speakers/john/verify", JOHN_2, expected_status=429)


def test_deferred_event_keeps_actor_and_reference(tmp_path):
    with SpeakerStore(tmp_path / "voices.db") as store:
        writer = deferred_writes.DeferredWriter(store)
        with hold_write_lock(tmp_path / "voices.db"), earmark.reference("ticket-1"):
            writer.record_event("kiosk", "compare", None, "match")

        with writer.open_transaction("main") as transaction:
            (event,) = transaction.audit.list_events(None, 10)

    assert event.key == "kiosk"
    assert event.reference == "ticket-1"


@pytest.mark.parametrize(
    "write",
    [
        lambda service, key: service.admin.enroll_in_bulk(key, [("cori", CORI)], None),
        lambda service, key: service.admin.purge_expired_speakers(key),
        lambda service, key: service.admin.run_migration_step(key, "cancel"),
    ],
    ids=["bulk_enrollment", "purge", "migration"],
)
def test_long_operations_flush_queue_first(write, tmp_path, monkeypatch):
    monkeypatch.setattr(deferred_writes.DeferredWriter, "_flush_until_empty", lambda _: None)
    key = Key("main", verify_only=False)
    with SpeakerStore(tmp_path / "voices.db") as store:
        service = Service(store, Limits())
        service.enroll_speaker(key, "john", [JOHN_1])
        with hold_write_lock(tmp_path / "voices.db"):
            service.writer.record_event("kiosk", "compare", None, "match")

        with suppress(earmark.UsageError):  # there is no migration to cancel
            write(service, key)

        assert service.admin.list_events(None, 10)[-2].action == "compare"
