"""Select the held-out speakers, and draw enrollments and tests from disjoint sessions."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from earmark.calibration.logistic import CalibrationTrials
from earmark.errors import DataError
from earmark.extraction.utterances import AudioUtterance, Utterance
from earmark.training.dataset import TrainingRecording, TrainingSpeaker
from earmark.utils.arrays import Array

logger = logging.getLogger(__name__)

MIN_SPEAKER_COUNT = 8
_MAX_SPEAKER_COUNT = 160
_MAX_PRIORITY_RECORDING_COUNT = 8  # cap on the recording count by which speakers are ranked
_SPEAKERS_PER_FOLD = 14
_MAX_IMPOSTOR_PAIR_COUNT = 400  # 400 speaker pairs yield about a million trials
_CLEAN_UTTERANCE_PROBABILITY = 1 / 3
_MIN_CROP_SPEECH_RATIO = 0.7  # minimum ratio of speech seconds to `crop_seconds` for cropping


@dataclass(frozen=True, eq=False)
class HeldOutSpeaker:
    """A speaker's recordings in groups. The two sides of a target trial never share a group."""

    speaker: TrainingSpeaker
    groups: list[list[TrainingRecording]]
    index: int  # index into `CalibrationSet.speakers`

    def draw_enrollments(
        self, draw_count: int, rng: np.random.Generator
    ) -> Iterator[tuple[set[int], list[TrainingRecording]]]:
        """Yield the indices of the test groups, and the other groups' recordings in random order.

        The groups are split into at most three partitions, which the draws test on in rotation.
        """
        group_order = rng.permutation(len(self.groups))
        partition_count = min(len(self.groups), 3)
        for draw_index in range(draw_count):
            test_groups = set(group_order[draw_index % partition_count :: partition_count].tolist())
            recordings = [
                recording
                for group_index, group in enumerate(self.groups)
                if group_index not in test_groups
                for recording in group
            ]
            yield test_groups, [recordings[index] for index in rng.permutation(len(recordings))]

    def draw_tests(
        self, max_count: int, rng: np.random.Generator
    ) -> list[tuple[int, TrainingRecording]]:
        """Return up to `max_count` pairs of (group index, recording), round-robin over groups."""
        ranked_tests = [
            (rank + rng.random(), group_index, recording)
            for group_index, group in enumerate(self.groups)
            for rank, recording in zip(rng.permutation(len(group)), group, strict=True)
        ]
        ranked_tests.sort(key=lambda test: test[0])
        return [(group_index, recording) for _, group_index, recording in ranked_tests[:max_count]]


