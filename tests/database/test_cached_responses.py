"""Erasure of a speaker's name from the responses that are cached for idempotent retries."""

import json

import pytest
import sqlalchemy as sa

from earmark.database.schema import cached_responses
from earmark.management.enrollment import enroll_speaker
from earmark.management.erasure import delete_speaker
from earmark.store.speaker_store import SpeakerStore
from support.speakers import analyze_recording

# JSON, repr and SQL's LIKE each escape some of these.
NAMES = ["ann", "Zoë", 'O\'Neil "100%"', "corp\\ann", "علی\u200cرضا"]


@pytest.fixture
def store(store_location):
    """A store with the speaker "bob", whom the cached responses are about."""
    with SpeakerStore(store_location) as store:
        enroll_speaker(store, "bob", analyze_recording(1))
        yield store


def cache_response(store, key_digest, response, warned_speakers=()):
    with store.open_transaction() as transaction:
        transaction.idempotency.save_response(
            key_digest, "request", "bob", response, warned_speakers
        )


def find_response(store, key_digest):
    with store.open_transaction() as transaction:
        return transaction.idempotency.find_response(key_digest).response


def enroll_and_delete(store, name):
    enroll_speaker(store, name, analyze_recording(0))
    with store.open_transaction() as transaction:
        delete_speaker(transaction, name)


def test_delete_removes_only_warnings_about_speaker(store):
    for index, name in enumerate(NAMES):
        warnings = ["a duplicate of an enrolled voice", "too short", "a duplicate of cy"]
        cache_response(store, str(index), {"added": 1, "warnings": warnings}, [name, None, "cy"])

        enroll_and_delete(store, name)

        expected_response = {"added": 1, "warnings": ["too short", "a duplicate of cy"]}
        assert find_response(store, str(index)) == expected_response


def test_delete_removes_name_from_stored_json(store):
    cache_response(store, "key", {"warnings": ["a duplicate of Philippa"]}, ["Philippa"])

    enroll_and_delete(store, "Philippa")

    with store.open_snapshot() as snapshot:
        response_json = snapshot.idempotency.connection.scalar(
            sa.select(cached_responses.c.response)
        )
    assert "Philippa" not in response_json
    assert json.loads(response_json)["warnings"] == []


def test_delete_keeps_warnings_about_similar_name(store):
    response = {"warnings": ["a duplicate of anne", "planned.wav is too short"]}
    cache_response(store, "key", response, ["anne", None])

    enroll_and_delete(store, "ann")

    assert find_response(store, "key") == response


def test_delete_drops_warnings_of_row_without_warned_speakers(store):
    """Earlier releases cached the warnings alone, with the name as its `repr`."""
    for index, name in enumerate(NAMES):
        warning = f"clip.wav: this voice is enrolled as {name!r} too"
        cache_response(store, str(index), {"added": 1, "warnings": [warning]})

        enroll_and_delete(store, name)

        assert find_response(store, str(index)) == {"added": 1, "warnings": []}


def test_delete_clears_name_of_watchlist_hit(store):
    cache_response(store, "key", {"watchlist": {"speaker": "ann", "llr": 5.0}})

    enroll_and_delete(store, "ann")

    assert find_response(store, "key") == {"watchlist": {"speaker": "", "llr": 5.0}}
