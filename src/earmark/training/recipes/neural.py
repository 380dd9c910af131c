"""Train the cosine back end on a neural encoder's embeddings, or on external embeddings."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np

from earmark.audio.sources import Input
from earmark.backend.cosine import CosineBackend
from earmark.corpus.corpus import Corpus
from earmark.embedding.external import ExternalEmbeddingExtractor
from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.frontend.encoder_families import Family
from earmark.jobs.cache import Cache
from earmark.models.encoders import load_encoder, load_float_encoder
from earmark.models.model import Model
from earmark.models.reference_speakers import SHRINKAGE, ReferenceSpeakers
from earmark.models.registry import DEFAULT_MODEL_NAME
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset
from earmark.training.recipes.base import BackendCandidate
from earmark.training.recipes.cosine import compute_within_speaker_scatter, fit_cosine_backend
from earmark.utils.arrays import QuantizedMatrix
from earmark.utils.files import PathLike

Precision = Literal["float32", "int8"]
_STRONG_WHITENING_SHRINKAGE = 0.4


@dataclass(frozen=True)
class NeuralRecipe:
    """The `neural` preset."""

    encoder: PathLike | None = None  # None: the default model's encoder
    family: Family | None = None
    precision: Precision | None = None  # None: int8, or the precision of the file `encoder`
    rank: int = 2048
    seed: int = 0

    def create_extractor(self, corpus: Corpus, cache: Cache) -> EvidenceExtractor:
        content = corpus.recordings[0].content
        if not self.encoder and not isinstance(content, Input):
            return EvidenceExtractor(cache, ExternalEmbeddingExtractor(len(content)))
        return EvidenceExtractor(cache, self._load_encoder())

    def prepare_candidates(
        self, context: TrainingContext, dataset: Dataset
    ) -> list[BackendCandidate]:
        """Plain cosine is always a candidate, so training cannot select a worse back end."""
        assert isinstance(context.extractor, EvidenceExtractor)
        extractor = context.extractor.extractor
        assert isinstance(extractor, OnnxEncoder | ExternalEmbeddingExtractor)
        plain_candidate = BackendCandidate(
            lambda _: _create_plain_backend(extractor), "none", label="plain cosine"
        )
        if isinstance(extractor, OnnxEncoder):
            reference = ReferenceSpeakers.from_encoder(extractor)
            fit_pooled = partial(self._fit_pooled_backend, context, reference)
            return [
                BackendCandidate(fit_pooled, "near", reference.build_cohort, label="whitened"),
                replace(plain_candidate, build_external_cohort=reference.build_cohort),
            ]
        # External embeddings may need centering and stronger whitening, as x-vectors do.
        fit_backend = partial(fit_cosine_backend, context, extractor, self.rank)
        fit_weak_whitening = partial(fit_backend, SHRINKAGE, self.seed, is_centered=False)
        fit_strong_whitening = partial(fit_backend, _STRONG_WHITENING_SHRINKAGE, self.seed)
        return [
            BackendCandidate(fit_weak_whitening, "near", label="whitened"),
            BackendCandidate(fit_strong_whitening, "as", label="centred and whitened"),
            plain_candidate,
        ]

    def get_settings(self) -> dict[str, Any]:
        encoder_name = self.encoder and Path(self.encoder).name
        return vars(self) | {"encoder": encoder_name, "precision": None, "rank": None}

    def _load_encoder(self) -> OnnxEncoder:
        if not self.encoder and self.precision == "float32":
            return load_float_encoder()
        if not self.encoder:
            return cast(OnnxEncoder, Model.load(DEFAULT_MODEL_NAME).backend.extractor)
        encoder = load_encoder(self.encoder, self.family)
        if self.precision != "int8":
            return encoder
        from earmark.models.quantized_encoder import quantize_encoder

        return quantize_encoder(encoder)

    def _fit_pooled_backend(
        self, context: TrainingContext, reference: ReferenceSpeakers, dataset: Dataset
    ) -> CosineBackend:
        """Whiten by the scatter of the reference speakers plus that of `dataset`.

        Both are scaled to the same trace, so the channels of one corpus cannot dominate.
        """
        reference_scatter = reference.compute_scatter()
        _, corpus_scatter = compute_within_speaker_scatter(
            context, reference.encoder, reference.encoder.dimension_count, self.seed, dataset
        )
        corpus_product = corpus_scatter.product * reference_scatter.trace / corpus_scatter.trace
        pooled_scatter = replace(
            reference_scatter,
            product=reference_scatter.product + corpus_product,
            trace=2 * reference_scatter.trace,
        )
        return reference.build_backend(pooled_scatter, self.rank)


def _create_plain_backend(extractor: OnnxEncoder | ExternalEmbeddingExtractor) -> CosineBackend:
    """Return a cosine back end with no centering and no whitening."""
    zeros = np.zeros((extractor.dimension_count, 1), "f")
    return CosineBackend(extractor, zeros[:, 0], QuantizedMatrix.from_values(zeros), zeros[0])
