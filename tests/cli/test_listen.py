"""`earmark listen` on standard input."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from support.audio import encode_telephone_audio
from support.conversations import ANN, BOB
from support.streams import make_telephone_input, read_speech


@pytest.fixture
def run_listen(neural_model, run_cli, monkeypatch):
    """A function that pipes samples to `listen` and returns its events. "ann" is enrolled."""
    with earmark.Verifier() as verifier:
        verifier.enroll("ann", make_telephone_input(read_speech(ANN, 0)))

    def run_command(samples, *arguments, expected_status=0):
        buffer = io.BytesIO(encode_telephone_audio(samples))
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=buffer, isatty=lambda: False))
        output = run_cli(
            "listen", *arguments, "--encoding", "mulaw", expected_status=expected_status
        )
        return [json.loads(line) for line in output.stdout.splitlines()]

    return run_command


def test_listen_accepts_target_and_adapts(run_listen):
    *_, last_update, result = run_listen(read_speech(ANN, 1, 8), "ann", "--adapt")

    assert last_update["status"] == "accepted"
    assert result["event"] == "result"
    assert result["adapted"]


def test_listen_rejects_impostor_and_exits_1(run_listen):
    *_, last_update, _ = run_listen(read_speech(BOB, 1, 8), "ann", expected_status=1)

    assert last_update["status"] == "rejected"


def test_listen_rejects_takeover_and_exits_1(run_listen):
    samples = np.concatenate([read_speech(ANN, 1, 8), read_speech(BOB, 1, 8)])

    *_, result = run_listen(samples, "ann", expected_status=1)

    assert result["reason"] == "speaker changed"


def test_listen_identifies_speaker_that_it_enrolled(run_listen):
    *_, last_enrollment_update, _ = run_listen(read_speech(BOB, 0), "bob", "--enroll")
    *_, identification = run_listen(read_speech(BOB, 1, 8))

    assert last_enrollment_update["enough"]
    assert identification["speaker"] == "bob"
