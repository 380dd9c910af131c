"""Run Kaldi's programs, and read and write the binary formats that `peers.py` needs."""

import struct
import subprocess
from pathlib import Path

import numpy as np

_MATRIX_TOKEN = b"FM "
_VECTOR_TOKEN = b"FV "
_MATRIX_SHAPE = struct.Struct("<bibi")  # each int32 follows a byte that holds its size


def run_pipeline(command):
    """Run a shell command, and return its stdout as bytes."""
    return subprocess.run(command, shell=True, check=True, capture_output=True).stdout


def write_features(path, frames):
    """Write an archive with one matrix, under the key `utt`."""
    Path(path).write_bytes(b"utt \0B" + _encode_array(frames))


def read_features(path):
    """Return the first matrix of an archive, shape (frame_count, dimension_count)."""
    content = Path(path).read_bytes()
    shape_offset = content.index(_MATRIX_TOKEN) + len(_MATRIX_TOKEN)
    _, row_count, _, column_count = _MATRIX_SHAPE.unpack_from(content, shape_offset)
    data_offset = shape_offset + _MATRIX_SHAPE.size
    values = np.frombuffer(content, "<f4", row_count * column_count, data_offset)
    return values.reshape(row_count, column_count)


def write_gmm(path, gmm):
    """Write a `DiagonalGmm` as a Kaldi DiagGmm."""
    arrays = {
        "WEIGHTS": gmm.weights,
        "MEANS_INVVARS": gmm.means / gmm.variances,
        "INV_VARS": 1 / gmm.variances,
    }
    body = b"".join(f"<{tag}> ".encode() + _encode_array(array) for tag, array in arrays.items())
    Path(path).write_bytes(b"\0B<DiagGMM> " + body + b"</DiagGMM> ")


def _encode_array(array):
    token = _VECTOR_TOKEN if array.ndim == 1 else _MATRIX_TOKEN
    shape = b"".join(struct.pack("<bi", 4, length) for length in array.shape)
    return token + shape + array.astype("<f4").tobytes()
