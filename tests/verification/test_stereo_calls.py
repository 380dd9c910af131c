"""Calls with an agent on one channel and the caller on the other."""

import io
from functools import cache

import numpy as np
import pytest

import earmark
from support.audio import SAMPLE_RATE, encode_audio, make_audio, read_samples
from support.conversations import AGENT, ANN, BOB, normalize_level
from support.files import get_recording_path, write_file
from support.servers import ApiClient

TURN_SECONDS = 7


def read_turn(speaker_index, recording_index):
    path = get_recording_path(speaker_index, recording_index=recording_index)
    return normalize_level(read_samples(path, TURN_SECONDS))


def make_stereo_call(left_samples, right_samples, pause_seconds=0):
    """Return samples in which the right channel speaks after the left one."""
    right_start_index = len(left_samples) + pause_seconds * SAMPLE_RATE
    samples = np.zeros((right_start_index + len(right_samples), 2), np.float32)
    samples[: len(left_samples), 0] = left_samples
    samples[right_start_index:, 1] = right_samples
    return samples


def encode_call(recording_index, caller_index=ANN):
    """Return a WAV file with the agent on channel 1 and the caller on channel 2."""
    turns = read_turn(AGENT, recording_index), read_turn(caller_index, recording_index)
    return encode_audio(make_stereo_call(*turns))


@cache
def analyze_call(model, recording_index, caller_index=ANN):
    return earmark.hear(model, encode_call(recording_index, caller_index))


@cache
def analyze_agent(model):
    return earmark.hear(model, make_audio(read_turn(AGENT, 0)))


@pytest.fixture
def store_path(tmp_path):
    return tmp_path / "voices.db"


@pytest.fixture
def verifier(neural_model, store_path):
    with earmark.Verifier(store_path, neural_model) as verifier:
        verifier.enroll("agent", analyze_agent(neural_model), group="ignored")
        yield verifier


def test_operations_use_caller_channel(verifier, neural_model):
    verifier.enroll("ann", analyze_call(neural_model, 1))

    assert verifier.verify("ann", analyze_call(neural_model, 2), adapt=True).adapted
    assert verifier.identify(analyze_call(neural_model, 3)).speaker == "ann"
    assert not verifier.verify("ann", analyze_call(neural_model, 2, BOB))
    assert [entry.channel for entry in verifier.history("ann")] == [2, 2]
    assert verifier.verify("ann", make_audio(read_turn(ANN, 1))).reason == "replay"


@pytest.mark.parametrize("echo_gain", [0, 0.1])
def test_enroll_keeps_chunks_before_second_channel_speaks(verifier, echo_gain):
    caller_samples = read_turn(ANN, 1)
    samples = make_stereo_call(caller_samples, read_turn(AGENT, 1), pause_seconds=30)
    samples[: len(caller_samples), 1] = echo_gain * caller_samples
    samples[-2 * SAMPLE_RATE :, 0] = read_turn(ANN, 2)[: 2 * SAMPLE_RATE]

    enrollment = verifier.enroll("ann", make_audio(samples))

    assert enrollment.speech_seconds > TURN_SECONDS / 2
    assert verifier.history("ann")[0].channel == 1


@pytest.mark.parametrize("speaker_indices", [(BOB, ANN), (AGENT, AGENT)], ids=["two", "none"])
def test_enroll_requires_exactly_one_caller_channel(verifier, speaker_indices):
    samples = make_stereo_call(*map(read_turn, speaker_indices, (1, 2), strict=True))

    with pytest.raises(earmark.ChannelError) as error_info:
        verifier.enroll("ann", make_audio(samples))

    assert error_info.value.about == "channel"


def test_channel_option_selects_from_analyzed_call(verifier, neural_model):
    recording = analyze_call(neural_model, 1)

    with pytest.raises(earmark.ChannelError):
        verifier.enroll("agent", recording)
    with pytest.raises(earmark.SpeechError, match="channel 3"):
        verifier.enroll("agent", recording, channel=3)
    verifier.enroll("agent", recording, channel="left")

    assert verifier.history("agent")[-1].channel == 1


@pytest.mark.parametrize("is_analyzed", [False, True])
def test_compare_and_diarize_require_channel(verifier, neural_model, is_analyzed):
    call = analyze_call(neural_model, 1) if is_analyzed else encode_call(1)

    with pytest.raises(earmark.ChannelError):
        earmark.compare(call, analyze_agent(neural_model))
    with pytest.raises(earmark.ChannelError):
        verifier.diarize(call)


def test_bulk_enrollment_skips_enrolled_call_without_analysis(verifier, tmp_path, monkeypatch):
    recordings = [("ann", write_file(tmp_path / "call.wav", encode_call(1)))]

    assert verifier.enroll_many(recordings).added == 1
    monkeypatch.setattr("earmark.management.bulk_enrollment.analyze_for_models", None)
    assert verifier.enroll_many(recordings).skipped == 1


def test_migration_uses_caller_channel_of_stream(verifier):
    verifier.start_move("telephone")

    verifier.enroll("ann", io.BytesIO(encode_call(1)))

    assert verifier.move_progress().waiting == ["agent"]
    assert verifier.verify("ann", encode_call(2)).model == "telephone"


def test_service_uses_caller_channel(verifier, store_path):
    headers = {"Idempotency-Key": "1"}
    with ApiClient(store_path) as client:
        client.post_audio("speakers/ann/enroll", encode_call(1), headers=headers)
        # Only the caller's channel differs.
        client.post_audio(
            "speakers/ann/enroll", encode_call(1, BOB), headers=headers, expected_status=422
        )

        assert client.post_audio("speakers/ann/verify", encode_call(2))["accepted"]
        assert client.post_audio("identify", encode_call(2))["speaker"] == "ann"
