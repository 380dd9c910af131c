"""Read and encode test audio. Samples are mono float32 at SAMPLE_RATE."""

import io
from functools import cache

import numpy as np
import soundfile
import soxr

import earmark
from support.files import list_chapters

SAMPLE_RATE = 16000


@cache
def _decode_file(path):
    return soundfile.read(path, dtype="float32")[0]


def read_samples(path, seconds=None):
    """Return a copy of the first `seconds` of a file, or of all of it."""
    return _decode_file(path)[: seconds and int(seconds * SAMPLE_RATE)].copy()


def make_audio(samples, rate=SAMPLE_RATE):
    return earmark.Audio(samples, rate)


def encode_audio(samples, rate=SAMPLE_RATE, file_format="WAV", subtype=None):
    """Return the content of an audio file, resampled to `rate`."""
    file = io.BytesIO()
    resampled = soxr.resample(samples, SAMPLE_RATE, rate).clip(-1, 1)
    soundfile.write(file, resampled, rate, subtype, format=file_format)
    return file.getvalue()


def encode_telephone_audio(samples, subtype="ULAW"):
    """Return headerless audio at 8 kHz."""
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(samples, SAMPLE_RATE, 8000), 8000, subtype, format="RAW")
    return file.getvalue()


def make_distinct_clips(clip_count, seconds=3):
    """Return short WAV files that share no audio, from as many speakers as that takes."""
    chapters = (chapter for speaker in list_chapters("dev").values() for chapter in speaker)
    paths = (path for chapter in chapters for path in chapter)
    clips = (clip for path in paths for clip in np.array_split(read_samples(path), 5))
    return [encode_audio(next(clips)[: seconds * SAMPLE_RATE], 8000) for _ in range(clip_count)]
