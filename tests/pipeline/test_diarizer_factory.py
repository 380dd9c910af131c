"""The choice of diarizer and VAD for a model."""

from dataclasses import replace

import pytest

import earmark
from earmark.diarization.config import DiarizationConfig
from earmark.diarization.diarizer import ClusteringDiarizer
from earmark.diarization.single_speaker import SingleSpeakerDiarizer
from earmark.pipeline.diarizer_factory import create_clustering_diarizer, create_diarizer
from earmark.segmentation.pyannote import Segmenter


@pytest.mark.parametrize(
    ("config", "expected_type"),
    [(None, SingleSpeakerDiarizer), (DiarizationConfig(), ClusteringDiarizer)],
)
def test_create_diarizer_follows_model_config(config, expected_type):
    model = replace(earmark.Model.load(), diarization=config)

    assert isinstance(create_diarizer(model), expected_type)


def test_create_clustering_diarizer_accepts_model_without_config(segmented_telephone_model):
    model = replace(segmented_telephone_model, diarization=None)

    diarizer = create_clustering_diarizer(model, DiarizationConfig(chunk_seconds=12.0))

    assert diarizer.preprocessor.chunk_seconds == 12
    assert isinstance(diarizer.preprocessor.vad, Segmenter)
