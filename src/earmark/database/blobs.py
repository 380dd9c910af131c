"""The codec through which every binary column is written and read."""

from collections.abc import Callable
from typing import Any

from earmark.backend.base import Voiceprint
from earmark.embedding.base import Evidence
from earmark.models.model import Model
from earmark.models.upgrades import decode_legacy_evidence, decode_legacy_voiceprint
from earmark.serialization import decode_blob, encode_blob, encode_file, is_blob

_LEGACY_DECODERS: dict[type, Callable[[bytes], Any]] = {
    Voiceprint: decode_legacy_voiceprint,
    Evidence: decode_legacy_evidence,
}


class BlobCodec:
    """Converts models, voiceprints, evidence and fingerprints (raw bytes). A store has one."""

    def encode(self, value: Model | Voiceprint | Evidence | bytes) -> bytes:
        if isinstance(value, bytes):
            return value
        return encode_file(value) if isinstance(value, Model) else encode_blob(value)

    def decode[Value](self, value_type: type[Value], blob: bytes) -> Value:
        """Invert `encode`, for a blob of any released format."""
        if value_type is bytes:
            return blob  # type: ignore[return-value]
        if issubclass(value_type, Model):
            return value_type.from_bytes(blob)  # type: ignore[return-value]
        if is_blob(blob):
            return decode_blob(value_type, blob)
        return _LEGACY_DECODERS[value_type](blob)
