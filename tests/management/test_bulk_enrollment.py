"""Bulk enrollment from a directory and over HTTP."""

import pytest

from support.files import DEMO_DIRECTORY, write_file
from support.speakers import LJSPEECH_1
from support.uploads import CORI, JOHN_1, JOHN_2


@pytest.fixture
def data_directory(tmp_path):
    """Three valid recordings of the speakers "john" and "lj"."""
    write_file(tmp_path / "data/john/1.opus", JOHN_1)
    write_file(tmp_path / "data/john/2.opus", JOHN_2)
    write_file(tmp_path / "data/lj.opus", LJSPEECH_1)
    return tmp_path / "data"


def test_enroll_lists_failures_and_adds_other_recordings(run_cli, data_directory):
    write_file(data_directory / "john/3.opus", CORI)
    write_file(data_directory / "ann/corrupt.wav", "no audio")

    result = run_cli(
        "enroll", "--from", data_directory, "--group", "staff", "--json", expected_status=1
    ).json

    assert result["speakers"] == 2
    assert result["added"] == 3
    assert result["skipped"] == 0
    assert [failure["speaker"] for failure in result["failed"]] == ["ann", "john"]
    assert "does not match john" in result["failed"][1]["cause"]
    assert len(run_cli("speakers", "list", "--group", "staff", "--json").json) == 2


def test_repeated_enroll_skips_files_without_analysis(run_cli, data_directory, monkeypatch):
    run_cli("enroll", "--from", data_directory, "--group", "staff")
    monkeypatch.setattr("earmark.management.bulk_enrollment.analyze_for_models", None)

    assert run_cli("enroll", "--from", data_directory, "--json").json["skipped"] == 3
    assert len(run_cli("speakers", "list", "--group", "staff", "--json").json) == 2


def test_repeated_enroll_applies_new_group(run_cli, data_directory):
    run_cli("enroll", "--from", data_directory, "--group", "staff")

    run_cli("enroll", "--from", data_directory, "--group", "team")

    test_path = DEMO_DIRECTORY / "ljspeech-2.opus"
    assert run_cli("identify", test_path, "--among", "team", "--json").json["speaker"] == "lj"


def test_http_enroll_lists_failures_and_records_key(verifier, client):
    verifier.enroll("john", JOHN_1)
    uploads = {"lj/a": LJSPEECH_1, "cori.opus": CORI, "corrupt/a": b"?"}

    response = client.post(
        "/v1/enroll?group=g", files=[("audio", item) for item in uploads.items()]
    )

    assert response.json()["added"] == 2
    assert [failure["speaker"] for failure in response.json()["failed"]] == ["corrupt"]
    assert {event["key"] for event in client.get("/v1/audit?limit=2").json()} == {"main"}
