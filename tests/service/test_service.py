"""The service returns the library's results, and audits what it does."""

import json
from dataclasses import asdict

import pytest

import earmark
from support.files import DEMO_DIRECTORY
from support.servers import ApiClient
from support.uploads import CORI, JOHN_1, JOHN_2


def test_decisions_equal_library_results(client, verifier):
    expected_decision = json.loads(json.dumps(asdict(verifier.verify("john", JOHN_2))))
    expected_comparison = vars(earmark.compare(JOHN_1, CORI))

    decision = client.post_audio("speakers/john/verify", JOHN_2)
    comparison = client.post("/v1/compare", files={"first": JOHN_1, "second": CORI}).json()

    assert decision == expected_decision
    assert comparison == expected_comparison


def test_identify_names_only_enrolled_speaker(client):
    assert client.post_audio("identify", JOHN_2)["speaker"] == "john"
    assert client.post_audio("identify", CORI)["speaker"] is None


def test_undo_removes_adapted_recording(client):
    assert client.post_audio("speakers/john/verify?adapt=true", JOHN_2)["adapted"]
    assert client.get("/v1/speakers").json()[0]["self_learnt"] == 1
    adapted_entry = client.get("/v1/speakers/john").json()["history"][1]

    response = client.post("/v1/speakers/john/undo")

    assert response.json() == {"removed": [adapted_entry["id"]]}


def test_export_restores_deleted_speaker(client, verifier):
    export = client.get("/v1/speakers/john/export").content

    assert client.delete("/v1/speakers/john").status_code == 204
    assert verifier.import_(export) == ["john"]


def test_enroll_other_speaker_requires_force(client):
    problem = client.post_audio("speakers/john/enroll", CORI, expected_status=422)
    enrollment = client.post_audio("speakers/john/enroll?force=true", CORI)

    assert problem["code"] == "mismatch"
    assert enrollment["added"] == 1


def test_enroll_with_one_invalid_recording_changes_nothing(client, verifier):
    problem = client.post_audio("speakers/john/enroll", JOHN_2, b"text", expected_status=422)

    assert problem["code"] == "audio"
    assert len(verifier.history("john")) == 1


def test_upload_name_is_not_treated_as_path(client, verifier, tmp_path):
    client.post_audio("speakers/cori/enroll", CORI, file_name=str(DEMO_DIRECTORY / "cori-1.opus"))

    with earmark.Verifier(tmp_path / "target.db") as target_verifier:
        assert earmark.reenroll(verifier, target_verifier).moved == []


def test_audit_lists_events_latest_first(client):
    client.post_audio("speakers/john/verify", CORI, headers={"Idempotency-Key": "1"})

    events = client.get("/v1/audit").json()

    assert [
        (event["key"], event["action"], event["speaker"], event["outcome"]) for event in events
    ] == [
        ("main", "verify", "john", "no match"),
        ("main", "enroll", "john", "added 1"),
        ("(library)", "keys", None, "added main"),
    ]


def test_delete_removes_name_from_audit_and_metrics(client):
    client.post_audio("speakers/john/verify", CORI, headers={"Idempotency-Key": "1"})

    client.delete("/v1/speakers/john")

    events = client.get("/v1/audit").json()
    metrics = client.get("/metrics").text
    assert len(events) == 4
    assert "john" not in json.dumps(events)
    assert 'earmark_requests_total{route="verify",status="200"} 1.0' in metrics
    assert "john" not in metrics


@pytest.mark.parametrize("limits", [{"max_recording_seconds": 3}, {"max_recording_count": 1}])
def test_enroll_over_audio_limit_returns_413(limits, tmp_path):
    with ApiClient(tmp_path / "voices.db", **limits) as client:
        client.post_audio("speakers/john/enroll", JOHN_1, JOHN_2, expected_status=413)


def test_identify_over_duration_limit_returns_413(tmp_path):
    with ApiClient(tmp_path / "voices.db", max_recording_seconds=3) as client:
        client.post_audio("identify", JOHN_1, expected_status=413)
