"""A live call is one attempt and one audit event."""

import pytest

from support.calls import CORI_CALL, JOHN_CALL, JOHN_ENROLLMENT_PATHS, complete_call, drop_call
from support.servers import ApiClient
from support.uploads import CORI


@pytest.fixture
def client(verifier, store_location):
    """A client that is throttled after two rejections, on a store in which "john" is enrolled."""
    verifier.enroll("john", JOHN_ENROLLMENT_PATHS)
    with ApiClient(store_location, max_rejection_count=2) as client:
        yield client


def list_verification_outcomes(client):
    events = reversed(client.get("/v1/audit").json())
    return [event["outcome"] for event in events if event["action"] == "verify"]


def test_accepted_call_adapts_and_records_one_event(client):
    messages, close_code = complete_call(client, JOHN_CALL, name="john", adapt=True)

    ready, *updates, result = messages
    assert ready["event"] == "ready"
    assert updates[-1]["status"] == "accepted"
    assert result["adapted"]
    assert close_code == 1000
    assert list_verification_outcomes(client) == ["learnt, live and accepted"]


def test_call_status_has_result_until_speaker_is_deleted(client):
    messages, _ = complete_call(client, JOHN_CALL, name="john", id="call-1")

    status = client.get("/v1/calls/call-1").json()
    client.delete("/v1/speakers/john")

    assert status["speaker"] == "john"
    assert status["ended"] is True
    assert status["result"]["llr"] == messages[-1]["llr"]
    assert client.get("/v1/calls/call-1").status_code == 404


def test_rejected_calls_count_once_each_even_if_dropped(client):
    messages, _ = complete_call(client, CORI_CALL, name="john")
    drop_call(client, b"", name="john")  # no speech, so no attempt
    drop_call(client, CORI_CALL, name="john")

    (error,), close_code = complete_call(client, JOHN_CALL, name="john")

    assert not messages[-1]["accepted"]
    assert error["status"] == 429
    assert close_code == 1008
    assert list_verification_outcomes(client) == [
        "no match, live and rejected",
        "dropped, live and rejected",
        "throttled",
    ]


def test_dropped_call_changes_no_speaker(client, verifier):
    drop_call(client, JOHN_CALL, name="john", adapt=True, id="call-1")
    drop_call(client, CORI_CALL, name="cori", enroll=True, id="call-2")

    assert [(summary.speaker, summary.recordings) for summary in verifier.speakers()] == [
        ("john", 2)
    ]
    assert client.get("/v1/calls/call-1").status_code == 404
    assert client.get("/v1/calls/call-2").status_code == 404
    assert "earmark_live_sessions 0.0" in client.get("/metrics").text


def test_enrollment_call_adds_recording(client):
    messages, _ = complete_call(client, CORI_CALL, name="cori", enroll=True)

    assert messages[-1]["added"] == 1


def test_call_without_name_identifies(client, verifier):
    verifier.enroll("cori", CORI)

    messages, _ = complete_call(client, JOHN_CALL)

    assert messages[-1]["speaker"] == "john"
