"""The diarization error rate, compared with pyannote.metrics."""

import numpy as np
import pytest
from pyannote.core import Annotation, Segment
from pyannote.metrics.diarization import DiarizationErrorRate

from earmark import DataError, Turn, diarization_errors


def make_random_turns(rng, speaker_count):
    starts = rng.uniform(0, 60, 25).round(2).tolist()
    durations = rng.uniform(0.1, 6, 25).round(2).tolist()
    return [
        Turn(start, start + duration, f"s{rng.integers(speaker_count)}", None, 0)
        for start, duration in zip(starts, durations, strict=True)
    ]


def make_annotation(turns):
    annotation = Annotation()
    for track, turn in enumerate(turns):
        annotation[Segment(turn.start, turn.end), track] = turn.speaker
    return annotation


@pytest.mark.filterwarnings("ignore:'uem' was approximated")
@pytest.mark.parametrize("collar", [0, 0.5])
@pytest.mark.parametrize("seed", range(6))
def test_diarization_errors_match_pyannote(seed, collar):
    rng = np.random.default_rng(seed)
    reference = {recording: make_random_turns(rng, 4) for recording in "abc"}
    hypothesis = {recording: make_random_turns(rng, 1 + seed) for recording in "ab"}
    pyannote_metric = DiarizationErrorRate(collar=collar)
    for recording, turns in reference.items():
        pyannote_metric(make_annotation(turns), make_annotation(hypothesis.get(recording, [])))

    errors = diarization_errors(reference, hypothesis, collar)

    assert errors.der == pytest.approx(abs(pyannote_metric), abs=1e-6)
    assert errors.confusion == pytest.approx(pyannote_metric["confusion"], abs=1e-4)


def test_diarization_errors_rejects_recording_missing_from_reference():
    turns = [Turn(1.5, 3.5, "ann", None, 0)]

    with pytest.raises(DataError, match="no recording named 'b'"):
        diarization_errors({"a": turns}, {"b": turns})
