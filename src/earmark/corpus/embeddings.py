"""Read and write embedding files: NumPy's npz, and Kaldi's ark and scp.

Kaldi's formats are parsed here because the usual reader, kaldiio, runs the commands and loads the
pickles that such files can contain, and is licensed for evaluation only.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from earmark.corpus.corpus import Recording
from earmark.corpus.delimited import read_lines
from earmark.errors import DataError, UsageError
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike, write_atomically

_FILE_NAMES = ("xvector.scp", "ivector.scp", "embeddings.scp", "embeddings.ark", "embeddings.npz")
_ARK_KEY_PATTERN = re.compile(rb"\s*(\S+) ")
# A float (F) or double (D) vector, or a matrix of one row.
_BINARY_HEADER_PATTERN = re.compile(
    rb"\0B(?P<type>[FD])(?:V |M \x04\x01\0\0\0)\x04(?P<length>....)", re.DOTALL
)
_TEXT_VECTOR_PATTERN = re.compile(rb"\s*\[([^\]]*)\]\s*")


def find_embeddings_file(path: Path) -> Path | None:
    """Return `path` if it is an embedding file, or a file in it that has a conventional name."""
    candidates = [path / name for name in _FILE_NAMES] if path.is_dir() else [path]
    return next((file for file in candidates if file.suffix in _READERS and file.is_file()), None)


def read_embeddings(path: Path) -> list[Recording]:
    """Return a recording for each vector. IDs of the form speaker/session/name provide labels."""
    vectors: dict[str, Array] = {}
    try:
        for recording_id, values in _READERS[path.suffix](path):
            vector = np.squeeze(values).astype(np.float32)
            first_vector = next(iter(vectors.values()), vector)
            if vector.ndim != 1 or vector.shape != first_vector.shape:
                raise DataError(
                    f"{recording_id} has shape {values.shape}; expected vectors of equal length",
                    origin=str(path),
                )
            if not (np.isfinite(vector).all() and vector.any()):
                raise DataError(f"{recording_id} is all zeros or not finite", origin=str(path))
            if recording_id in vectors:
                raise DataError(f"{recording_id} is listed twice", origin=str(path))
            vectors[recording_id] = vector
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"cannot be read as embeddings ({error})", origin=str(path)) from error
    return [
        Recording(
            id=recording_id,
            speaker=recording_id.split("/")[0] if "/" in recording_id else None,
            occasion="/".join(recording_id.split("/")[:2]),
            content=vector,
        )
        for recording_id, vector in vectors.items()
    ]


def write_embeddings(path: PathLike, vectors: Mapping[str, Array]) -> None:
    """Write vectors by ID, as an `.npz` of the arrays `ids` and `embeddings` or a Kaldi `.ark`."""
    validate_embeddings_path(path, vectors)
    with write_atomically(path, private=True) as file:
        if Path(path).suffix == ".npz":
            np.savez(file, ids=list(vectors), embeddings=np.array([*vectors.values()], np.float32))
        else:
            file.writelines(_encode_ark_entry(*item) for item in vectors.items())


def validate_embeddings_path(path: PathLike, ids: Iterable[str]) -> None:
    """Raise `UsageError` unless the suffix of `path` names a format that can store `ids`."""
    suffix = Path(path).suffix
    if suffix not in (".npz", ".ark"):
        raise UsageError(f"unsupported {suffix=}: expected .npz or .ark", origin=str(path))
    if suffix == ".ark" and (invalid_id := next(filter(re.compile(r"\s").search, ids), None)):
        raise UsageError(f"ID {invalid_id!r} has whitespace, which .ark forbids; write an .npz")


def _encode_ark_entry(recording_id: str, vector: Array) -> bytes:
    header = b" \0BFV \4" + len(vector).to_bytes(4, "little")
    return recording_id.encode(errors="replace") + header + vector.astype("<f4").tobytes()


def _read_npz(path: Path) -> Iterator[tuple[str, Array]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if set(archive.files) == {"ids", "embeddings"}:
            yield from zip(archive["ids"].astype(str).tolist(), archive["embeddings"], strict=True)
        else:
            yield from ((name, np.asarray(archive[name])) for name in archive.files)


def _read_ark(path: Path) -> Iterator[tuple[str, Array]]:
    content = path.read_bytes()
    offset = 0
    while key_match := _ARK_KEY_PATTERN.match(content, offset):
        vector, offset = _parse_vector(content, key_match.end())
        yield key_match[1].decode(), vector
    if content[offset:].strip():
        raise ValueError(f"truncated entry at byte {offset}")


def _read_scp(path: Path) -> Iterator[tuple[str, Array]]:
    @cache
    def read_ark_content(name: str) -> bytes:
        return (Path(name) if Path(name).exists() else path.parent / name).read_bytes()

    for line in read_lines(path):
        entry = re.fullmatch(r"(?P<id>\S+)\s+(?P<ark>.+):(?P<offset>\d{1,18})", line.text)
        if not entry:
            raise line.create_error("expected `id file.ark:offset`; commands are never run")
        yield entry["id"], _parse_vector(read_ark_content(entry["ark"]), int(entry["offset"]))[0]


def _parse_vector(content: bytes, offset: int) -> tuple[Array, int]:
    """Return the binary or text vector at `offset`, and the offset of its end."""
    if header := _BINARY_HEADER_PATTERN.match(content, offset):
        dtype = "<f4" if header["type"] == b"F" else "<f8"
        length = int.from_bytes(header["length"], "little")
        vector = np.frombuffer(content, dtype, length, header.end())
        return vector, header.end() + vector.nbytes
    if text_match := _TEXT_VECTOR_PATTERN.match(content, offset):
        return np.array(text_match[1].split(), np.float64), text_match.end()
    raise ValueError(f"no floating-point vector at byte {offset}")


_READERS = {".npz": _read_npz, ".ark": _read_ark, ".scp": _read_scp}
