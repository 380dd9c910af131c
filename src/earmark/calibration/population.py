"""Measure the score levels of a population: enrolled speakers, who are each other's impostors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.scoring.pairs import PairIndices
from earmark.scoring.scorer import Gallery, ProbeSet
from earmark.utils.arrays import Array, Columns

NO_MEMBER = -1
_MAX_DUPLICATE_COUNT = 2
_MAX_EXPONENT = 700  # exp overflows float64 above 709


@dataclass(frozen=True, eq=False)
class Population:
    """The in-domain cohort. Each member is represented by their first recording."""

    speaker_indices: dict[str, int]
    gallery: Gallery
    probe_set: ProbeSet
    target_scores: Array  # the score of each later recording against its speaker's first


@dataclass(frozen=True, eq=False)
class EnrollmentLevels(Columns):
    """How the population scores against some voiceprints, one in each row."""

    levels: Array
    impostor_counts: Array
    # The members who are, or may be, the voiceprint's speaker, padded with NO_MEMBER.
    own_indices: Array  # [V, 1 + _MAX_DUPLICATE_COUNT]

    @classmethod
    def without_population(cls, row_count: int) -> EnrollmentLevels:
        own_indices = np.full((row_count, 1 + _MAX_DUPLICATE_COUNT), NO_MEMBER, np.int16)
        return cls(np.full(row_count, -np.inf), np.zeros(row_count), own_indices)


def measure_enrollment_levels(
    scores: Array,
    compute_thresholds: Callable[[Array], Array],
    member_indices: Array,
    sharpness: float,
) -> EnrollmentLevels:
    """Return the impostor level of each voiceprint.

    The nearest other members may be the same person under other names. They count as such if they
    would be accepted, and the very nearest is left out of the level in any case.

    Args:
        scores: Each voiceprint against each member's recording, [V, N].
        compute_thresholds: Maps one member for each voiceprint to the score that accepts them.
        member_indices: Each voiceprint's speaker in the population, or NO_MEMBER.
        sharpness: The exponent of the soft maximum.
    """
    result = EnrollmentLevels.without_population(len(scores))
    result.own_indices[:, 0] = member_indices
    rows = np.arange(len(scores))
    is_impostor = _build_impostor_mask(result.own_indices, scores.shape[1])
    remaining_scores = np.where(is_impostor, scores, -np.inf)
    for rank in range(1, 1 + _MAX_DUPLICATE_COUNT):
        nearest = remaining_scores.argmax(axis=1)
        is_duplicate = remaining_scores[rows, nearest] >= compute_thresholds(nearest)
        result.own_indices[is_duplicate, rank] = nearest[is_duplicate]
        is_impostor[rows, nearest] &= ~is_duplicate & (rank > 1)
        remaining_scores[rows, nearest] = -np.inf
    impostor_counts = is_impostor.sum(axis=1)
    sums = (_exponentiate_scores(scores, sharpness) * is_impostor).sum(axis=1)
    levels = _compute_soft_maximum(sums, impostor_counts, sharpness)
    return EnrollmentLevels(levels, impostor_counts.astype(float), result.own_indices)


def measure_test_levels(
    scores: Array, member_indices: Array, own_indices: Array, pairs: PairIndices, sharpness: float
) -> Array:
    """Return the impostor level of each trial's test, among those who are not its claimed speaker.

    Args:
        scores: Each test against each member's voiceprint, [T, N].
        member_indices: Each test's speaker in the population if known, or NO_MEMBER.
        own_indices: `EnrollmentLevels.own_indices` of the gallery.
        pairs: The trials.
        sharpness: The exponent of the soft maximum.
    """
    member_count = scores.shape[1]
    # In a large gallery nearly all rows exclude nobody, so each distinct row is computed once.
    keys = np.ravel_multi_index(own_indices.T + 1, (member_count + 1,) * own_indices.shape[1])
    _, distinct_rows, positions = np.unique(keys, return_index=True, return_inverse=True)
    claim_masks = _build_impostor_mask(own_indices[distinct_rows], member_count).astype(float)
    test_masks = _build_impostor_mask(member_indices[:, None], member_count).astype(float)
    terms = test_masks * _exponentiate_scores(scores, sharpness)
    levels = _compute_soft_maximum(claim_masks @ terms.T, claim_masks @ test_masks.T, sharpness)
    return levels[positions[pairs[0]], pairs[1]]


def _build_impostor_mask(excluded_indices: Array, member_count: int) -> Array:
    """Return a mask of shape [rows, member_count] that is false at each row's indices."""
    mask = np.ones((len(excluded_indices), member_count + 1), bool)  # NO_MEMBER is the last column
    np.put_along_axis(mask, excluded_indices, False, axis=1)
    return mask[:, :member_count]


def _exponentiate_scores(scores: Array, sharpness: float) -> Array:
    return np.exp(np.minimum(sharpness * scores.astype(float), _MAX_EXPONENT))


def _compute_soft_maximum(sums: Array, counts: Array, sharpness: float) -> Array:
    """Return ln(mean of the exponentials) / sharpness, which is -inf for a count of 0."""
    with np.errstate(divide="ignore"):
        return np.log(sums / np.maximum(counts, 1)) / sharpness
