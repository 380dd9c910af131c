"""The filter bank, and the MFCCs computed from it, against kaldi-native-fbank."""

import kaldi_native_fbank as kaldi
import numpy as np
import pytest

from earmark.features.cepstra import compute_cepstra
from earmark.features.fbank import FilterBank
from earmark.frontend.log_mel import FAMILIES
from earmark.frontend.mfcc import FRONT_ENDS
from support.audio import read_samples
from support.files import DEMO_DIRECTORY

FILTER_BANKS = [front_end.filter_bank for front_end in (*FRONT_ENDS.values(), *FAMILIES.values())]


def compute_kaldi_features(extractor_type, options, filter_bank, samples):
    options.frame_opts.dither = 0
    options.frame_opts.samp_freq = filter_bank.sample_rate
    options.frame_opts.window_type = filter_bank.window
    options.mel_opts.num_bins = filter_bank.band_count
    options.mel_opts.low_freq = filter_bank.low_hz
    options.mel_opts.high_freq = filter_bank.high_hz
    extractor = extractor_type(options)
    extractor.accept_waveform(filter_bank.sample_rate, samples.tolist())
    extractor.input_finished()
    return np.array([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])


@pytest.fixture
def samples():
    """Speech on the int16 scale, with a DC offset and noise."""
    speech_samples = read_samples(DEMO_DIRECTORY / "john-1.opus", 4)
    noise = np.random.default_rng(0).normal(50, 20, len(speech_samples))
    return (32768 * speech_samples + noise).astype(np.float32)


@pytest.mark.parametrize("filter_bank", FILTER_BANKS, ids=str)
def test_log_energies_match_kaldi(filter_bank, samples):
    expected = compute_kaldi_features(kaldi.OnlineFbank, kaldi.FbankOptions(), filter_bank, samples)

    log_energies = filter_bank.compute_log_energies(samples)

    np.testing.assert_allclose(log_energies, expected, atol=5e-3)


def test_cepstra_match_kaldi(samples):
    filter_bank = FRONT_ENDS["pelecanos"].filter_bank
    options = kaldi.MfccOptions()
    options.num_ceps = 20
    options.cepstral_lifter = 0
    expected = compute_kaldi_features(kaldi.OnlineMfcc, options, filter_bank, samples)[:, 1:]

    cepstra = compute_cepstra(filter_bank.compute_log_energies(samples), 1, 19)

    np.testing.assert_allclose(cepstra, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("sample_count", "expected_frame_count"), [(0, 0), (199, 0), (200, 1), (279, 1), (280, 2)]
)
def test_compute_energies_omits_incomplete_frames(sample_count, expected_frame_count):
    filter_bank = FilterBank(8000, 24, 100, 3800)

    energies = filter_bank.compute_energies(np.ones(sample_count, np.float32))

    assert energies.shape == (expected_frame_count, 24)
