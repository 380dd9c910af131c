"""Extract the feature frames or the evidence of utterances, through the disk cache."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio.sources import Input
from earmark.diarization.base import Diarizer
from earmark.diarization.single_speaker import SingleSpeakerDiarizer
from earmark.diarization.types import get_main_voice
from earmark.embedding.base import Evidence, Extractor, extract_evidence_values, require_front_end
from earmark.errors import AudioError, ModelError
from earmark.extraction.utterances import AudioUtterance, EmbeddingUtterance, Utterance
from earmark.frontend.base import FrontEnd
from earmark.jobs.cache import Cache
from earmark.models.model import Model
from earmark.pipeline.chunking import ChunkedAnalyzer
from earmark.pipeline.diarizer_factory import create_diarizer
from earmark.pipeline.speech_loader import load_speech
from earmark.serialization import compute_digest
from earmark.utils.arrays import Array
from earmark.vad.base import Speech

# Increment _CACHE_VERSION after any change to feature or evidence extraction, or to `Extraction`.
_CACHE_VERSION = 9

# Decoded audio. Pass one dict for all augmentations of a recording, to decode it only once.
type SpeechCache = dict[Input, Speech]
type CachedExtractor = FrameExtractor | EvidenceExtractor


@dataclass(frozen=True, eq=False)
class Extraction(Evidence):
    """Evidence, or feature frames in `values`, with the median pitch of the speech."""

    pitch_hz: float = math.nan


class FrameExtractor:
    """Extracts the features of the speech frames, shape (frame_count, dimension_count)."""

    def __init__(self, cache: Cache, front_end: FrontEnd) -> None:
        self.cache = cache
        self.front_end = front_end
        self.cache_group = _compute_cache_group("frames", front_end)

    def extract(self, utterance: Utterance, speech_cache: SpeechCache | None = None) -> Extraction:
        if isinstance(utterance, EmbeddingUtterance):
            raise AudioError(
                "expected audio, not an embedding; train the neural preset on embeddings",
                origin=utterance.recording.id,
                about="preset",
            )
        diarizer = SingleSpeakerDiarizer(self.front_end, lambda frames: [frames], np.concatenate)
        return self.cache.get_or_compute(
            Extraction,
            f"{self.cache_group}/{utterance.key}",
            lambda: _analyze_utterance(utterance, diarizer, speech_cache),
        )


class EvidenceExtractor:
    """Extracts the evidence of all speech in an utterance, or imports its embedding."""

    def __init__(self, cache: Cache, extractor: Extractor) -> None:
        self.cache = cache
        self.extractor = extractor
        self.front_end = extractor.front_end
        self.cache_group = _compute_cache_group(extractor.evidence_format, extractor)
        self._frames_cache_group = _compute_cache_group("frames", self.front_end)

    @staticmethod
    def from_model(cache: Cache, model: Model) -> EvidenceExtractor:
        """Return the extractor that analyzes audio as a `Verifier` with `model` does."""
        if model.backend.extractor.front_end and model.diarization:
            return _MainVoiceExtractor(cache, model)
        return EvidenceExtractor(cache, model.backend.extractor)

    def extract(self, utterance: Utterance, speech_cache: SpeechCache | None = None) -> Extraction:
        if isinstance(utterance, EmbeddingUtterance):
            embedding = np.asarray(utterance.recording.content)
            return Extraction(self.extractor.import_embedding(embedding))
        return self.cache.get_or_compute(
            Extraction,
            f"{self.cache_group}/{utterance.key}",
            lambda: self._compute_evidence(utterance, speech_cache),
        )

    def extract_all(self, utterances: Sequence[Utterance]) -> list[Evidence]:
        return [self.extract(utterance) for utterance in utterances]

    def extract_stacked(self, utterances: Sequence[Utterance]) -> Array:
        """Return the evidence values, shape (utterance_count, ...)."""
        return np.stack([evidence.values for evidence in self.extract_all(utterances)])

    def extract_vector(self, utterance: Utterance) -> Array:
        """Return the evidence values, or raise `ModelError` if they are not one-dimensional."""
        values = self.extract(utterance).values
        if values.ndim != 1:
            raise ModelError(
                f"the model's evidence has shape {values.shape} and is not a vector; "
                "use neural or telephone"
            )
        return values

    def _compute_evidence(
        self, utterance: AudioUtterance, speech_cache: SpeechCache | None
    ) -> Extraction:
        """Reuse the frames that a `FrameExtractor` has cached, or else analyze the audio."""
        if frames := self.cache.get(Extraction, f"{self._frames_cache_group}/{utterance.key}"):
            return replace(frames, values=extract_evidence_values(self.extractor, frames.values))
        diarizer = SingleSpeakerDiarizer(
            require_front_end(self.extractor),
            self.extractor.accumulate_statistics,
            self.extractor.finalize_statistics,
        )
        return _analyze_utterance(utterance, diarizer, speech_cache)


class _MainVoiceExtractor(EvidenceExtractor):
    """Diarizes an utterance with a model, and extracts the evidence of its main voice."""

    def __init__(self, cache: Cache, model: Model) -> None:
        super().__init__(cache, model.backend.extractor)
        self._diarizer = create_diarizer(model)
        self.cache_group = _compute_cache_group(
            "main voice",
            (model.backend_digest, model.calibration, model.diarization),
            self._diarizer.preprocessor,
        )

    def _compute_evidence(
        self, utterance: AudioUtterance, speech_cache: SpeechCache | None
    ) -> Extraction:
        return _analyze_utterance(utterance, self._diarizer, speech_cache)


def _compute_cache_group(content_label: str, *settings: object) -> str:
    """Return a cache group name. `content_label` separates extractors with equal `settings`."""
    return compute_digest(_CACHE_VERSION, content_label, *settings)[:24]


def _analyze_utterance(
    utterance: AudioUtterance, diarizer: Diarizer, speech_cache: SpeechCache | None
) -> Extraction:
    """Return the values that `diarizer` accumulates for the main voice of `utterance`."""
    analyzer = ChunkedAnalyzer(diarizer, utterance.audio.channel)
    if utterance.is_modified:
        speech_cache = {} if speech_cache is None else speech_cache
        if utterance.audio not in speech_cache:
            speech_cache[utterance.audio] = _load_source_speech(utterance, diarizer.front_end)
        analyzer.add_samples(utterance.render_samples(speech_cache[utterance.audio])[:, None])
        (analysis,) = analyzer.finish()
    else:
        (analysis,) = analyzer.analyze_input(utterance.audio)
    voice = get_main_voice(analysis.voices)
    return Extraction(**vars(voice.evidence), pitch_hz=voice.merged_segment.pitch_hz)


def _load_source_speech(utterance: AudioUtterance, front_end: FrontEnd) -> Speech:
    """Return the speech before augmentation, restricted to `utterance.turns` if there are any."""
    speech = load_speech(utterance.audio, front_end.rate, front_end.preprocessor)
    if utterance.turns:
        samples = [speech.samples[turn.to_sample_slice(front_end.rate)] for turn in utterance.turns]
        speech = front_end.preprocessor.detect_speech(np.concatenate(samples), front_end.rate)
    return speech.require_min_duration()
