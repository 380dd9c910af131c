"""Memory use, channel selection and crosstalk across the chunks of a long recording."""

import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from support.audio import SAMPLE_RATE, make_audio, read_samples
from support.files import get_recording_path


@contextmanager
def trace_memory():
    """Yield an object whose `peak_bytes` is set when the block ends."""
    usage = SimpleNamespace()
    tracemalloc.start()
    try:
        yield usage
    finally:
        usage.peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()


def measure_speech_seconds(audio):
    return earmark.hear(earmark.Model.load(), audio).evidence.seconds


@pytest.fixture(scope="module")
def pcm_samples():
    return (read_samples(get_recording_path(0), 20) * 9000).astype(np.int16)


@pytest.fixture(scope="module")
def baseline_peak_bytes(pcm_samples):
    """The peak memory for 70 repetitions of `pcm_samples`."""
    model = earmark.Model.load()
    audio = make_audio(np.tile(pcm_samples, 70))
    with trace_memory() as usage:
        earmark.hear(model, audio)
    return usage.peak_bytes


@pytest.fixture(scope="module")
def call_samples():
    """160 s each of a caller, an agent and silence."""
    return SimpleNamespace(
        caller=np.tile(read_samples(get_recording_path(0), 16), 10),
        agent=np.tile(read_samples(get_recording_path(1), 16), 10),
        silence=np.zeros(160 * SAMPLE_RATE, np.float32),
    )


def test_hear_uses_all_speech_in_bounded_memory(pcm_samples, baseline_peak_bytes):
    audio = make_audio(np.tile(pcm_samples, 140))
    expected_seconds = 140 * measure_speech_seconds(make_audio(pcm_samples))

    with trace_memory() as usage:
        speech_seconds = measure_speech_seconds(audio)

    assert speech_seconds == pytest.approx(expected_seconds, rel=0.02)
    assert usage.peak_bytes < 1.3 * baseline_peak_bytes


def test_hear_rejects_long_silence_in_bounded_memory(baseline_peak_bytes):
    audio = make_audio(np.broadcast_to(np.int16(0), (3600 * 8000, 2)), 8000)

    with trace_memory() as usage, pytest.raises(earmark.SpeechError):
        measure_speech_seconds(audio)

    assert usage.peak_bytes < 3 * baseline_peak_bytes


def test_compare_rejects_channels_active_in_different_chunks(call_samples):
    left = np.r_[call_samples.caller, call_samples.silence, call_samples.silence]
    right = np.r_[call_samples.silence, call_samples.silence, call_samples.agent]

    with pytest.raises(earmark.ChannelError):
        earmark.compare(get_recording_path(0, chapter_index=1), make_audio(np.c_[left, right]))


@pytest.mark.parametrize("is_crosstalk_first", [False, True])
def test_hear_drops_crosstalk_chunks(call_samples, is_crosstalk_first):
    blocks = [call_samples.caller, call_samples.silence, call_samples.agent / 100]
    samples = np.concatenate(blocks[::-1] if is_crosstalk_first else blocks)
    expected_seconds = measure_speech_seconds(make_audio(call_samples.caller))

    speech_seconds = measure_speech_seconds(make_audio(samples))

    assert speech_seconds == pytest.approx(expected_seconds, rel=0.03)
