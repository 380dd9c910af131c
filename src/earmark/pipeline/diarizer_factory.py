"""Build the diarizer for a model."""

from dataclasses import replace

from earmark.diarization.base import Diarizer
from earmark.diarization.clustering import AgglomerativeClusterer
from earmark.diarization.config import DiarizationConfig
from earmark.diarization.diarizer import ClusteringDiarizer
from earmark.diarization.single_speaker import SingleSpeakerDiarizer
from earmark.models.model import Model
from earmark.vad.voicing import VoicingVad


def create_diarizer(model: Model) -> Diarizer:
    """Return a clustering diarizer, or a single-speaker one if `model.diarization` is None."""
    if model.diarization:
        return create_clustering_diarizer(model, model.diarization)
    extractor = model.backend.extractor
    return SingleSpeakerDiarizer(
        model.front_end, extractor.accumulate_statistics, extractor.finalize_statistics
    )


def create_clustering_diarizer(model: Model, config: DiarizationConfig) -> ClusteringDiarizer:
    """Return a diarizer with `config`, which need not be the model's.

    The model's segmenter, if it has one, replaces the built-in VAD, but never a custom VAD.
    """
    if config is not model.diarization:
        model = replace(model, diarization=config)
    preprocessor = replace(model.front_end.preprocessor, chunk_seconds=config.chunk_seconds)
    if isinstance(preprocessor.vad, VoicingVad) and model.segmenter:
        preprocessor = replace(preprocessor, vad=model.segmenter)
    clusterer = AgglomerativeClusterer(model.create_scorer(model.norm), model.calibration, config)
    return ClusteringDiarizer(model.front_end, preprocessor, model.backend.extractor, clusterer)
