"""Restrict training recordings to their dominant speaker, before a trained model exists."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

from earmark.corpus.corpus import Recording
from earmark.diarization.base import Diarizer
from earmark.diarization.types import Span, get_main_voice
from earmark.extraction.utterances import (
    AudioUtterance,
    UnusableRecording,
    Utterance,
    map_recordings,
)
from earmark.jobs.cache import Cache
from earmark.jobs.job import Job
from earmark.models.model import Model
from earmark.models.registry import BUILT_IN_MODEL_NAME
from earmark.pipeline.chunking import ChunkedAnalyzer
from earmark.pipeline.diarizer_factory import create_diarizer
from earmark.serialization import compute_digest
from earmark.utils.hashing import hash_name

_MIN_GAP_SECONDS = 3.0  # minimum gap in the main voice's turns for a recording to be trimmed
_SAMPLED_RECORDING_COUNT = 100
# Long pauses and false splits trim about 3% of clean calls; agents and prompts occur in far more.
_MIN_TRIMMED_FRACTION = 0.1


@dataclass(frozen=True)
class _CachedTurns:
    turns: tuple[Span, ...]


@dataclass(frozen=True, eq=False)
class DominantSpeakerSelector:
    """Finds and caches the turns of the speaker with the most speech in a recording."""

    cache: Cache
    diarizer: Diarizer
    cache_group: str

    @classmethod
    def from_built_in_model(cls, cache: Cache) -> DominantSpeakerSelector:
        model = Model.load(BUILT_IN_MODEL_NAME)
        diarizer = create_diarizer(model)
        settings = (model.calibration, model.diarization, diarizer.preprocessor)
        return cls(cache, diarizer, compute_digest("main voice", settings)[:24])

    def is_needed(self, recordings: Sequence[Recording], job: Job) -> bool:
        """Return whether to diarize `recordings`, which takes several times as long as training.

        A corpus of up to _SAMPLED_RECORDING_COUNT recordings is always diarized, and a larger one
        only if at least _MIN_TRIMMED_FRACTION of the sampled recordings are trimmed.
        """
        if len(recordings) <= _SAMPLED_RECORDING_COUNT:
            return True
        # Sample by hash, because a stride could align with the recording count per speaker.
        sampled_recordings = heapq.nsmallest(
            _SAMPLED_RECORDING_COUNT, recordings, key=lambda recording: hash_name(recording.id)
        )
        results = map_recordings(job, _is_trimmed, sampled_recordings, self)
        trimmed_flags = [result for result in results if not isinstance(result, UnusableRecording)]
        return sum(trimmed_flags) >= _MIN_TRIMMED_FRACTION * len(trimmed_flags)

    def select_turns(self, utterance: Utterance) -> Utterance:
        """Return `utterance` with the dominant speaker's turns. An embedding is unchanged."""
        if not isinstance(utterance, AudioUtterance):
            return utterance
        entry = self.cache.get_or_compute(
            _CachedTurns, f"{self.cache_group}/{utterance.key}", lambda: self._find_turns(utterance)
        )
        return replace(utterance, turns=entry.turns)

    def _find_turns(self, utterance: AudioUtterance) -> _CachedTurns:
        analyzer = ChunkedAnalyzer(self.diarizer, utterance.audio.channel)
        (analysis,) = analyzer.analyze_input(utterance.audio)
        turns = get_main_voice(analysis.voices).turns
        # Measure gaps instead of other voices, because a gap may contain music.
        gap_starts = [0, *(turn.end for turn in turns)]
        gap_ends = [*(turn.start for turn in turns), analyzer.analyzed_seconds]
        max_gap_seconds = max(end - start for start, end in zip(gap_starts, gap_ends, strict=True))
        return _CachedTurns(turns if max_gap_seconds >= _MIN_GAP_SECONDS else ())


def _is_trimmed(utterance: Utterance, selector: DominantSpeakerSelector) -> bool:
    selection = selector.select_turns(utterance)
    return isinstance(selection, AudioUtterance) and bool(selection.turns)
