"""Every binary column passes through `BlobCodec`, which checks the format version."""

from contextlib import closing
from itertools import chain

import numpy as np
import pytest
import sqlalchemy as sa

import earmark
from earmark import serialization
from earmark.database import schema
from earmark.database.blobs import BlobCodec
from earmark.database.connection import Database
from support.files import get_recording_path
from support.speakers import analyze_recording

BINARY_COLUMNS = [
    column
    for table in schema.metadata.tables.values()
    for column in table.columns
    if isinstance(column.type, sa.LargeBinary)
]


def apply_xor(blob):
    return (np.frombuffer(blob, np.uint8) ^ 0x5A).tobytes()


class XorCodec(BlobCodec):
    """Simulates encryption, and records the plaintext of every blob that it encodes."""

    def __init__(self):
        self.plaintexts = set()

    def encode(self, value):
        plaintext = super().encode(value)
        self.plaintexts.add(plaintext)
        return apply_xor(plaintext)

    def decode(self, value_type, blob):
        return super().decode(value_type, apply_xor(blob))


def install_xor_codec(monkeypatch):
    codec = XorCodec()
    monkeypatch.setattr("earmark.store.speaker_store.BlobCodec", lambda: codec)
    return codec


def populate_store(location, target_model_path):
    """Leave "ann" adapted, and both speakers with a voiceprint for the target model."""
    with earmark.Verifier(location) as verifier:
        verifier.enroll("ann", analyze_recording(0))
        assert verifier.verify("ann", analyze_recording(0, 0, 1), adapt=True).adapted
        verifier.start_move(target_model_path)
        verifier.enroll("ann", get_recording_path(0, 0, 2))
        verifier.enroll("bob", get_recording_path(1))


def run_operations(location):
    """Return the results of operations that together read every binary column."""
    with earmark.Verifier(location) as verifier:
        results = [
            verifier.verify("ann", analyze_recording(0, 1)),
            verifier.identify(analyze_recording(0)),  # a replay
            verifier.verify("ann", get_recording_path(0, 0, 2)),
            verifier.health(),
        ]
        verifier.finish_move()
        content = verifier.export("bob")
        verifier.delete("bob")
        verifier.import_(content)
        verifier.merge("bob", "ann", force=True)
        verifier.undo("ann")
        return [*results, verifier.verify("ann", get_recording_path(0, 1))]


def read_blobs(location):
    """Return the values of each binary column that has any."""
    with closing(Database(location)) as database, database.begin_read() as connection:
        blobs_by_column = {
            column: connection.scalars(sa.select(column).where(column.is_not(None))).all()
            for column in BINARY_COLUMNS
        }
    return {column: blobs for column, blobs in blobs_by_column.items() if blobs}


def test_transforming_codec_changes_no_result(
    store_location, get_small_model_path, tmp_path, monkeypatch
):
    populate_store(tmp_path / "plain.db", get_small_model_path("telephone"))
    expected_results = run_operations(tmp_path / "plain.db")
    install_xor_codec(monkeypatch)

    populate_store(store_location, get_small_model_path("telephone"))

    assert run_operations(store_location) == expected_results


def test_binary_columns_are_encoded(get_small_model_path, tmp_path, monkeypatch):
    codec = install_xor_codec(monkeypatch)
    store_path = tmp_path / "voices.db"

    populate_store(store_path, get_small_model_path("telephone"))

    blobs_by_column = read_blobs(store_path)
    # A target voiceprint is never adapted, so that one column is always NULL.
    null_column = schema.TARGET_TABLES.speakers.c.supervised_voiceprint
    assert blobs_by_column.keys() == set(BINARY_COLUMNS) - {null_column}
    assert set(map(apply_xor, chain(*blobs_by_column.values()))) <= codec.plaintexts
    content = store_path.read_bytes()
    assert not any(plaintext[:100] in content for plaintext in codec.plaintexts)


def test_verify_rejects_blob_of_newer_format(tmp_path, monkeypatch):
    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.enroll("ann", analyze_recording(0))
        with monkeypatch.context() as patch:
            patch.setattr(serialization, "FORMAT_VERSION", serialization.FORMAT_VERSION + 1)
            verifier.enroll("ann", analyze_recording(0, 0, 1))

        with pytest.raises(earmark.ModelError, match="voiceprint has format version"):
            verifier.verify("ann", analyze_recording(0, 1))