@dataclass(frozen=True, eq=False)
class CalibrationSet:
    """The speakers whose held-out trials select the back end and fit the calibration."""

    speakers: list[HeldOutSpeaker]
    is_cross_session: bool  # whether each group is a session; otherwise it is one recording

    @classmethod
    def from_speakers(cls, speakers: list[TrainingSpeaker]) -> CalibrationSet:
        """Use multi-session speakers or, below MIN_SPEAKER_COUNT, multi-recording speakers."""
        eligible_speakers = [speaker for speaker in speakers if speaker.session_count > 1]
        is_cross_session = len(eligible_speakers) >= MIN_SPEAKER_COUNT
        if not is_cross_session:
            eligible_speakers = [speaker for speaker in speakers if len(speaker.recordings) > 1]
        if len(eligible_speakers) < MIN_SPEAKER_COUNT:
            raise DataError(
                f"expected {MIN_SPEAKER_COUNT} speakers with two or more usable recordings each, "
                f"but there are {len(eligible_speakers)}; "
                f"add {MIN_SPEAKER_COUNT - len(eligible_speakers)} more"
            )
        eligible_speakers.sort(
            key=lambda speaker: (
                -min(len(speaker.recordings), _MAX_PRIORITY_RECORDING_COUNT),
                speaker.create_rng("panel").random(),
            )
        )
        held_out_speakers = [
            HeldOutSpeaker(speaker, _group_recordings(speaker, by_session=is_cross_session), index)
            for index, speaker in enumerate(eligible_speakers[:_MAX_SPEAKER_COUNT])
        ]
        return cls(held_out_speakers, is_cross_session)

    @property
    def impostor_fraction(self) -> float:
        """The fraction of impostor trials to sample, which bounds their number."""
        pair_count = sum(int(build_impostor_mask(fold).sum()) for fold in self.split_into_folds())
        return min(1.0, _MAX_IMPOSTOR_PAIR_COUNT / pair_count)

    def split_into_folds(self) -> list[list[HeldOutSpeaker]]:
        """Return two to four folds, stratified by gender."""
        fold_count = min(max(len(self.speakers) // _SPEAKERS_PER_FOLD, 2), 4)
        sorted_speakers = sorted(self.speakers, key=lambda held_out: held_out.speaker.gender)
        return [sorted_speakers[index::fold_count] for index in range(fold_count)]

    def describe_trials(self, trials: CalibrationTrials) -> str:
        """Return the summary of `trials` that a model stores in its provenance."""
        target_count = int(trials.is_target.sum())
        scope = "across" if self.is_cross_session else "within"
        return (
            f"{len(self.speakers)} held-out speakers, {target_count} target trials {scope} "
            f"occasions, {len(trials.scores) - target_count} impostor trials"
        )

    def warn_if_single_session(self) -> None:
        if not self.is_cross_session:
            logger.warning(
                "Fewer than %d speakers have two sessions, so the calibration is fitted within "
                "sessions and without quality terms, and target speakers will be rejected more "
                "often than it predicts. Add recordings of the same people from other days, as "
                "speaker/session/file.",
                MIN_SPEAKER_COUNT,
            )


def build_impostor_mask(speakers: list[HeldOutSpeaker]) -> Array:
    """Return the pairs of speakers that form impostor trials, shape (speaker_count, speaker_count).

    Cross-gender pairs understate error rates, so they are used only if no same-gender pair exists.
    """
    genders = np.array([held_out.speaker.gender for held_out in speakers])
    distinct_mask = ~np.eye(len(speakers), dtype=bool)
    same_gender_mask = distinct_mask & (genders[:, None] == genders)
    return same_gender_mask if same_gender_mask.any() else distinct_mask


def draw_utterance(
    recording: TrainingRecording,
    rng: np.random.Generator,
    crop_seconds: float | None = None,
    *,
    is_clean: bool | None = None,
) -> Utterance:
    """Return the clean recording or one of its simulated channels.

    Args:
        recording: The recording to draw from.
        rng: The source of the draws.
        crop_seconds: The duration to crop to. It is ignored unless `recording.seconds` exceeds
            `_MIN_CROP_SPEECH_RATIO * crop_seconds`.
        is_clean: Whether to return the clean recording. If None, it is returned with probability
            _CLEAN_UTTERANCE_PROBABILITY.
    """
    is_clean = rng.random() < _CLEAN_UTTERANCE_PROBABILITY if is_clean is None else is_clean
    utterance_count = len(recording.utterances)
    utterance = recording.utterances[
        0 if is_clean or utterance_count == 1 else rng.integers(1, utterance_count)
    ]
    if (
        crop_seconds
        and isinstance(utterance, AudioUtterance)
        and recording.seconds > _MIN_CROP_SPEECH_RATIO * crop_seconds
    ):
        return replace(utterance, crop_seconds=crop_seconds)
    return utterance


def _group_recordings(
    speaker: TrainingSpeaker, *, by_session: bool
) -> list[list[TrainingRecording]]:
    """Return one group for each session, or else one for each recording."""
    groups: dict[str | int, list[TrainingRecording]] = {}
    for index, recording in enumerate(speaker.recordings):
        groups.setdefault(recording.session if by_session else index, []).append(recording)
    return list(groups.values())
