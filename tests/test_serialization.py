"""The file and blob formats, and stored keys that differ from attribute names."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from earmark import serialization
from earmark.errors import ModelError
from earmark.serialization import (
    FORMAT_VERSION,
    build_record,
    compute_digest,
    decode_blob,
    decode_file,
    encode_blob,
    encode_file,
    flatten_record,
    stored_field,
)


@dataclass(frozen=True)
class PlainRecord:
    w: np.ndarray
    thr: float = -4.0


@dataclass(frozen=True)
class RenamedRecord:
    weights: np.ndarray = stored_field("w")
    threshold: float = stored_field("thr", default=-4.0)


WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3)
RECORD = RenamedRecord(WEIGHTS, 1.5)


@pytest.fixture(
    params=[(encode_file, decode_file), (encode_blob, decode_blob)], ids=["file", "blob"]
)
def codec(request):
    encode, decode = request.param
    return SimpleNamespace(encode=encode, decode=decode)


def test_decode_inverts_encode(codec):
    record = codec.decode(RenamedRecord, codec.encode(RECORD))

    np.testing.assert_array_equal(record.weights, WEIGHTS, strict=True)
    assert record.threshold == 1.5


def test_flatten_record_uses_stored_keys():
    arrays = {}

    data = flatten_record(RECORD, arrays)

    assert data == {"w": {"array": "w"}, "thr": 1.5}
    assert list(arrays) == ["w"]


def test_renaming_attribute_preserves_bytes(codec):
    assert codec.encode(RECORD) == codec.encode(PlainRecord(WEIGHTS, 1.5))


def test_renaming_attribute_preserves_digest():
    assert compute_digest(RECORD) == compute_digest(PlainRecord(WEIGHTS, 1.5))


def test_build_record_uses_default_for_missing_key():
    record = build_record(RenamedRecord, {"w": {"array": "w"}}, {"w": WEIGHTS})

    assert record.threshold == -4.0


def test_decode_rejects_newer_format_version(codec, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(serialization, "FORMAT_VERSION", FORMAT_VERSION + 1)
        content = codec.encode(RECORD)

    with pytest.raises(ModelError, match=f"format version {FORMAT_VERSION + 1}"):
        codec.decode(RenamedRecord, content)


def test_decode_rejects_modified_array(codec):
    content = codec.encode(RECORD)[:-1] + b"\xff"

    with pytest.raises(ModelError, match="checksum mismatch"):
        codec.decode(RenamedRecord, content)
