"""Read what older releases stored: models, exports, and a store's evidence and voiceprints.

An upgrade function converts the output of `flatten_record` to the next format version, in place,
so its string keys are stored keys and not attribute names.
"""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.backend.base import Voiceprint
from earmark.calibration.compensation import ScoreCompensation
from earmark.calibration.logistic import Calibration, MeasuredThreshold, QualityTerm
from earmark.embedding.base import Evidence
from earmark.frontend.quality import Conditions
from earmark.models.registry import (
    get_diarization_config,
    is_model_name,
    read_compensation_constants,
)
from earmark.scoring.cohort import Cohort
from earmark.serialization import flatten_record
from earmark.utils.arrays import Array, Arrays

_V1_TERM_NAMES = ("short enrolment", "short test", "1 / size", "ln size", "clarity", "clarity gap")
# The cohort bundled with release 0.1.0: its size, and its first two name digests.
_V1_PUBLIC_COHORT = (208, "ea4e71e43db3", "f7c58407809a")


def _upgrade_model_v1(data: Any, arrays: Arrays) -> None:
    stored_calibration = {
        key: arrays[entry["array"]].tolist() for key, entry in data["calibration"].items()
    }
    log_slope, *term_slopes = stored_calibration["slope"]
    offset, *term_offsets = stored_calibration["offset"]
    term_rows = zip(
        _V1_TERM_NAMES, term_slopes, term_offsets, *stored_calibration["bounds"], strict=True
    )
    terms = tuple(QualityTerm(*row) for row in term_rows)
    thresholds = tuple(MeasuredThreshold(*row) for row in stored_calibration["thresholds"])
    data["calibration"] = flatten_record(Calibration(log_slope, offset, terms, thresholds), arrays)
    # Format 1 has no impostor mean and standard deviation, but the normalization determines them.
    mean, std = (-0.5, 2.0) if data["norm"] == "as" else (0.3, 1.0)
    data["caution"] = {"spread": std, "usual": mean + 0.5 * std}
    del data["cohort"]["lines"]


def _upgrade_export_v1(data: Any, arrays: Arrays) -> None:
    _upgrade_model_v1(data["model"], arrays)
    for recording in data["recordings"]:
        conditions = _convert_channel_profile(arrays[recording["evidence"].pop("line")["array"]])
        # All recordings can share the array path: their lexical signatures are the same default.
        recording["evidence"]["conditions"] = flatten_record(conditions, arrays, "conditions")


def _upgrade_model_v2(data: Any, arrays: Arrays) -> None:
    config = get_diarization_config(data["provenance"]["preset"])
    data["separation"] = flatten_record(config, arrays)


def _upgrade_export_v2(data: Any, arrays: Arrays) -> None:
    _upgrade_model_v2(data["model"], arrays)


def _upgrade_model_v3(data: Any, arrays: Arrays) -> None:
    stored = data.pop("caution")
    std = stored["spread"]
    compensation = ScoreCompensation.from_impostor_moments(stored["usual"] - 0.5 * std, std)
    # A named model gets the current constants, if they were fitted to the same calibration data.
    name = data["provenance"].get("name")
    if is_model_name(name) and read_compensation_constants(name)["impostor_std"] == std:
        compensation = ScoreCompensation(**read_compensation_constants(name))
    data["compensation"] = flatten_record(compensation, arrays) | {
        "lexical_penalty": stored.get("same_words")
    }


def _upgrade_export_v3(data: Any, arrays: Arrays) -> None:
    _upgrade_model_v3(data["model"], arrays)


MODEL_UPGRADES = {1: _upgrade_model_v1, 2: _upgrade_model_v2, 3: _upgrade_model_v3}
EXPORT_UPGRADES = {1: _upgrade_export_v1, 2: _upgrade_export_v2, 3: _upgrade_export_v3}


def has_unnamed_user_cohort(provenance: Mapping[str, Any], cohort: Cohort) -> bool:
    """Return whether `cohort` may contain users under names other than their enrolled names.

    Recalibration in release 0.1.0 could build a cohort that was named after its input directories.
    """
    is_refitted = "refitted on" in provenance.get("calibration", "")
    return is_refitted and (len(cohort.name_digests), *cohort.name_digests[:2]) != _V1_PUBLIC_COHORT


def decode_legacy_evidence(blob: bytes) -> Evidence:
    """Decode a database row of format 1."""
    values, (seconds, *profile) = _unpack_legacy_blob(blob)
    return Evidence(values, seconds, _convert_channel_profile(np.reshape(profile, (2, -1))))


def decode_legacy_voiceprint(blob: bytes) -> Voiceprint:
    """Decode a database row of format 1."""
    values, (total_weight, seconds, *profile) = _unpack_legacy_blob(blob)
    conditions = _convert_channel_profile(np.reshape(profile, (2, -1)))
    return Voiceprint(values, total_weight, seconds, conditions)


def _unpack_legacy_blob(blob: bytes) -> tuple[Array, tuple[float, ...]]:
    """Return the array and the scalars of a blob.

    The layout is the axis count, the scalar count and the shape (uint32), then the scalars
    (float64), then the array (float32), all little-endian.
    """
    axis_count, scalar_count = struct.unpack_from("<2I", blob)
    header = struct.Struct(f"<8x{axis_count}I{scalar_count}d")
    fields = header.unpack_from(blob)
    values = np.frombuffer(blob, "<f4", offset=header.size)
    return values.reshape(fields[:axis_count]), fields[axis_count:]


def _convert_channel_profile(profile: Array) -> Conditions:
    """Convert format 1's profile, shape (2, bands): the speech spectrum, and the SNR in dB."""
    return Conditions(snr_db=float(profile[1].mean()))
