"""Watchlist hits and takeovers, as each kind of key and the audit trail see them."""

import numpy as np
import pytest

import earmark
from support.audio import encode_telephone_audio
from support.calls import CORI_CALL, JOHN_CALL, complete_call, drop_call
from support.conversations import ANN, BOB
from support.servers import ApiClient
from support.streams import make_telephone_input, read_speech
from support.uploads import JOHN_1, JOHN_2


@pytest.fixture
def kiosk_client(client, store_location):
    """A verify-only client. John's voice is in the group "fraud", and in "john" but not "cori"."""
    with earmark.Verifier(store_location) as verifier:
        verifier.enroll("fraudster", JOHN_1, group="fraud")
        verifier.enroll("cori", earmark.Input(CORI_CALL, encoding="mulaw"))
    with ApiClient(
        store_location, "kiosk", verify_only=True, max_rejection_count=2
    ) as kiosk_client:
        yield kiosk_client


def list_outcomes(client, action):
    events = reversed(client.get("/v1/audit").json())
    return [event["outcome"] for event in events if event["action"] == action]


def test_hit_looks_like_no_match_in_response_and_its_replay(client, kiosk_client):
    path = "speakers/john/verify?watchlist=fraud"
    expected_response = kiosk_client.post_audio("speakers/cori/verify", JOHN_2)

    responses = [
        kiosk_client.post_audio(path, JOHN_2, headers={"Idempotency-Key": "retry"})
        for _ in range(2)
    ]

    assert responses == [expected_response] * 2
    assert list_outcomes(client, "verify") == ["no match", "watchlist"]
    assert client.post_audio(path, JOHN_2)["reason"] == "watchlist"
    assert 'action="verify",outcome="watchlist"} 1.0' in client.get("/metrics").text


def test_hit_looks_like_no_match_in_call_and_its_status(client, kiosk_client):
    hit_call = complete_call(kiosk_client, JOHN_CALL, name="john", watchlist="fraud", id="hit")
    impostor_call = complete_call(kiosk_client, JOHN_CALL, name="cori", id="impostor")

    assert hit_call == impostor_call
    assert kiosk_client.get("/v1/calls/hit").json() == kiosk_client.get("/v1/calls/impostor").json()
    status = client.get("/v1/calls/hit")
    assert status.json()["reason"] == status.json()["result"]["reason"] == "watchlist"
    assert status.json()["watchlist"] is True
    assert "fraudster" not in status.text


def test_hits_count_toward_rejection_limit(client, kiosk_client):
    kiosk_client.post_audio("speakers/john/verify?watchlist=fraud", JOHN_2)
    drop_call(kiosk_client, JOHN_CALL, name="john", watchlist="fraud")

    kiosk_client.post_audio("speakers/john/verify", JOHN_2, expected_status=429)

    assert list_outcomes(client, "verify") == [
        "watchlist",
        "dropped, live and rejected, watchlist",
        "throttled",
    ]


@pytest.mark.parametrize(
    ("options", "is_verify_only", "expected_outcome"),
    [
        ({"name": "ann"}, True, "speaker changed, live and rejected"),
        ({}, False, "speaker changed"),
    ],
)
def test_takeover_rejects_result_and_status(
    neural_model, tmp_path, options, is_verify_only, expected_outcome
):
    location = tmp_path / "voices.db"
    with earmark.Verifier(location) as verifier:
        verifier.enroll("ann", make_telephone_input(read_speech(ANN, 0)))
        verifier.enroll("bob", make_telephone_input(read_speech(BOB, 0)))
    audio = encode_telephone_audio(np.concatenate([read_speech(ANN, 1, 8), read_speech(BOB, 1, 8)]))

    with ApiClient(location, "caller", verify_only=is_verify_only) as client:
        messages, _ = complete_call(client, audio, id="call-1", **options)
        status = client.get("/v1/calls/call-1").json()

    assert messages[-1]["reason"] == "speaker changed"
    assert (status["status"], status["reason"]) == ("rejected", "speaker changed")
    assert status["result"]["reason"] == "speaker changed"
    assert not status.get("speaker")
    with earmark.Verifier(location) as verifier:
        (event,) = verifier.audit(limit=1)
    assert event.outcome == expected_outcome
