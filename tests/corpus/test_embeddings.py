"""Reading embeddings from npz, ark and scp files."""

import struct

import numpy as np
import pytest

from earmark import DataError, read_corpus
from support.files import write_file

VECTORS = {"u1": [1, 2.5], "u2": [-3, 4]}


@pytest.fixture(scope="module")
def embedding_directory(tmp_path_factory):
    """A directory with VECTORS in every format, and their speakers."""
    directory = tmp_path_factory.mktemp("embeddings")
    write_file(directory / "utt2spk", "u1 ann\nu2 bob\n")
    np.savez(directory / "by_id.npz", **VECTORS)
    np.savez(directory / "matrix.npz", ids=list(VECTORS), embeddings=list(VECTORS.values()))
    write_file(directory / "text.ark", "u1  [ 1 2.5 ]\nu2  [ -3 4 ]\n")
    float_entry = b"u1 \0BFV \4" + struct.pack("<i2f", 2, 1, 2.5)
    double_entry = b"u2 \0BDV \4" + struct.pack("<i2d", 2, -3, 4)
    write_file(directory / "binary.ark", float_entry + double_entry)
    write_file(directory / "xvector.scp", "u1 binary.ark:3\nu2 binary.ark:24\n")
    return directory


@pytest.mark.parametrize(
    "name", ["by_id.npz", "matrix.npz", "text.ark", "binary.ark", "xvector.scp", "."]
)
def test_read_corpus_parses_each_embedding_format(embedding_directory, name):
    recordings = read_corpus(embedding_directory / name).recordings

    assert {recording.id: recording.content.tolist() for recording in recordings} == VECTORS
    assert [recording.speaker for recording in recordings] == ["ann", "bob"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pickle.ark", "u1 PKL\x80"),
        ("unequal_lengths.ark", "u1 [ 1 2 ]\nu2 [ 1 ]"),
        ("nan.ark", "u1 [ nan 1 ]"),
        ("command.scp", "u1 cat x |"),
        ("empty.npz", ""),
    ],
)
def test_read_corpus_rejects_invalid_embeddings(name, content, tmp_path):
    with pytest.raises(DataError, match=name):
        read_corpus(write_file(tmp_path / name, content))
