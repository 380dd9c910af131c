"""What a verify-only key may do and see."""

import json

import pytest

from earmark.countermeasures.registry import COUNTERMEASURES
from earmark.database.api_keys import Key
from earmark.service.permissions import redact_response
from support.calls import CORI_CALL, JOHN_CALL, complete_call
from support.servers import ApiClient
from support.uploads import CORI, JOHN_2

VERIFY_ONLY_KEY = Key("kiosk", verify_only=True)


@pytest.fixture
def kiosk_client(client, store_location):
    """A client with a verify-only key, which is throttled after two rejections."""
    with ApiClient(
        store_location, "kiosk", verify_only=True, max_rejection_count=2
    ) as kiosk_client:
        yield kiosk_client


def test_verify_returns_only_four_fields(kiosk_client):
    response = kiosk_client.post_audio("speakers/john/verify", JOHN_2)

    assert set(response) == {"accepted", "reason", "speech_seconds", "model"}


def test_verify_with_adapt_or_threshold_returns_403(kiosk_client):
    for query in "adapt=true", "threshold=-99":
        kiosk_client.post_audio(f"speakers/john/verify?{query}", JOHN_2, expected_status=403)


def test_verify_unknown_name_looks_like_rejection(client, kiosk_client):
    responses = {
        name: [
            kiosk_client.post_audio(f"speakers/{name}/verify", CORI, expected_status=status)
            for status in (200, 200, 429)
        ]
        for name in ("john", "joan")
    }

    assert responses["john"][:2] == responses["joan"][:2]
    events = client.get("/v1/audit?limit=4").json()
    assert [(event["speaker"], event["outcome"]) for event in events] == [
        (None, "throttled"),
        (None, "unknown name"),
        (None, "unknown name"),
        ("john", "throttled"),
    ]


def test_call_to_unknown_name_looks_like_rejection(kiosk_client):
    enrolled_name_call = complete_call(kiosk_client, CORI_CALL, name="john", id="known")
    unknown_name_call = complete_call(kiosk_client, CORI_CALL, name="nobody", id="unknown")

    status = kiosk_client.get("/v1/calls/known")
    assert enrolled_name_call == unknown_name_call
    assert status.json() == kiosk_client.get("/v1/calls/unknown").json()
    assert "llr" not in json.dumps(enrolled_name_call)
    assert "llr" not in status.text


def test_call_other_than_plain_verification_returns_403(kiosk_client):
    for options in {}, {"name": "john", "adapt": True}, {"name": "new", "enroll": True}:
        (error,), _ = complete_call(kiosk_client, b"", **options)

        assert error["status"] == 403


def test_call_is_isolated_from_other_keys(client, kiosk_client):
    complete_call(client, JOHN_CALL, name="john", id="call-1")

    (error,), _ = complete_call(kiosk_client, b"", name="john", id="call-1")

    assert kiosk_client.get("/v1/calls/call-1").status_code == 404
    assert error["status"] == 409


@pytest.mark.parametrize(
    ("reason", "expected_reason"),
    [
        ("match", "match"),
        ("replay", "replay"),
        ("new check", "new check"),
        ("speaker changed", "speaker changed"),
        ("watchlist", "no match"),
        ("small store", "no match"),
        ("same words", "no match"),
    ],
)
def test_redact_response_hides_watchlist_and_penalties(reason, expected_reason, monkeypatch):
    monkeypatch.setitem(COUNTERMEASURES, "new check", object())

    response = redact_response(VERIFY_ONLY_KEY, {"reason": reason, "llr": 1.0})

    assert response == {"reason": expected_reason}
