"""The neural VAD and the music detector, on non-speech and on unvoiced speech."""

import numpy as np
import pytest
from scipy import linalg, signal

import earmark
from support.audio import SAMPLE_RATE, make_audio, read_samples
from support.conversations import ANN, read_sound
from support.files import get_recording_path


def simulate_whisper(samples, frame_size=400, lpc_order=18):
    """Resynthesize speech by exciting each frame's LPC filter with white noise."""
    rng = np.random.default_rng(0)
    window = np.hanning(frame_size)
    whisper = np.zeros(len(samples))
    for start in range(0, len(samples) - frame_size, frame_size // 2):
        frame = np.diff(samples[start : start + frame_size], prepend=0) * window
        autocorrelation = np.correlate(frame, frame, "full")[frame_size - 1 :][: lpc_order + 1]
        autocorrelation[0] += 1e-9
        coefficients = linalg.solve_toeplitz(autocorrelation[:-1], autocorrelation[1:])
        excitation = rng.standard_normal(frame_size)
        noise = signal.lfilter([1], np.r_[1, -coefficients], excitation) * window
        whisper[start : start + frame_size] += noise * frame.std() / noise.std()
    return whisper


@pytest.mark.parametrize(
    "sound_name", ["music/robot-dity", "music/system", "music/vibe-ace", "noise/washing-machine"]
)
def test_hear_rejects_music_and_noise(sound_name, neural_model):
    audio = make_audio(read_sound(sound_name)[: 30 * SAMPLE_RATE])

    with pytest.raises(earmark.SpeechError):
        earmark.hear(neural_model, audio)


def test_hear_detects_whispered_speech(neural_model):
    whisper = simulate_whisper(read_samples(get_recording_path(ANN), 8))

    recording = earmark.hear(neural_model, make_audio(whisper))

    assert recording.evidence.seconds > 4
