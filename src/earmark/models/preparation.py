"""Build a named model from its encoder, the reference speakers and its bundled constants."""

import json

from earmark.calibration.compensation import ScoreCompensation
from earmark.calibration.logistic import Calibration
from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.models.model_file import ModelRecord
from earmark.models.reference_speakers import ReferenceSpeakers
from earmark.models.registry import ModelSpec, read_compensation_constants
from earmark.serialization import build_record


def build_model_record(spec: ModelSpec, encoder: OnnxEncoder) -> ModelRecord:
    reference_speakers = ReferenceSpeakers.from_encoder(encoder)
    backend = reference_speakers.build_backend()
    constants = json.loads(spec.constants_path.read_text("utf-8"))
    return ModelRecord(
        backend=backend,
        cohort=reference_speakers.build_cohort(backend),
        norm="near",
        calibration=build_record(Calibration, constants["calibration"], {}),
        compensation=ScoreCompensation(
            **read_compensation_constants(constants["provenance"]["name"])
        ),
        provenance=constants["provenance"],
        diarization=spec.diarization,
    )
