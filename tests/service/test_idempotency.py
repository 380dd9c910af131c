"""Requests that are retried with an Idempotency-Key."""

import sqlalchemy as sa

from earmark.database.connection import Database
from support.uploads import JOHN_1, JOHN_2, JOHN_3


def post_idempotently(client, path, *contents, **options):
    """Post with `path` as the idempotency key."""
    return client.post_audio(path, *contents, headers={"Idempotency-Key": path}, **options)


def post_twice(client, path, *contents):
    response = post_idempotently(client, path, *contents)
    assert post_idempotently(client, path, *contents) == response
    return response


def dump_cached_responses(location):
    database = Database(location)
    try:
        with database.begin_read() as connection:
            return str(connection.execute(sa.text("SELECT * FROM answers")).all())
    finally:
        database.close()


def test_retry_returns_same_response_and_applies_once(client, verifier):
    enrollment = post_twice(client, "speakers/john/enroll", JOHN_2)
    decision = post_twice(client, "speakers/john/verify?adapt=true", JOHN_3)
    post_twice(client, "speakers/john/undo")

    assert enrollment["added"] == 1
    assert decision["adapted"]
    assert len(verifier.history("john")) == 2


def test_key_reused_for_other_request_returns_422(client):
    post_idempotently(client, "speakers/john/enroll", JOHN_2)

    post_idempotently(client, "speakers/john/enroll", JOHN_3, expected_status=422)


def test_enroll_retry_after_delete_returns_410(client, verifier):
    post_idempotently(client, "speakers/john/enroll", JOHN_2)
    verifier.delete("john")

    post_idempotently(client, "speakers/john/enroll", JOHN_2, expected_status=410)

    assert verifier.speakers() == []


def test_undo_retry_after_reenrollment_removes_nothing(client, verifier):
    client.post_audio("speakers/john/enroll", JOHN_2)
    first_response = post_idempotently(client, "speakers/john/undo")
    verifier.delete("john")
    verifier.enroll("john", [JOHN_1, JOHN_2])

    assert post_idempotently(client, "speakers/john/undo") == first_response
    assert len(verifier.history("john")) == 2


def test_delete_removes_name_from_cached_responses(client, verifier, store_location):
    post_idempotently(client, "speakers/john/enroll", JOHN_2)
    post_idempotently(client, "speakers/john/undo")
    enrollment = post_idempotently(client, "speakers/twin/enroll", JOHN_3)
    assert "'john'" in enrollment["warnings"][0]

    verifier.delete("john")

    assert [summary.speaker for summary in verifier.speakers()] == ["twin"]
    assert "john" not in dump_cached_responses(store_location)
