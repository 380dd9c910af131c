"""The stored fields of a model, and the reader of its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.backend.base import Backend
from earmark.calibration.compensation import ScoreCompensation
from earmark.calibration.logistic import Calibration
from earmark.diarization.config import DiarizationConfig
from earmark.errors import ModelError, describe_os_error
from earmark.models.registry import list_model_names
from earmark.models.serializable_types import KINDS
from earmark.models.upgrades import MODEL_UPGRADES
from earmark.scoring.cohort import Cohort
from earmark.scoring.normalization_methods import Norm
from earmark.serialization import decode_file, stored_field

_MAX_FILE_BYTES = 4 << 30


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """The content of a model file. `Model` adds the behavior."""

    backend: Backend = stored_field("engine")
    cohort: Cohort = stored_field("cohort")
    norm: Norm = stored_field("norm")  # the score normalization that `calibration` expects
    calibration: Calibration = stored_field("calibration")
    compensation: ScoreCompensation = stored_field("compensation")
    provenance: dict[str, Any] = stored_field("provenance")  # training options and corpus size
    # None treats all the speech in a recording as one voice.
    diarization: DiarizationConfig | None = stored_field("separation", default=None)


def decode_model[Record: ModelRecord](record_type: type[Record], content: bytes) -> Record:
    """Decode a model file of any released format version."""
    return decode_file(record_type, content, KINDS, MODEL_UPGRADES)


def read_model_file[Record: ModelRecord](record_type: type[Record], path: Path) -> Record:
    """Read and decode a model file. Every failure is a `ModelError` that names `path`."""
    try:
        if not path.is_file():
            names = " or ".join(f"`{name}`" for name in list_model_names())
            raise ModelError(f"no such model file; expected a file, {names}")
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise ModelError(f"not an earmark model: larger than {_MAX_FILE_BYTES >> 30} GiB")
        return decode_model(record_type, path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({describe_os_error(error)})") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error.__cause__
