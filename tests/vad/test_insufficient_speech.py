"""Synthetic non-speech signals and very short recordings raise `SpeechError`."""

import numpy as np
import pytest
from scipy import signal

import earmark
from earmark.audio.sources import Input
from earmark.pipeline.speech_loader import load_speech
from support.audio import SAMPLE_RATE, encode_audio, make_audio, read_samples
from support.files import DEMO_DIRECTORY
from support.signals import SAMPLE_TIMES, WHITE_NOISE, make_tones

PULSE_MASK = SAMPLE_TIMES % 1 < 0.4
DTMF_TONES = np.where(SAMPLE_TIMES % 0.6 < 0.3, make_tones(697, 1209), make_tones(852, 1477))
NON_SPEECH_SIGNALS = {
    "silence": np.zeros_like(SAMPLE_TIMES),
    "DC": np.full_like(SAMPLE_TIMES, 0.5),
    "hum": make_tones(50, 100, 150),
    "tone": make_tones(440),
    "amplitude-modulated tone": make_tones(300) * (0.3 + make_tones(3)),
    "ringback tone": make_tones(440, 480) * PULSE_MASK + WHITE_NOISE / 50,
    "pulsed tone in noise": make_tones(1000) * PULSE_MASK + WHITE_NOISE / 8,
    "DTMF": DTMF_TONES * (SAMPLE_TIMES % 0.3 < 0.15),
    "pulsed sawtooth": (
        signal.sawtooth(2 * np.pi * 120 * SAMPLE_TIMES) * PULSE_MASK + WHITE_NOISE / 50
    ),
    "chirp": signal.chirp(SAMPLE_TIMES, 100, 10, 3000),
    "white noise": WHITE_NOISE,
    "low-frequency noise": signal.lfilter([1], [1, -0.99], WHITE_NOISE),
    "noise bursts": WHITE_NOISE * PULSE_MASK,
}


@pytest.mark.parametrize("signal_name", NON_SPEECH_SIGNALS)
def test_load_speech_rejects_non_speech(signal_name):
    with pytest.raises(earmark.SpeechError, match="no speech"):
        load_speech(Input(make_audio(NON_SPEECH_SIGNALS[signal_name])), 8000)


@pytest.mark.parametrize("make_source", [make_audio, encode_audio])
@pytest.mark.parametrize("sample_count", [0, 7, 399, 400])
@pytest.mark.parametrize("sample_rate", [8000, SAMPLE_RATE])
def test_load_speech_rejects_at_most_one_frame(make_source, sample_count, sample_rate):
    source = make_source(WHITE_NOISE[:sample_count])

    with pytest.raises(earmark.SpeechError, match=r"too little speech: found 0.00 s, need 0.5 s"):
        load_speech(Input(source), sample_rate)


def test_load_speech_rejects_single_syllable():
    syllable = read_samples(DEMO_DIRECTORY / "john-1.opus")[SAMPLE_RATE // 4 :][:4800]
    samples = np.zeros(2 * SAMPLE_RATE)
    samples[SAMPLE_RATE : SAMPLE_RATE + len(syllable)] = syllable

    with pytest.raises(earmark.SpeechError, match=r"too little speech: found 0\.[1-3]\d s"):
        load_speech(Input(make_audio(samples)), 8000)
