"""A channel distortion that two recordings share must not make their speakers match."""

import itertools

import numpy as np
import pytest
from scipy import signal

import earmark
from support.audio import SAMPLE_RATE, make_audio, read_samples
from support.files import get_recording_path
from support.signals import SAMPLE_TIMES


def apply_band_pass(samples, low_hz, high_hz):
    sections = signal.butter(6, [low_hz, high_hz], "bandpass", fs=SAMPLE_RATE, output="sos")
    return signal.sosfilt(sections, samples)


HUM = signal.sawtooth(2 * np.pi * 120 * SAMPLE_TIMES)
DISTORTIONS = {
    "narrowband": lambda samples, noise: apply_band_pass(samples, 300, 3400),
    "white noise": lambda samples, noise: samples + 0.4 * samples.std() * noise,
    "hum": lambda samples, noise: samples + 0.3 * samples.std() * HUM,
    "low-pass": lambda samples, noise: (
        apply_band_pass(samples, 50, 1500) + 0.01 * samples.std() * noise
    ),
}


@pytest.mark.usefixtures("neural_model")
@pytest.mark.parametrize("distortion_name", DISTORTIONS)
@pytest.mark.parametrize(
    ("model_name", "max_false_accept_rate"), [("neural", 0.01), ("telephone", 0.07)]
)
def test_compare_rejects_impostors_on_same_channel(
    distortion_name, model_name, max_false_accept_rate
):
    model = earmark.Model.load(model_name)
    rng = np.random.default_rng(2)
    recordings = []
    for speaker_index in range(30):
        samples = read_samples(get_recording_path(speaker_index), 10)
        samples = DISTORTIONS[distortion_name](samples, rng.standard_normal(len(SAMPLE_TIMES)))
        recordings.append(earmark.hear(model, make_audio(samples)))

    decisions = [
        bool(earmark.compare(*pair, model=model)) for pair in itertools.combinations(recordings, 2)
    ]

    assert np.mean(decisions) <= max_false_accept_rate
