"""Valid audio files with properties that decoders commonly mishandle."""

import io
import subprocess
import sys

import av
import numpy as np
import pytest

import earmark
from earmark.audio.decode import decode_audio
from support.audio import encode_audio, read_samples
from support.files import DEMO_DIRECTORY, get_shared_path, write_file

PEAK_MEMORY_SCRIPT = r"""
import re, sys
from earmark.audio.decode import decode_audio

decode_audio(sys.argv[1], 8000)
print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""


def make_cover_art_tag(side_pixels):
    """Return an ID3v2.3 tag with four square PNG images."""
    file = io.BytesIO()
    with av.open(file, "w", "image2pipe") as container:
        stream = container.add_stream("png")
        stream.cctx.width = side_pixels
        stream.cctx.height = side_pixels
        stream.cctx.pix_fmt = "rgb24"
        pixels = np.zeros((side_pixels, side_pixels, 3), np.uint8)
        image = av.VideoFrame.from_ndarray(pixels, "rgb24")
        container.mux(stream.encode(image) + stream.encode(None))
    picture = b"\0image/png\0\3\0" + file.getvalue()
    frames = (b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture) * 4
    synchsafe_size = bytes(len(frames) >> shift & 127 for shift in (21, 14, 7, 0))
    return b"ID3\3\0\0" + synchsafe_size + frames


def measure_decoding_peak_kb(path):
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, path]))


@pytest.mark.usefixtures("neural_model")
@pytest.mark.parametrize("model_name", ["neural", "telephone"])
@pytest.mark.parametrize(
    ("file_name", "input_options", "min_speech_seconds"),
    [
        ("two-tracks.mp4", {"channel": 2}, 5),
        ("first-track-silent.mp4", {}, 5),
        ("joined-chunks.wav", {}, 7),
        ("call.ulaw", {}, 7),
        ("rate-change.mp3", {}, 7),
        ("opens-silent.aac", {"max_seconds": 300}, 5),
        ("loud-hum.flac", {}, 7),
    ],
)
def test_compare_accepts_unusual_file(file_name, input_options, min_speech_seconds, model_name):
    enrollment_path = get_shared_path("awkward/enrolment.flac")
    test_input = earmark.Input(get_shared_path(f"awkward/{file_name}"), **input_options)

    comparison = earmark.compare(enrollment_path, test_input, model=model_name)

    assert comparison.accepted
    assert comparison.speech_seconds > min_speech_seconds


def test_decode_skips_cover_art(tmp_path):
    content = encode_audio(read_samples(DEMO_DIRECTORY / "john-1.opus"), 44100, "MP3")
    plain_path = write_file(tmp_path / "plain.mp3", content)
    tagged_path = write_file(tmp_path / "tagged.mp3", make_cover_art_tag(8000) + content)

    extra_kb = measure_decoding_peak_kb(tagged_path) - measure_decoding_peak_kb(plain_path)

    assert extra_kb < 30_000


def test_decode_with_infinite_span_end_reads_to_eof():
    path = DEMO_DIRECTORY / "john-1.opus"

    samples = decode_audio(path, 8000, span=(1, np.inf))

    np.testing.assert_array_equal(samples, decode_audio(path, 8000, span=(1, None)))
