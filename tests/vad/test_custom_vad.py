"""A new VAD needs only a frozen dataclass and an entry in KINDS."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest

import earmark
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.models.serializable_types import KINDS
from earmark.vad.base import VadResult
from support.files import DEMO_DIRECTORY


@dataclass(frozen=True)
class FixedDurationVad:
    """Classifies the first `seconds` of a chunk as speech."""

    kind: ClassVar[str] = "fixed duration"

    seconds: float = 2.0

    def detect_speech(self, features):
        speech_mask = np.arange(len(features.levels_db)) < self.seconds * FRAMES_PER_SECOND
        return VadResult(speech_mask, float(features.levels_db.max()))


@pytest.fixture
def reloaded_model(monkeypatch, tmp_path):
    """The default model with FixedDurationVad(3.0), after saving and loading."""
    monkeypatch.setitem(KINDS, FixedDurationVad.kind, FixedDurationVad)
    model = earmark.Model.load()
    preprocessor = replace(model.front_end.preprocessor, vad=FixedDurationVad(3.0))
    front_end = replace(model.front_end, preprocessor=preprocessor)
    extractor = replace(model.backend.extractor, front_end=front_end)
    replace(model, backend=replace(model.backend, extractor=extractor)).save(tmp_path / "model")
    return earmark.Model.load(tmp_path / "model")


def test_saved_model_keeps_custom_vad_settings(reloaded_model):
    recording = earmark.hear(reloaded_model, DEMO_DIRECTORY / "john-1.opus")

    assert recording.evidence.seconds == 3


def test_custom_vad_changes_extractor_identity(reloaded_model):
    assert not reloaded_model.shares_extractor(earmark.Model.load())
