"""Failed writes, corruption and unknown versions of the model file."""

import errno
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.serialization import FORMAT_VERSION, encode_file
from support.files import write_file
from support.models import make_synthetic_embeddings


@pytest.fixture(scope="module")
def model_bytes(tmp_path_factory):
    """The file of a model that is trained on 6-dimensional embeddings."""
    path = tmp_path_factory.mktemp("embeddings") / "train.npz"
    np.savez(path, **make_synthetic_embeddings(8, session_count=2, dimensions=6))
    return encode_file(earmark.train(path, "neural"))


def test_failed_save_preserves_existing_file(model_bytes, tmp_path, monkeypatch):
    def raise_disk_full(file_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_file(tmp_path / "model", "existing content")
    monkeypatch.setattr("os.fsync", raise_disk_full)

    with pytest.raises(earmark.UsageError, match="No space"):
        earmark.Model.from_bytes(model_bytes).save(path)

    assert [file.read_text() for file in tmp_path.iterdir()] == ["existing content"]


@given(st.data())
def test_from_bytes_rejects_corruption_that_changes_model(model_bytes, data):
    offset = data.draw(st.integers(0, len(model_bytes) - 1))
    removed_length = data.draw(st.sampled_from([0, 1, 9, len(model_bytes)]))
    inserted_bytes = data.draw(st.binary(max_size=2))
    corrupt_bytes = model_bytes[:offset] + inserted_bytes + model_bytes[offset + removed_length :]

    with suppress(earmark.ModelError):
        assert encode_file(earmark.Model.from_bytes(corrupt_bytes)) == model_bytes


def test_from_bytes_rejects_newer_format(model_bytes):
    newer_bytes = model_bytes.replace(b'version\\": %d' % FORMAT_VERSION, b'version\\": 9')

    with pytest.raises(earmark.ModelError, match="newer earmark"):
        earmark.Model.from_bytes(newer_bytes)
