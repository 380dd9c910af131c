"""The tables of downloadable networks and named models. To add either, add one entry."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeGuard

from earmark.diarization.config import DiarizationConfig
from earmark.frontend.encoder_families import Family
from earmark.models.paths import DATA_DIRECTORY

type Quantizer = Literal["campplus", "generic"]

DEFAULT_MODEL_NAME = "neural"
BUILT_IN_MODEL_NAME = "telephone"  # bundled, and far less accurate
SEGMENTATION_NETWORK_NAME = "segmentation"
COMPENSATION_PATH = DATA_DIRECTORY / "compensation.json"


@dataclass(frozen=True)
class NetworkSpec:
    """An ONNX file on Hugging Face, pinned by revision and checksum."""

    repository: str
    revision: str
    file_name: str  # the path in the repository
    sha256: str
    local_name: str  # the file name in the model directory

    def has_content(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


@dataclass(frozen=True)
class ModelSpec:
    """A model that each machine prepares from a downloaded speaker encoder."""

    network_name: str  # the encoder's key in NETWORKS
    encoder_name: str  # the display name
    family: Family
    quantizer: Quantizer | None  # None keeps the encoder in float32
    constants_path: Path  # JSON: the calibration and the provenance
    diarization: DiarizationConfig
    # Part of the prepared file's name. Increment it with any change to the quantization, the
    # reference clips, the back end or the constants.
    version: int


NETWORKS: dict[str, NetworkSpec] = {
    "campplus": NetworkSpec(
        repository="csukuangfj/speaker-embedding-models",
        revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        file_name="3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        local_name="3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    ),
    SEGMENTATION_NETWORK_NAME: NetworkSpec(
        repository="onnx-community/pyannote-segmentation-3.0",
        revision="733a93b6473d019a773298e08cefa686894b1854",
        file_name="onnx/model.onnx",
        sha256="057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
        local_name="pyannote-segmentation-3.0.onnx",
    ),
}

# An encoder is more accurate on long segments, and its reliable LLRs allow stricter merging.
_ENCODER_DIARIZATION = DiarizationConfig(
    max_segment_seconds=(6.5, 2.2),
    split_pause_seconds=(1.5, 0.6),
    merge_threshold=-1.5,
    max_merge_threshold=3.0,
    cannot_link_penalty=2.0,
    no_segmenter_bonus=1.0,
    music_mismatch_penalty=2.0,
    min_foreground_seconds=(4.0, 3.0),
    distinct_voice_margin=4.0,
    small_cluster_tolerance=3.0,
)

MODELS: dict[str, ModelSpec] = {
    DEFAULT_MODEL_NAME: ModelSpec(
        network_name="campplus",
        encoder_name="3D-Speaker CAM++",
        family="3d-speaker",
        quantizer="campplus",
        constants_path=DATA_DIRECTORY / "neural.json",
        diarization=_ENCODER_DIARIZATION,
        version=2,
    ),
}

# The file and family for repositories (in lower case) whose encoders do not declare them.
KNOWN_REPOSITORIES: dict[str, tuple[str, Family]] = {
    "wespeaker/wespeaker-resnet34-lm": ("voxceleb_resnet34_LM.onnx", "wespeaker")
}

# The papers' systems treat a recording as one speaker, as the papers do.
_PRESET_DIARIZATION = {"pelecanos": None, "yin": None, "neural": _ENCODER_DIARIZATION}


def list_model_names() -> list[str]:
    return [*MODELS, BUILT_IN_MODEL_NAME]


def is_model_name(value: object) -> TypeGuard[str]:
    """Return whether `value` selects a named model. A `Path` never does."""
    return value in list_model_names()


def get_diarization_config(preset: str) -> DiarizationConfig | None:
    """Return the settings for models of a training preset, or None if they do not diarize."""
    return _PRESET_DIARIZATION.get(preset, DiarizationConfig())


def read_compensation_constants(model_name: str) -> dict[str, Any]:
    """Return the fields of a named model's `ScoreCompensation`."""
    return dict(json.loads(COMPENSATION_PATH.read_text("utf-8"))[model_name])
