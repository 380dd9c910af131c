"""Reading a directory of audio files, and finding its recordings by name."""

import pytest

from earmark import DataError, read_corpus
from support.files import write_file

DECOMPOSED_ID = "b/day one/Zoe\u0308 2.WAV"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Four audio files, among files that are not audio and a symbolic link cycle."""
    directory = tmp_path_factory.mktemp("corpus")
    audio_names = ["a/1.wav", "b/1.wav", DECOMPOSED_ID, "b/day one/3.sph"]
    non_audio_names = [".DS_Store", "a/._1.wav", "a/1.trans.txt", "a/Thumbs.db", ".git/x"]
    for name in audio_names + non_audio_names:
        write_file(directory / name, "")
    write_file(directory / "spk2gender", "a f\nb m\n")
    (directory / "b/loop").symlink_to(directory)
    return read_corpus(directory)


def test_read_corpus_labels_audio_files_by_path(corpus):
    labels = {
        (recording.id, recording.speaker, recording.occasion) for recording in corpus.recordings
    }

    assert labels == {
        ("a/1.wav", "a", "a/1.wav"),
        ("b/1.wav", "b", "b/1.wav"),
        (DECOMPOSED_ID, "b", "b/day one"),
        ("b/day one/3.sph", "b", "b/day one"),
    }


@pytest.mark.parametrize(
    ("name", "expected_id"),
    [
        ("a/1", "a/1.wav"),
        ("./a/1.wav", "a/1.wav"),
        ("b\\1.wav", "b/1.wav"),
        ("Zo\u00eb 2", DECOMPOSED_ID),
        ("3.sph", "b/day one/3.sph"),
    ],
)
def test_find_resolves_alternative_spellings(corpus, name, expected_id):
    assert corpus.find(name).id == expected_id


def test_find_selects_channel_by_nist_suffix(corpus):
    assert corpus.find("3:b").content.channel == "B"


def test_find_rejects_ambiguous_name(corpus):
    with pytest.raises(DataError, match=r"could be a/1\.wav or b/1\.wav"):
        corpus.find("1")


def test_of_gender_filters_by_spk2gender(corpus):
    assert [recording.id for recording in corpus.of_gender("f").recordings] == ["a/1.wav"]
