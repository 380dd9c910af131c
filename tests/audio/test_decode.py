"""Decoding of audio files, and the rejection of invalid or oversized input."""

import io
import os
import threading
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from scipy import signal

import earmark
from earmark.audio.decode import decode_audio
from earmark.audio.sources import Input
from earmark.pipeline.speech_loader import load_speech
from support.audio import SAMPLE_RATE, encode_audio, make_audio, read_samples
from support.files import DEMO_DIRECTORY, get_shared_path, write_file
from support.signals import CONTAINER_TITLE, WHITE_NOISE, encode_container, make_tones

SPEECH_PATH = DEMO_DIRECTORY / "john-1.opus"


@pytest.fixture(scope="module")
def m4a_content():
    return encode_container(read_samples(SPEECH_PATH), "mp4", "aac")


@pytest.fixture(scope="module")
def third_party_paths():
    """The test files of other projects' decoders."""
    paths = get_shared_path("formats").glob("*/*.*")
    paths = [path for path in paths if path.parent.name != "speech"]
    assert len(paths) > 15
    return paths


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_load_speech_does_not_modify_input_array(dtype):
    samples = (read_samples(SPEECH_PATH) * 9000).astype(dtype)
    original_samples = samples.copy()

    load_speech(Input(make_audio(samples)), SAMPLE_RATE)

    np.testing.assert_array_equal(samples, original_samples)


def test_compare_rejects_array_without_sample_rate():
    with pytest.raises(earmark.AudioError, match=r"Audio\(samples, rate\)"):
        earmark.compare(WHITE_NOISE, WHITE_NOISE)


def test_decode_ignores_misleading_extension(m4a_content, tmp_path):
    path = write_file(tmp_path / "Zoë's call.WAV", m4a_content)

    np.testing.assert_array_equal(decode_audio(path, 8000), decode_audio(m4a_content, 8000))


def test_decode_reads_named_pipe(m4a_content, tmp_path):
    pipe_path = tmp_path / "pipe"
    os.mkfifo(pipe_path)
    threading.Thread(target=pipe_path.write_bytes, args=[m4a_content]).start()

    np.testing.assert_array_equal(decode_audio(pipe_path, 8000), decode_audio(m4a_content, 8000))


@pytest.mark.parametrize("declared_size", [0, 0xFFFFFFFF])
def test_decode_reads_streamed_wav_without_length(declared_size):
    content = encode_audio(read_samples(SPEECH_PATH))
    size_field = declared_size.to_bytes(4, "little")
    streamed_content = content[:4] + size_field + content[8:40] + size_field + content[44:]

    samples = decode_audio(streamed_content, SAMPLE_RATE)

    np.testing.assert_allclose(samples, decode_audio(content, SAMPLE_RATE))


def test_decode_matches_pcm_reference_in_every_encoding():
    paths = sorted(get_shared_path("formats/speech").iterdir())
    assert len(paths) >= 16

    for path in paths:
        reference_name = "ref_pcm16_2ch.wav" if "2ch" in path.name else "ref_pcm16.wav"
        expected_samples = decode_audio(path.with_name(reference_name), 8000)

        samples = decode_audio(path, 8000)

        assert abs(samples.shape[1] - expected_samples.shape[1]) < 1600, path
        for channel, expected_channel in zip(samples, expected_samples, strict=False):
            norm_product = np.linalg.norm(channel) * np.linalg.norm(expected_channel)
            assert signal.correlate(channel, expected_channel).max() > 0.9 * norm_product, path


def test_decode_returns_channel_count_that_ffmpeg_reports(third_party_paths):
    for path in third_party_paths:
        if "192kHz" in path.name:
            continue
        with av.open(str(path)) as container:
            expected_count = container.streams.audio[0].codec_context.layout.nb_channels

        assert len(decode_audio(path, 8000)) == expected_count, path


def test_load_third_party_files_raises_only_speech_error(third_party_paths):
    for path in third_party_paths:
        try:
            assert load_speech(Input(path), 8000).seconds > 2, path
        except earmark.SpeechError:
            assert "reaper" not in path.name  # these files contain speech


@pytest.mark.parametrize(
    ("container_format", "codec"), [("mp4", "aac"), ("mp3", "mp3"), ("webm", "libopus")]
)
def test_decode_accepts_tags_that_are_not_utf8(container_format, codec):
    utf8_content = encode_container(make_tones(440).astype(np.float32), container_format, codec)
    latin1_content = utf8_content.replace(CONTAINER_TITLE.encode(), "à titré".encode("latin-1"))
    assert latin1_content != utf8_content

    samples = decode_audio(latin1_content, 8000)

    np.testing.assert_array_equal(samples, decode_audio(utf8_content, 8000))


@pytest.mark.parametrize("file_format", ["WAV", "MP3", "FLAC"])
def test_decode_with_span_equals_slice_of_whole_file(file_format):
    content = encode_audio(read_samples(SPEECH_PATH), file_format=file_format)

    samples = decode_audio(content, SAMPLE_RATE, span=(1.5, 4))

    np.testing.assert_array_equal(samples, decode_audio(content, SAMPLE_RATE)[:, 24000:64000])


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf])
def test_load_speech_rejects_non_finite_samples(invalid_value):
    samples = np.append(WHITE_NOISE, invalid_value)
    file = io.BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, "FLOAT", format="WAV")

    for source in make_audio(samples), file.getvalue():
        with pytest.raises(earmark.AudioError, match="NaN or infinity"):
            load_speech(Input(source), 8000)


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (make_audio(WHITE_NOISE, 4000), "4000 Hz"),
        (make_audio(WHITE_NOISE, 768000), "768000 Hz"),
        (make_audio(np.zeros((100, 9))), "9 channels"),
        (make_audio(np.broadcast_to(0.0, 5 * 3600 * SAMPLE_RATE)), "longer than the limit"),
    ],
)
def test_load_speech_checks_limits_before_decoding(source, expected_message):
    tracemalloc.start()
    try:
        with pytest.raises(earmark.LimitError, match=expected_message):
            load_speech(Input(source), 8000)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak_bytes < 1e6


def test_decode_rejects_file_above_size_limit(tmp_path):
    path = tmp_path / "sparse.wav"
    with path.open("wb") as file:
        file.truncate(5 << 30)

    with pytest.raises(earmark.LimitError, match="4 GiB"):
        decode_audio(path, 8000)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile a.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\na.wav\n#EXT-X-ENDLIST\n",
    ],
    ids=["ffconcat", "hls"],
)
def test_decode_rejects_playlist(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path / "a.wav", encode_audio(WHITE_NOISE))
    playlist_path = write_file(tmp_path / "list.m3u8", playlist)

    with pytest.raises(earmark.AudioError, match="not audio"):
        decode_audio(playlist_path, 8000)


@pytest.mark.parametrize(
    "content",
    [b"", b"hello", b"RIFF\0\0\0\0WAVE", np.random.default_rng(0).bytes(5000)],
    ids=["empty", "text", "truncated header", "random bytes"],
)
def test_load_speech_error_names_file(content, tmp_path):
    path = write_file(tmp_path / "invalid.wav", content)

    with pytest.raises(earmark.AudioError, match=r"invalid\.wav: "):
        load_speech(Input(path), 8000)
