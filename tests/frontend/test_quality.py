"""The wideband score depends on the signal's bandwidth, not on the file's sample rate."""

import pytest

import earmark
from earmark.frontend.quality import QualityEstimator
from earmark.pipeline.speech_loader import load_speech
from support.audio import SAMPLE_RATE, encode_audio, read_samples
from support.files import get_recording_path


def estimate_wideband_score(source):
    speech = load_speech(earmark.Input(source), SAMPLE_RATE)
    return QualityEstimator().estimate_conditions(speech).wideband_score


def test_wideband_speech_scores_one():
    assert estimate_wideband_score(get_recording_path(0)) == 1


@pytest.mark.parametrize(("sample_rate", "gain"), [(44100, 1), (SAMPLE_RATE, 0.01)])
def test_upsampled_narrowband_speech_scores_zero(sample_rate, gain):
    narrowband_file = encode_audio(read_samples(get_recording_path(0)), 8000)
    samples = load_speech(earmark.Input(narrowband_file), SAMPLE_RATE).samples

    assert estimate_wideband_score(encode_audio(gain * samples, sample_rate)) == 0
