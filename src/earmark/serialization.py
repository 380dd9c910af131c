"""Serialize dataclasses as JSON plus named arrays. Nothing is ever pickled.

`encode_file` writes a safetensors file, for models and exports. `encode_blob` writes a lighter
frame, for database rows and cache entries. A field's stored key is its name, unless `stored_field`
declares another. Keys, their order and their defaults are the file format: a record that lacks a
key gets the default, so a default must never change.
"""

import dataclasses
import hashlib
import json
import math
import types
import typing
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import safetensors.numpy

from earmark.errors import ModelError
from earmark.utils.arrays import Arrays

FORMAT_VERSION = 4
_METADATA_KEY = "earmark"
_CRC_LENGTH = 8  # hexadecimal digits at the start of a blob
_ARRAY_ALIGNMENT = 16
_CORRUPTION_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    RecursionError,
    safetensors.SafetensorError,
)

type Upgrade = Callable[[Any, Arrays], None]  # converts flattened data to the next format, in place
type Kinds = Mapping[str, type]  # the class for each `kind`, for fields whose type is a protocol


def stored_field(key: str, **field_options: Any) -> Any:
    """Declare a dataclass field that is serialized under `key`, instead of its attribute name."""
    return dataclasses.field(metadata={"stored_key": key}, **field_options)


def flatten_record(value: Any, arrays: Arrays, path: str = "") -> Any:
    """Return `value` as JSON data, and add its arrays to `arrays` under their dotted paths."""
    if isinstance(value, np.ndarray):
        arrays[path.lstrip(".")] = np.ascontiguousarray(value)
        return {"array": path.lstrip(".")}
    if dataclasses.is_dataclass(value):
        data = {"kind": value.kind} if hasattr(value, "kind") else {}
        record_type: type = type(value)
        for key, name in _get_attribute_names(record_type).items():
            data[key] = flatten_record(getattr(value, name), arrays, f"{path}.{key}")
        return data
    if isinstance(value, tuple | list):
        return [flatten_record(item, arrays, f"{path}.{index}") for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def build_record[Record](
    record_type: type[Record], data: Any, arrays: Arrays, kinds: Kinds | None = None
) -> Record:
    """Invert `flatten_record`."""
    return typing.cast(Record, _build_value(record_type, data, arrays, kinds or {}))


def compute_digest(*values: Any) -> str:
    """Return the SHA-256 of the serialized `values`, in hexadecimal."""
    arrays: Arrays = {}
    return _compute_sha256(flatten_record(values, arrays), arrays)


def encode_file(record: Any) -> bytes:
    """Return `record` as a safetensors file with a format version and a checksum."""
    arrays: Arrays = {}
    data = flatten_record(record, arrays)
    header = {"version": FORMAT_VERSION, "data": data, "sha256": _compute_sha256(data, arrays)}
    return safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(header)})


def decode_file[Record](
    record_type: type[Record],
    content: bytes,
    kinds: Kinds | None = None,
    upgrades: Mapping[int, Upgrade] | None = None,
) -> Record:
    """Invert `encode_file`. `upgrades` has a function for each older format version."""
    type_name = record_type.__name__.lower()
    try:
        header_length = int.from_bytes(content[:8], "little")
        metadata = json.loads(content[8 : 8 + header_length])["__metadata__"]
        header = json.loads(metadata[_METADATA_KEY])
        _check_version(type_name, header["version"])
        arrays = safetensors.numpy.load(content)
        if header["sha256"] != _compute_sha256(header["data"], arrays):
            raise ModelError(f"this {type_name} is corrupt (checksum mismatch); get a new copy")
        for version in range(header["version"], FORMAT_VERSION):
            (upgrades or {})[version](header["data"], arrays)
        return build_record(record_type, header["data"], arrays, kinds)
    except _CORRUPTION_ERRORS as error:
        raise ModelError(f"not an earmark {type_name}, or a corrupt one; get a new copy") from error


def encode_blob(record: Any) -> bytes:
    """Return `record` as a CRC-32, one line of JSON, and the bytes of its arrays."""
    arrays: Arrays = {}
    data = flatten_record(record, arrays)
    layout = {name: (array.shape, array.dtype.str) for name, array in arrays.items()}
    header = b" " + json.dumps({"version": FORMAT_VERSION, "data": data, "arrays": layout}).encode()
    header += b" " * (-(_CRC_LENGTH + len(header) + 1) % _ARRAY_ALIGNMENT) + b"\n"
    body = b"".join([header, *(array.data for array in arrays.values() if array.size)])
    return b"%08x%b" % (zlib.crc32(body), body)


def is_blob(content: bytes) -> bool:
    """Return whether `content` has the framing of `encode_blob`."""
    return content.startswith(b" {", _CRC_LENGTH)


def decode_blob[Record](record_type: type[Record], content: bytes | bytearray) -> Record:
    """Invert `encode_blob`. The record's arrays are views of `content`."""
    type_name = record_type.__name__.lower()
    if content[:_CRC_LENGTH] != b"%08x" % zlib.crc32(memoryview(content)[_CRC_LENGTH:]):
        raise ModelError(f"this {type_name} is corrupt (checksum mismatch)")
    offset = content.index(b"\n") + 1
    header = json.loads(content[_CRC_LENGTH:offset])
    _check_version(type_name, header["version"])
    arrays = {}
    for name, (shape, dtype) in header["arrays"].items():
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return build_record(record_type, header["data"], arrays)


def _check_version(type_name: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ModelError(
            f"this {type_name} has format version {version}, from a newer earmark; upgrade earmark"
        )


@cache
def _get_attribute_names(record_type: Any) -> dict[str, str]:
    """Return the attribute name for each stored key, in field order."""
    fields = dataclasses.fields(record_type)
    return {field.metadata.get("stored_key", field.name): field.name for field in fields}


_get_type_hints: Callable[[Any], dict[str, Any]] = cache(typing.get_type_hints)


@cache
def _split_type_hint(type_hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """Cached, since loading a gallery decodes one record for each speaker."""
    return typing.get_origin(type_hint), typing.get_args(type_hint)


def _build_value(type_hint: Any, data: Any, arrays: Arrays, kinds: Kinds) -> Any:
    if not isinstance(data, dict | list):
        return data
    origin, type_arguments = _split_type_hint(type_hint)
    if origin is types.UnionType:
        return _build_value(type_arguments[0], data, arrays, kinds)
    if origin is tuple:
        return tuple(_build_value(type_arguments[0], item, arrays, kinds) for item in data)
    if origin is dict or not isinstance(data, dict):
        return data
    if "array" in data:
        return arrays[data["array"]]
    record_type: Any = type_hint if dataclasses.is_dataclass(type_hint) else kinds[data["kind"]]
    names = _get_attribute_names(record_type)
    hints = _get_type_hints(record_type)
    fields = {
        names[key]: _build_value(hints[names[key]], value, arrays, kinds)
        for key, value in data.items()
        if key != "kind"
    }
    return record_type(**fields)


def _compute_sha256(data: Any, arrays: Arrays) -> str:
    checksum = hashlib.sha256(json.dumps(data).encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name}{array.dtype}{array.shape}".encode())
        checksum.update(array.reshape(-1).view(np.uint8).data)
    return checksum.hexdigest()
