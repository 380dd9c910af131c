"""A neural speaker encoder that runs on ONNX Runtime."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from earmark.embedding.external import ExternalEmbeddingExtractor
from earmark.errors import ModelError
from earmark.frontend.encoder_families import Family
from earmark.frontend.log_mel import FAMILIES, LogMelFrontEnd
from earmark.reporting.types import Table
from earmark.serialization import stored_field
from earmark.utils.arrays import Array, l2_normalize
from earmark.utils.onnx import OnnxNetwork, open_session, run_session

_BAND_COUNT = 80
_EXTERNAL_DATA_MARKER = b"\x0a\x08location\x12"  # the protobuf key that names a weights file


@dataclass(frozen=True, eq=False)
class OnnxEncoder(OnnxNetwork):
    """Maps log mel frames, after mean subtraction in each band, to a unit-length embedding."""

    kind: ClassVar[str] = "onnx"
    evidence_format: ClassVar[str] = "onnx-embedding"

    front_end: LogMelFrontEnd
    name: str
    dimension_count: int = stored_field("dimensions")
    chunk_frames: int = 3000  # maximum length of the equal-sized chunks, to bound memory use
    # For an int8 network, the SHA-256 of the float32 network that it was quantized from.
    source_digest: str = stored_field("rounded_from", default="")

    @classmethod
    def from_bytes(cls, network: bytes, name: str, family: Family | None = None) -> Self:
        """Validate the content of an ONNX file, and pair it with its family's front end."""
        if _EXTERNAL_DATA_MARKER in network:
            raise ModelError(
                f"{name} stores its weights in an external file; convert it to a single file with "
                "`onnx.save(onnx.load(old), new)`"
            )
        session = open_session(network)
        _validate_shapes(session, name)
        metadata = session.get_modelmeta().custom_metadata_map
        front_end = _select_front_end(name, family, metadata.get("framework", "").lower())
        if metadata.get("sample_rate", "16000") != "16000":
            raise ModelError(
                f"{name} has a sample rate of {metadata['sample_rate']} Hz; use a 16 kHz encoder"
            )
        # The output dimension may be symbolic in the graph, so measure it.
        random_batch = np.random.default_rng(0).standard_normal((1, 123, _BAND_COUNT), np.float32)
        (embedding,) = run_session(session, random_batch)
        return cls(np.frombuffer(network, np.uint8), front_end, name, len(embedding))

    @cached_property
    def network_digest(self) -> str:
        """The SHA-256 of the float32 network."""
        return self.source_digest or hashlib.sha256(self.network.data).hexdigest()

    @property
    def identity(self) -> object:
        """Excludes the int8 weights, which vary by machine but yield interchangeable evidence."""
        return self.kind, self.network_digest, self.front_end, self.chunk_frames

    def accumulate_statistics(self, frames: Array) -> Array:
        """Return the sum of the chunks' embeddings, weighted by frame count."""
        chunks = np.array_split(frames, math.ceil(len(frames) / self.chunk_frames))
        return np.sum([len(chunk) * self._embed_chunk(chunk) for chunk in chunks], axis=0)

    def finalize_statistics(self, statistics: Array) -> Array:
        return l2_normalize(statistics)

    def import_embedding(self, embedding: Array) -> Array:
        return ExternalEmbeddingExtractor(self.dimension_count).import_embedding(embedding)

    def describe(self) -> Table:
        families = (name for name, front_end in FAMILIES.items() if front_end == self.front_end)
        rows = [
            ["encoder", self.name],
            ["family", next(families, "other")],
            *([["precision", "int8"]] if self.source_digest else []),
            ["size", f"{self.network.size / 1e6:.0f} MB"],
        ]
        return Table("Neural encoder", [], rows)

    def _embed_chunk(self, frames: Array) -> Array:
        # The batch size is 1, because padding would make embeddings depend on other recordings.
        return l2_normalize(self.run(frames[None] - frames.mean(axis=0))[0])


def _validate_shapes(session: Any, name: str) -> None:
    inputs = session.get_inputs()
    output_shape = session.get_outputs()[0].shape
    if len(inputs) != 1 or inputs[0].shape[2:] != [_BAND_COUNT] or len(output_shape) != 2:
        raise ModelError(
            f"{name} is not a speaker encoder: expected one input of filter bank features, "
            f"[batch, frames, {_BAND_COUNT}], and an output of shape [batch, dimensions]"
        )
    frame_count = inputs[0].shape[1]
    if isinstance(frame_count, int):
        raise ModelError(
            f"{name} has a fixed input length of {frame_count} frames; export it with a dynamic "
            "length"
        )


def _select_front_end(name: str, family: Family | None, declared_family: str) -> LogMelFrontEnd:
    """Return the front end of the requested `family`, or of the one in the network's metadata."""
    supported_families = " or ".join(FAMILIES)
    if declared_family and declared_family not in FAMILIES:
        raise ModelError(
            f"{name} is from the framework {declared_family!r}; expected {supported_families}"
        )
    if family and declared_family and family != declared_family:
        raise ModelError(
            f"family={family!r} conflicts with the metadata of {name}, which declares "
            f"{declared_family!r}; omit the family",
            about="family",
        )
    if (family or declared_family) not in FAMILIES:
        raise ModelError(
            f"{name} does not declare its family, which determines its input features; specify "
            f"the family: {supported_families}",
            about="family",
        )
    return FAMILIES[family or declared_family]
