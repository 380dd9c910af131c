"""Synthetic signals of 10 s at SAMPLE_RATE, and an encoder for container formats."""

import io

import av
import numpy as np

from support.audio import SAMPLE_RATE

SAMPLE_TIMES = np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE
WHITE_NOISE = np.random.default_rng(0).standard_normal(len(SAMPLE_TIMES)) / 5
CONTAINER_TITLE = "a title"


def make_tones(*frequencies_hz):
    """Return a sum of sine waves, each with an amplitude of 0.25."""
    return sum(np.sin(2 * np.pi * frequency * SAMPLE_TIMES) for frequency in frequencies_hz) / 4


def encode_container(samples, container_format, codec):
    """Return a file with a title tag, encoded by FFmpeg at 48 kHz from mono float32 `samples`."""
    file = io.BytesIO()
    with av.open(file, "w", format=container_format) as container:
        container.metadata["title"] = CONTAINER_TITLE
        stream = container.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.rate = SAMPLE_RATE
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
