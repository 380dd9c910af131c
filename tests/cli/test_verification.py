"""The `enroll`, `verify`, `identify` and `compare` commands."""

import subprocess
import sys

import pytest

from support.files import DEMO_DIRECTORY

JOHN_1 = DEMO_DIRECTORY / "john-1.opus"
JOHN_2 = DEMO_DIRECTORY / "john-2.opus"
JOHN_3 = DEMO_DIRECTORY / "john-3.opus"
CORI = DEMO_DIRECTORY / "cori-1.opus"
COMPARISON_KEYS = {"accepted", "llr", "threshold", "speech_seconds", "reason", "model"}
DECISION_KEYS = COMPARISON_KEYS | {"recordings", "adapted", "voices", "turns", "watchlist"}


@pytest.fixture
def _enroll_john(run_cli):
    run_cli("enroll", "john", JOHN_1)


def test_enroll_reports_recording_count(run_cli):
    assert run_cli("enroll", "john", JOHN_1, "--json").json["recordings"] == 1


@pytest.mark.usefixtures("_enroll_john")
def test_enroll_mismatched_voice_requires_force(run_cli):
    result = run_cli("enroll", "john", CORI, expected_status=2)

    assert "--force" in result.stderr
    assert run_cli("enroll", "john", CORI, "--force", "--json").json["added"] == 1


@pytest.mark.usefixtures("_enroll_john")
def test_verify_prints_decision_keys(run_cli):
    assert set(run_cli("verify", "john", JOHN_2, "--adapt", "--json").json) == DECISION_KEYS


@pytest.mark.usefixtures("_enroll_john")
def test_verify_impostor_exits_1(run_cli):
    assert run_cli("verify", "john", CORI, expected_status=1).stdout.startswith("rejected")


@pytest.mark.usefixtures("_enroll_john")
def test_identify_names_enrolled_speaker(run_cli):
    assert run_cli("identify", JOHN_3, "--json").json["speaker"] == "john"


@pytest.mark.usefixtures("_enroll_john")
def test_identify_unknown_speaker_prints_nobody(run_cli):
    assert run_cli("identify", CORI).stdout.startswith("nobody")


def test_identify_quotes_speaker_named_nobody(run_cli):
    run_cli("enroll", "nobody", JOHN_1)

    assert run_cli("identify", JOHN_2).stdout.startswith('"nobody"')


def test_compare_prints_comparison_keys(run_cli):
    comparison = run_cli("compare", JOHN_1, CORI, "--json", expected_status=1).json

    assert set(comparison) == COMPARISON_KEYS


def test_compare_derives_threshold_from_costs(run_cli):
    comparison = run_cli("compare", JOHN_1, JOHN_2, "--prior", 0.5, "--cost-miss", 1, "--json").json

    assert comparison["threshold"] == 0


def test_compare_reads_standard_input():
    command = [sys.executable, "-m", "earmark", "compare", JOHN_1, "-"]

    stdout = subprocess.check_output(command, input=JOHN_2.read_bytes())

    assert stdout.startswith(b"accepted")
