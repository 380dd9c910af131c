"""The format, level and channel layout of a recording hardly affect its LLR."""

import io
from functools import partial

import numpy as np
import pytest

import earmark
from support.audio import SAMPLE_RATE, encode_audio, make_audio, read_samples
from support.files import get_recording_path
from support.signals import SAMPLE_TIMES, WHITE_NOISE, encode_container


def pad_with_noise(samples, noise_std):
    padding = np.random.default_rng(1).normal(0, noise_std, 120 * SAMPLE_RATE)
    return make_audio(np.concatenate([padding, samples, padding]))


def append_loud_transient(samples):
    transient = 200 * WHITE_NOISE[:SAMPLE_RATE] * np.exp(-8 * SAMPLE_TIMES[:SAMPLE_RATE])
    return make_audio(np.concatenate([samples, transient]))


def make_stereo(left_samples, right_samples):
    return make_audio(np.column_stack([left_samples, right_samples]))


TRANSFORMS = {
    **{f"{rate} Hz": partial(encode_audio, rate=rate) for rate in (8000, 16000, 44100, 48000)},
    **{
        subtype: partial(encode_audio, subtype=subtype)
        for subtype in ("PCM_24", "FLOAT", "ULAW", "ALAW")
    },
    **{
        f"SPHERE {subtype}": partial(encode_audio, rate=8000, file_format="NIST", subtype=subtype)
        for subtype in ("PCM_16", "ULAW", "ALAW")
    },
    "FLAC": partial(encode_audio, file_format="FLAC"),
    "MP3": partial(encode_audio, rate=44100, file_format="MP3"),
    "padded MP3": lambda samples: encode_audio(samples, 44100, "MP3") + bytes(500),
    "M4A": partial(encode_container, container_format="mp4", codec="aac"),
    "WebM": partial(encode_container, container_format="webm", codec="libopus"),
    "file object": lambda samples: io.BytesIO(encode_audio(samples)),
    "delayed channel": lambda samples: make_stereo(samples, 0.5 * np.roll(samples, 480)),
    "silent channel": lambda samples: make_stereo(0 * samples, samples),
    "noise channel": lambda samples: make_stereo(np.resize(WHITE_NOISE, len(samples)), samples),
    "inverted channel": lambda samples: encode_audio(np.column_stack([samples, -samples])),
    "40 dB attenuation": lambda samples: make_audio(samples / 100),
    "DC offset": lambda samples: make_audio(samples + 0.3),
    "zero padding": partial(pad_with_noise, noise_std=0),
    "noise padding": partial(pad_with_noise, noise_std=3e-4),
    "loud transient": append_loud_transient,
    "int16": lambda samples: make_audio((samples * 32767).astype(np.int16)),
    "channels first": lambda samples: make_audio(np.asfortranarray(np.stack([samples, samples]))),
}


@pytest.mark.parametrize("transform_name", TRANSFORMS)
@pytest.mark.parametrize(("speaker_index", "is_target"), [(0, True), (1, False)])
def test_compare_is_invariant_to_input_transform(transform_name, speaker_index, is_target):
    enrollment_audio = make_audio(read_samples(get_recording_path(0)))
    test_samples = read_samples(get_recording_path(speaker_index, chapter_index=1))
    baseline = earmark.compare(enrollment_audio, make_audio(test_samples))

    comparison = earmark.compare(enrollment_audio, TRANSFORMS[transform_name](test_samples))

    assert baseline.accepted == is_target
    assert comparison.accepted == is_target
    assert comparison.llr == pytest.approx(baseline.llr, abs=0.5, rel=0.15)
