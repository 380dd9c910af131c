import numpy as np
import pytest
from scipy import signal

from earmark.features.pitch import track_pitch


@pytest.mark.parametrize("fundamental_hz", [80, 123, 210, 300])
def test_track_pitch_finds_fundamental_of_sawtooth(fundamental_hz):
    oversampled_wave = signal.sawtooth(2 * np.pi * fundamental_hz * np.arange(64000) / 64000)
    samples = signal.resample_poly(oversampled_wave, 1, 8).astype(np.float32)

    pitch_hz, aperiodicity = track_pitch(samples, 90)

    np.testing.assert_allclose(pitch_hz[2:], fundamental_hz, rtol=0.02)
    assert aperiodicity[2:].max() < 0.2


def test_track_pitch_reports_noise_as_aperiodic():
    samples = np.random.default_rng(0).standard_normal(8000, np.float32)

    _, aperiodicity = track_pitch(samples, 90)

    assert aperiodicity.min() > 0.4
