"""The options --channel and --encoding, and the errors that suggest them."""

from functools import partial

import av
import numpy as np
import pytest

from support.audio import SAMPLE_RATE, encode_audio, read_samples
from support.files import get_recording_path, get_shared_path, write_file


def encode_g722(samples):
    codec = av.CodecContext.create("g722", "w")
    codec.sample_rate = SAMPLE_RATE
    codec.layout = "mono"
    codec.format = "s16"
    frame = av.AudioFrame.from_ndarray((samples * 32767).astype(np.int16)[None], "s16", "mono")
    frame.rate = SAMPLE_RATE
    return b"".join(map(bytes, codec.encode(frame) + codec.encode(None)))


def create_raw_encoder(rate, subtype):
    return partial(encode_audio, rate=rate, file_format="RAW", subtype=subtype)


@pytest.fixture
def enrollment_path():
    return get_shared_path("awkward/enrolment.flac")


@pytest.mark.parametrize(
    ("file_name", "expected_message"),
    [("two-tracks.mp4", "--channel"), ("g722-tag-0064.wav", "G.722 or G.726")],
)
def test_compare_reports_cause_of_rejection(run_cli, enrollment_path, file_name, expected_message):
    test_path = get_shared_path(f"awkward/{file_name}")

    result = run_cli("compare", enrollment_path, test_path, expected_status=2)

    assert expected_message in result.stderr


def test_compare_applies_channel_to_stereo_file_only(run_cli, enrollment_path):
    stereo_path = get_shared_path("awkward/stereo-call.flac")

    run_cli("compare", enrollment_path, stereo_path, "--channel", 2, expected_status=0)


@pytest.mark.parametrize(
    ("encode_samples", "extension", "encoding_arguments"),
    [
        (create_raw_encoder(8000, "ULAW"), "ULAW", ["mulaw"]),
        (create_raw_encoder(8000, "ALAW"), "alaw", ["alaw"]),
        (create_raw_encoder(16000, "PCM_16"), "sln16", ["pcm16", "--rate", 16000]),
        (encode_g722, "g722", ["g722"]),
        (encode_audio, "ulaw", ["mulaw"]),  # a WAV header overrides both
    ],
)
def test_encoding_option_equals_file_extension(
    encode_samples, extension, encoding_arguments, run_cli, tmp_path
):
    content = encode_samples(read_samples(get_recording_path(0, chapter_index=1)))
    path_with_extension = write_file(tmp_path / f"call.{extension}", content)
    bare_path = write_file(tmp_path / "call", content)
    command = ("compare", "--json", get_recording_path(0))

    extension_result = run_cli(*command, path_with_extension)
    option_result = run_cli(*command, bare_path, "--encoding", *encoding_arguments)

    assert extension_result.json == option_result.json
