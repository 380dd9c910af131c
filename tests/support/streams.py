"""Audio for live sessions."""

import numpy as np

import earmark
from support.audio import encode_telephone_audio, read_samples
from support.files import get_recording_path


def read_speech(speaker_index, recording_index=1, seconds=None):
    """Return the float32 samples of a recording from corpus/dev, at a standard level."""
    samples = read_samples(get_recording_path(speaker_index, 0, recording_index), seconds)
    return samples * np.float32(0.05 / samples.std())


def make_telephone_input(samples):
    return earmark.Input(encode_telephone_audio(samples), encoding="mulaw")
