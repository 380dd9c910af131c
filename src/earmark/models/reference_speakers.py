"""Bundled clips of reference speakers, from which any encoder gets a cohort and a whitening."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from earmark.audio.augmentation import simulate_channel, simulate_fault
from earmark.audio.decode import decode_audio
from earmark.backend.base import Backend
from earmark.backend.cosine import CosineBackend
from earmark.backend.whitening import ScatterStatistics, accumulate_scatter, compute_whitening
from earmark.embedding.base import Evidence, extract_evidence_values
from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.frontend.log_mel import LogMelFrontEnd
from earmark.models.paths import DATA_DIRECTORY
from earmark.scoring.cohort import Cohort, CohortMember, assemble_cohort, prepare_member
from earmark.utils.arrays import Array, QuantizedMatrix
from earmark.utils.concurrency import map_in_order
from earmark.vad.base import MIN_SPEECH_SECONDS, Speech

CLIPS_PATH = DATA_DIRECTORY / "reference.opus"  # one clip of each speaker, concatenated
CLIP_SECONDS = 4
SHRINKAGE = 3.0
_INPUT_FRAME_COUNT = 200
# Impostors score higher on worse channels, so most of the cohort is on a simulated channel.
_AUGMENTATIONS = (simulate_fault, simulate_channel, simulate_channel)


@dataclass(frozen=True, eq=False)
class ReferenceSpeakers:
    """The reference clips, embedded by one encoder."""

    encoder: OnnxEncoder
    speaker_evidence: list[list[Evidence]]  # for each speaker, the clip and its augmented copies

    @classmethod
    def from_encoder(cls, encoder: OnnxEncoder) -> ReferenceSpeakers:
        indexed_clips = list(enumerate(_load_clips(encoder.front_end.rate)))
        return cls(encoder, list(map_in_order(_embed_clip, indexed_clips, encoder)))

    def compute_scatter(self) -> ScatterStatistics:
        """Return the within-speaker scatter, which here is due only to the channel."""
        embeddings = np.stack(
            [evidence.values for copies in self.speaker_evidence for evidence in copies]
        )
        basis = np.eye(self.encoder.dimension_count, dtype="f")
        return accumulate_scatter(basis, embeddings, list(map(len, self.speaker_evidence)))

    def build_backend(
        self, scatter: ScatterStatistics | None = None, rank: int | None = None
    ) -> CosineBackend:
        """Return a back end with weak whitening, and no centering: a mean fits only one corpus."""
        dimension_count = self.encoder.dimension_count
        directions, attenuation = compute_whitening(
            np.eye(dimension_count, dtype="f"),
            scatter or self.compute_scatter(),
            rank or dimension_count,
            SHRINKAGE,
        )
        center = np.zeros(dimension_count, "f")
        return CosineBackend(
            self.encoder, center, QuantizedMatrix.from_values(directions), attenuation
        )

    def build_cohort(self, backend: Backend) -> Cohort:
        """Return a cohort in which each copy of a clip is both a probe and an enrollment."""
        members = [
            CohortMember(copies, [[evidence] for evidence in copies])
            for copies in self.speaker_evidence
        ]
        return assemble_cohort(backend, [prepare_member(backend, member) for member in members])


def compute_encoder_inputs(front_end: LogMelFrontEnd, input_count: int) -> Array:
    """Return mean-normalized features of different speakers, shape (input_count, frames, bands).

    Successive inputs cycle through the original clip and its augmented copies.
    """
    speaker_copies = (
        _augment_clip(index, clip, front_end)
        for index, clip in enumerate(_load_clips(front_end.rate))
    )
    features = (
        front_end.compute_features(copies[index % len(copies)])
        for index, copies in enumerate(speaker_copies)
        if copies
    )
    inputs = (
        frames[:_INPUT_FRAME_COUNT] for frames in features if len(frames) >= _INPUT_FRAME_COUNT
    )
    return np.stack([frames - frames.mean(axis=0) for frames in islice(inputs, input_count)])


def _load_clips(sample_rate: int) -> Array:
    """Return the clips, shape (speakers, samples)."""
    samples = decode_audio(CLIPS_PATH, sample_rate)[0]
    clip_sample_count = CLIP_SECONDS * sample_rate
    return samples[: len(samples) // clip_sample_count * clip_sample_count].reshape(
        -1, clip_sample_count
    )


def _augment_clip(clip_index: int, clip: Array, front_end: LogMelFrontEnd) -> list[Speech]:
    """Return the speech of `clip` and its augmented copies, if at least MIN_SPEECH_SECONDS."""
    rng = np.random.default_rng(clip_index)
    copies = [clip.copy(), *(augment(clip, front_end.rate, rng) for augment in _AUGMENTATIONS)]
    detections = (front_end.preprocessor.detect_speech(copy, front_end.rate) for copy in copies)
    return [speech for speech in detections if speech.seconds >= MIN_SPEECH_SECONDS]


def _embed_clip(indexed_clip: tuple[int, Array], encoder: OnnxEncoder) -> list[Evidence]:
    return [
        Evidence(
            extract_evidence_values(encoder, encoder.front_end.compute_features(speech)),
            speech.seconds,
        )
        for speech in _augment_clip(*indexed_clip, encoder.front_end)
    ]
