"""The impostor cohort for score normalization (Yin et al., section 3), and its construction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.backend.base import Backend, adapt_voiceprint, build_voiceprint
from earmark.embedding.base import Evidence
from earmark.serialization import compute_digest, stored_field
from earmark.utils.arrays import Array, QuantizedMatrix

MAX_LEVEL_COUNT = 8
MIN_LEVEL_SPEAKER_COUNT = 3  # minimum speaker count of each cohort level after the first
_MAX_REQUIRED_SPEAKER_COUNT = 20
_MIN_SCORE_STD = 1e-6


@dataclass(frozen=True, eq=False)
class CohortRows:
    """Quantized templates or probes, with the speaker index of each row."""

    matrix: QuantizedMatrix
    speaker_indices: Array = stored_field("speakers")

    @classmethod
    def from_values(cls, values: Array, speaker_indices: Sequence[int]) -> CohortRows:
        return cls(QuantizedMatrix.from_values(values), np.array(speaker_indices, np.int32))

    @property
    def values(self) -> Array:
        return self.matrix.values

    def select_rows(self, row_mask: Array) -> CohortRows:
        """Requantize the selected rows, because the column ranges would reveal the removed ones."""
        values = self.values[row_mask]
        if not len(values):
            values = np.zeros_like(self.values[:1])  # a column range needs at least one row
        return CohortRows(QuantizedMatrix.from_values(values), self.speaker_indices[row_mask])


@dataclass(frozen=True, eq=False)
class CohortLevel:
    """Impostor voiceprints that all have the same number of recordings."""

    templates: CohortRows
    moments: Array  # the Z-norm mean and standard deviation of each template, [templates, 2]


@dataclass(frozen=True, eq=False)
class Cohort:
    """The impostors' probes and templates, and the parameters of the norms that use them."""

    probes: CohortRows  # impostor recordings, for Z-norm
    levels: tuple[CohortLevel, ...]  # impostor voiceprints of 1, 2, ... recordings, for T-norm
    name_digests: tuple[str, ...] = stored_field("names", default=())  # one per speaker index
    # The norm "as" uses the highest max(top_fraction * n, min_top_count) of n cohort scores.
    top_fraction: float = stored_field("top_share", default=0.25)
    min_top_count: int = stored_field("top_least", default=20)
    # The norm "near" subtracts `neighbor_weight` times the mean of the top `neighbor_count` scores.
    neighbor_count: int = stored_field("nearest", default=15)
    neighbor_weight: float = stored_field("near_share", default=0.5)

    @cached_property
    def is_depleted(self) -> bool:
        """Whether the speaker count is below the minimum, which would inflate impostor scores."""
        min_speaker_count = np.clip(len(self.name_digests) // 2, 2, _MAX_REQUIRED_SPEAKER_COUNT)
        return bool(len(np.unique(self.probes.speaker_indices)) < min_speaker_count)

    def without_speakers(self, speaker_indices: Collection[int]) -> Cohort:
        """Return a copy without the data of `speaker_indices`. Other indices are unchanged."""
        removed_indices = list(speaker_indices)
        levels: list[CohortLevel] = []
        for level in self.levels:
            row_speakers = level.templates.speaker_indices
            row_mask = ~np.isin(row_speakers, removed_indices)
            if levels and len(set(row_speakers[row_mask])) < MIN_LEVEL_SPEAKER_COUNT:
                break
            levels.append(
                CohortLevel(level.templates.select_rows(row_mask), level.moments[row_mask])
            )
        return replace(
            self,
            probes=self.probes.select_rows(~np.isin(self.probes.speaker_indices, removed_indices)),
            levels=tuple(levels),
            name_digests=tuple(
                "" if speaker_index in speaker_indices else name_digest
                for speaker_index, name_digest in enumerate(self.name_digests)
            ),
        )


@dataclass(frozen=True, eq=False)
class CohortMember:
    """The recordings of one cohort speaker."""

    probe_evidence: Sequence[Evidence]
    enrollment_sequences: Sequence[Sequence[Evidence]]  # each gives one voiceprint per level


@dataclass(frozen=True, eq=False)
class PreparedMember:
    """The probes and templates of one cohort speaker."""

    probes: Array
    template_sequences: list[list[Array]]  # the template after each recording of each sequence


def compute_name_digest(name: str) -> str:
    """Return a hash by which a model recognizes a cohort speaker without storing their name."""
    return compute_digest(name)[:12]


def prepare_member(backend: Backend, member: CohortMember) -> PreparedMember:
    """Do the part of cohort construction that can run in parallel over speakers."""
    return PreparedMember(
        backend.compute_probes(np.stack([evidence.values for evidence in member.probe_evidence])),
        [_compute_level_templates(backend, sequence) for sequence in member.enrollment_sequences],
    )


def assemble_cohort(
    backend: Backend, members: list[PreparedMember], name_digests: Sequence[str] = ()
) -> Cohort:
    """Combine `members`. Each level after the first needs MIN_LEVEL_SPEAKER_COUNT speakers."""
    probes = CohortRows.from_values(
        np.concatenate([member.probes for member in members]),
        [speaker_index for speaker_index, member in enumerate(members) for _ in member.probes],
    )
    levels: list[CohortLevel] = []
    for level_index in range(MAX_LEVEL_COUNT):
        rows = [
            (speaker_index, sequence[level_index])
            for speaker_index, member in enumerate(members)
            for sequence in member.template_sequences
            if len(sequence) > level_index
        ]
        speaker_indices = [speaker_index for speaker_index, _ in rows]
        if levels and len(set(speaker_indices)) < MIN_LEVEL_SPEAKER_COUNT:
            break
        templates = np.stack([template for _, template in rows])
        impostor_mask = np.not_equal.outer(speaker_indices, probes.speaker_indices)
        moments = compute_moments(backend.compute_scores(templates, probes.values), impostor_mask)
        levels.append(CohortLevel(CohortRows.from_values(templates, speaker_indices), moments))
    return Cohort(probes, tuple(levels), tuple(name_digests))


def compute_moments(scores: Array, mask: Array | bool = True) -> Array:
    """Return the mean and standard deviation of each row's scores within `mask`, [rows, 2]."""
    means = scores.mean(axis=1, dtype=np.float64, where=mask)
    stds = scores.std(axis=1, dtype=np.float64, where=mask)
    return np.column_stack([means, np.maximum(stds, _MIN_SCORE_STD)])


def _compute_level_templates(backend: Backend, sequence: Sequence[Evidence]) -> list[Array]:
    voiceprint = build_voiceprint(backend, [])
    templates = []
    for evidence in sequence[:MAX_LEVEL_COUNT]:
        voiceprint = adapt_voiceprint(backend, voiceprint, [evidence])
        templates.append(backend.compute_templates(voiceprint.values[None])[0])
    return templates
