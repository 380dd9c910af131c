"""The diarization error rate (DER) between two sets of speaker turns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import optimize

from earmark.errors import DataError, UsageError
from earmark.utils.arrays import Additive, Array


class TurnLike(Protocol):
    """Any object with a speaker, and a start and an end in seconds."""

    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...

    @property
    def speaker(self) -> str: ...


@dataclass(frozen=True)
class SpeakerTurn:
    """An interval, in seconds, in which one speaker talks."""

    start: float
    end: float
    speaker: str


type TurnsByRecording = Mapping[str, Sequence[TurnLike]]


@dataclass(frozen=True)
class DiarizationErrors(Additive):
    """Seconds of each type of error, and of reference speech. Overlap counts once per speaker."""

    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0
    speech: float = 0.0

    @property
    def der(self) -> float:
        """The diarization error rate, as a fraction."""
        error_seconds = self.missed + self.false_alarm + self.confusion
        return error_seconds / self.speech if self.speech else float(error_seconds > 0)


def diarization_errors(
    reference: TurnsByRecording, system: TurnsByRecording, collar: float = 0.0
) -> DiarizationErrors:
    """Compare two sets of turns as pyannote.metrics does, under the optimal speaker mapping.

    Args:
        reference: The ground truth. A recording that `system` lacks counts as entirely missed.
        system: The hypothesis.
        collar: The seconds that are not scored around each reference boundary, half on each side.

    Raises:
        DataError: If `system` has a recording that `reference` lacks.
    """
    if not 0 <= collar < math.inf:
        raise UsageError(f"collar={collar} is out of range: expected finite seconds, 0 or more")
    if not reference:
        raise DataError("the reference has no turns")
    if unknown_names := sorted(set(system) - set(reference)):
        raise DataError(f"the reference has no recording named {unknown_names[0]!r}")
    return sum(
        (_score_recording(turns, system.get(key, []), collar) for key, turns in reference.items()),
        start=DiarizationErrors(),
    )


def _score_recording(
    reference: Sequence[TurnLike], system: Sequence[TurnLike], collar: float
) -> DiarizationErrors:
    collars = [
        SpeakerTurn(time - collar / 2, time + collar / 2, speaker="")
        for turn in reference
        for time in (turn.start, turn.end)
    ]
    # The set of active speakers is constant between consecutive boundaries.
    boundaries = np.unique([(turn.start, turn.end) for turn in (*reference, *system, *collars)])
    scored_seconds = np.diff(boundaries) * (_compute_activity(collars, boundaries).sum(axis=0) == 0)
    reference_activity = _compute_activity(reference, boundaries)
    system_activity = _compute_activity(system, boundaries)
    reference_rows, system_rows = optimize.linear_sum_assignment(
        reference_activity * scored_seconds @ system_activity.T, maximize=True
    )
    correct_activity = np.minimum(reference_activity[reference_rows], system_activity[system_rows])
    reference_counts = reference_activity.sum(axis=0)
    system_counts = system_activity.sum(axis=0)
    speaker_counts = (
        reference_counts - system_counts,  # missed
        system_counts - reference_counts,  # false alarm
        np.minimum(reference_counts, system_counts) - correct_activity.sum(axis=0),  # confusion
        reference_counts,  # speech
    )
    return DiarizationErrors(*(np.maximum(speaker_counts, 0) @ scored_seconds).tolist())


def _compute_activity(turns: Sequence[TurnLike], boundaries: Array) -> Array:
    """Return the number of active turns, shape (speaker_count, len(boundaries) - 1)."""
    speakers = sorted({turn.speaker for turn in turns})
    row_by_speaker = {speaker: row for row, speaker in enumerate(speakers)}
    changes = np.zeros((len(speakers), len(boundaries)))
    for turn in turns:
        columns = boundaries.searchsorted([turn.start, turn.end])
        np.add.at(changes[row_by_speaker[turn.speaker]], columns, [1, -1])
    return changes.cumsum(axis=1)[:, :-1]
