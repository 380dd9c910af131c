"""Selection of a channel in a stereo call between two speakers."""

import numpy as np
import pytest

import earmark
from earmark.audio.sources import Input
from earmark.pipeline.speech_loader import load_speech
from support.audio import make_audio, read_samples
from support.files import get_recording_path
from support.signals import SAMPLE_TIMES


@pytest.fixture(scope="module", params=[0, 0.1, 0.5], ids="crosstalk {}".format)
def stereo_call(request):
    """Two speakers who alternate with some overlap. The parameter is the gain of the crosstalk."""
    left = read_samples(get_recording_path(0), 10)
    left = left / left.std() * (SAMPLE_TIMES % 4 < 2.2)
    right = read_samples(get_recording_path(1), 10)
    right = right / right.std() * (SAMPLE_TIMES % 4 > 1.8)
    return make_audio(np.column_stack([left + request.param * right, right + request.param * left]))


def test_load_speech_requires_channel_for_two_speakers(stereo_call):
    with pytest.raises(earmark.ChannelError, match="choose a channel"):
        load_speech(Input(stereo_call), 8000)


@pytest.mark.parametrize("channel", [2, "2", "B", "right"], ids=repr)
def test_load_speech_selects_requested_channel(stereo_call, channel):
    expected_speech = load_speech(Input(make_audio(stereo_call.samples[:, 1])), 8000)

    speech = load_speech(Input(stereo_call, channel), 8000)

    assert speech.seconds == expected_speech.seconds


def test_load_speech_rejects_missing_channel(stereo_call):
    with pytest.raises(earmark.AudioError, match="no channel 3"):
        load_speech(Input(stereo_call, 3), 8000)


def test_load_speech_rejects_channel_zero(stereo_call):
    with pytest.raises(earmark.UsageError, match="count from 1"):
        load_speech(Input(stereo_call, 0), 8000)
