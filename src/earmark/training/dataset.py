"""The usable recordings of a training corpus, grouped by speaker, and their shards."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import cast

import numpy as np

from earmark.audio.sources import Input
from earmark.corpus.corpus import Corpus
from earmark.errors import AudioError, DataError
from earmark.extraction.cached_extractor import CachedExtractor, SpeechCache
from earmark.extraction.dominant_speaker import DominantSpeakerSelector
from earmark.extraction.utterances import (
    AudioUtterance,
    UnusableRecording,
    Utterance,
    map_recordings,
)
from earmark.jobs.job import Job, split_into_batches
from earmark.serialization import compute_digest

logger = logging.getLogger(__name__)

MAX_SHARD_UTTERANCES = 192
_MAX_MALE_PITCH_HZ = 160.0


@dataclass(frozen=True, eq=False)
class TrainingRecording:
    """The utterances of one recording, with its speech duration and median pitch."""

    all_utterances: list[Utterance]  # the first is not augmented
    utterances: list[Utterance]  # the utterances at the original speed
    seconds: float
    pitch_hz: float

    @property
    def session(self) -> str:
        return self.utterances[0].recording.occasion


@dataclass(frozen=True, eq=False)
class TrainingSpeaker:
    name: str
    recordings: list[TrainingRecording]
    gender: str  # from the corpus, or else estimated from pitch; "" if neither is available

    @property
    def session_count(self) -> int:
        return len({recording.session for recording in self.recordings})

    def group_by_speed(self) -> list[list[Utterance]]:
        """Return the utterances of each speed factor. Training treats each group as a speaker."""
        utterances_by_speed = defaultdict(list)
        for recording in self.recordings:
            for utterance in recording.all_utterances:
                utterances_by_speed[utterance.speed].append(utterance)
        return list(utterances_by_speed.values())

    def create_rng(self, purpose: str) -> np.random.Generator:
        """Return a generator seeded by `purpose` and the name, independent of other speakers."""
        return np.random.default_rng(zlib.crc32(f"{purpose} {self.name}".encode(errors="replace")))


@dataclass(frozen=True, eq=False)
class Shard:
    """Utterances that fit in memory together, in consecutive runs of one speaker and speed."""

    utterances: list[Utterance]
    utterance_counts: list[int]  # the length of each run

    def group_by_speaker(self) -> list[list[Utterance]]:
        utterances = iter(self.utterances)
        return [list(islice(utterances, count)) for count in self.utterance_counts]


@dataclass(frozen=True, eq=False)
class Dataset:
    speakers: list[TrainingSpeaker]
    skip_reasons: list[str]  # one message per skipped recording

    @property
    def recordings(self) -> list[TrainingRecording]:
        return [recording for speaker in self.speakers for recording in speaker.recordings]

    @property
    def digest(self) -> str:
        """Identifies the speakers, their genders, their sessions and all of their utterances."""

        def list_keys(recording: TrainingRecording) -> list[str]:
            return [recording.session, *(utterance.key for utterance in recording.all_utterances)]

        return compute_digest(
            [
                (speaker.name, speaker.gender, list(map(list_keys, speaker.recordings)))
                for speaker in self.speakers
            ]
        )

    def exclude_speakers(self, names: Collection[str]) -> Dataset:
        speakers = [speaker for speaker in self.speakers if speaker.name not in names]
        return replace(self, speakers=speakers)

    def split_into_shards(self) -> list[Shard]:
        """Pack the utterances into shards. A speaker is split only if it exceeds a whole shard."""
        shards = [Shard([], [])]
        for group in (group for speaker in self.speakers for group in speaker.group_by_speed()):
            for utterances in split_into_batches(group, MAX_SHARD_UTTERANCES):
                if len(shards[-1].utterances) + len(utterances) > MAX_SHARD_UTTERANCES:
                    shards.append(Shard([], []))
                shards[-1].utterances.extend(utterances)
                shards[-1].utterance_counts.append(len(utterances))
        return shards

    def log_skipped_recordings(self) -> None:
        if self.skip_reasons:
            logger.warning(
                "Skipped %d recordings:\n  %s",
                len(self.skip_reasons),
                "\n  ".join(self.skip_reasons),
            )


def build_dataset(
    corpus: Corpus,
    extractor: CachedExtractor,
    job: Job,
    augmentation_count: int = 0,
    noise_corpus: Corpus | None = None,
    *,
    diarize: bool = False,
) -> Dataset:
    """Extract and cache all recordings. Unusable and duplicate recordings are skipped.

    Args:
        corpus: Recordings, each with a speaker.
        extractor: Determines what is cached.
        job: Runs the extraction.
        augmentation_count: Simulated channels per recording. As many again are speed-perturbed.
        noise_corpus: Background noise for a third of the simulated channels.
        diarize: Whether to restrict each recording to its dominant speaker.
    """
    unlabeled_ids = [recording.id for recording in corpus.recordings if recording.speaker is None]
    if unlabeled_ids:
        raise DataError(
            f"{unlabeled_ids[0]} has no speaker; put each speaker's recordings in a separate "
            "directory, or list them in utt2spk",
            origin=corpus.name,
        )
    noises = [
        AudioUtterance.from_audio(recording, cast(Input, recording.content))
        for recording in (noise_corpus.recordings if noise_corpus else [])
    ]
    selector = None
    if diarize and extractor.front_end:
        selector = DominantSpeakerSelector.from_built_in_model(job.cache)
        selector = selector if selector.is_needed(corpus.recordings, job) else None
    results = map_recordings(
        job, _extract_recording, corpus.recordings, extractor, augmentation_count, noises, selector
    )

    recordings_by_speaker: dict[str, list[TrainingRecording]] = defaultdict(list)
    first_id_by_digest: dict[str, str] = {}
    skip_reasons = []
    for recording, result in zip(corpus.recordings, results, strict=True):
        if isinstance(result, UnusableRecording):
            skip_reasons.append(result.message)
            continue
        first_id = first_id_by_digest.setdefault(result.utterances[0].digest, recording.id)
        if first_id == recording.id:
            recordings_by_speaker[str(recording.speaker)].append(result)
        else:
            skip_reasons.append(f"{recording.id}: duplicate of {first_id}")
    speakers = [
        TrainingSpeaker(name, recordings, corpus.genders.get(name) or _estimate_gender(recordings))
        for name, recordings in sorted(recordings_by_speaker.items())
    ]
    return Dataset(speakers, skip_reasons)


def _extract_recording(
    original: Utterance,
    extractor: CachedExtractor,
    augmentation_count: int,
    noises: list[AudioUtterance],
    selector: DominantSpeakerSelector | None,
) -> TrainingRecording:
    original = selector.select_turns(original) if selector else original
    speech_cache: SpeechCache = {}
    extraction = extractor.extract(original, speech_cache)
    utterances = [original]
    if isinstance(original, AudioUtterance):
        for augmentation in original.draw_augmentations(augmentation_count, noises):
            with suppress(AudioError):  # simulated noise can mask all of a short recording's speech
                extractor.extract(augmentation, speech_cache)
                utterances.append(augmentation)
    return TrainingRecording(
        all_utterances=utterances,
        utterances=[utterance for utterance in utterances if utterance.speed == 1],
        seconds=extraction.seconds,
        pitch_hz=extraction.pitch_hz,
    )


def _estimate_gender(recordings: list[TrainingRecording]) -> str:
    """Return "f" or "m" from the median pitch, or "" if no recording has a pitch."""
    pitches_hz = [recording.pitch_hz for recording in recordings if np.isfinite(recording.pitch_hz)]
    if not pitches_hz:
        return ""
    return "f" if np.median(pitches_hz) > _MAX_MALE_PITCH_HZ else "m"
