"""Reading Kaldi data directories."""

import pytest

from earmark import DataError, read_corpus
from support.files import write_file


@pytest.fixture
def segmented_directory(tmp_path):
    """One file with two segments. The first has a channel column."""
    write_file(tmp_path / "wav.scp", "call call.flac")
    write_file(tmp_path / "segments", "a call 0 2 1\nb call 2 4")
    return tmp_path


def test_read_corpus_combines_kaldi_tables(tmp_path):
    write_file(
        tmp_path / "wav.scp",
        "r1 /audio/my call.wav\r\nr2 /bin/sph2pipe -f wav -p -c 2 /audio/x.sph |\r\n",
    )
    write_file(tmp_path / "segments", "u1 r1 1.5 9.0\nu2 r1 10 -1\nu3 r2 0 2\n")
    write_file(tmp_path / "spk2utt", "ann u1 u2\nbob u3\n")

    recordings = read_corpus(tmp_path).recordings

    inputs = [recording.content for recording in recordings]
    assert [recording.speaker for recording in recordings] == ["ann", "ann", "bob"]
    assert [recording.occasion for recording in recordings] == ["r1", "r1", "r2"]
    assert [audio.source for audio in inputs] == ["/audio/my call.wav"] * 2 + ["/audio/x.sph"]
    assert [audio.channel for audio in inputs] == [None, None, 2]
    assert [audio.span for audio in inputs] == [(1.5, 9), (10, None), (0, 2)]


def test_read_corpus_converts_zero_based_channel_column(segmented_directory):
    recordings = read_corpus(segmented_directory).recordings

    assert [recording.content.channel for recording in recordings] == [2, None]


def test_find_ignores_extension_of_utterance_id(segmented_directory):
    assert read_corpus(segmented_directory).find("a.flac").id == "a"


def test_read_corpus_rejects_directory_with_audio_and_embeddings(segmented_directory):
    write_file(segmented_directory / "xvector.scp", "")

    with pytest.raises(DataError, match=r"wav\.scp or .*xvector\.scp"):
        read_corpus(segmented_directory)


def test_read_corpus_of_wav_scp_ignores_embeddings(segmented_directory):
    write_file(segmented_directory / "xvector.scp", "")

    assert len(read_corpus(segmented_directory / "wav.scp").recordings) == 2


@pytest.mark.parametrize(
    "command", ["touch ran |", "sph2pipe -f wav x.sph | touch ran |", "sph2pipe x;touch ran|"]
)
def test_read_corpus_rejects_commands_other_than_sph2pipe(command, tmp_path):
    write_file(tmp_path / "wav.scp", f"r1 {command}\n")

    with pytest.raises(DataError, match="line 1: commands are never run"):
        read_corpus(tmp_path)
