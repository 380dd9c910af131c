"""Select trials from a score matrix, without computing all of it when they are sparse."""

from collections.abc import Callable

import numpy as np

from earmark.utils.arrays import Array

type PairIndices = tuple[Array, Array]  # gallery indices and probe indices, which broadcast

_MAX_SPARSE_DENSITY = 0.03  # maximum fraction of all pairs for which sparse scoring is faster


def index_all_pairs(template_count: int, probe_count: int) -> PairIndices:
    """Return indices that broadcast to [template_count, probe_count]."""
    return np.arange(template_count)[:, None], np.arange(probe_count)[None]


def compute_pair_scores(
    compute_scores: Callable[[Array, Array], Array],
    templates: Array,
    probes: Array,
    pairs: PairIndices,
) -> Array:
    """Return `compute_scores(templates, probes)[pairs]`, in time linear in the number of pairs."""
    rows, columns = pairs
    max_sparse_count = _MAX_SPARSE_DENSITY * len(templates) * len(probes)
    if rows.ndim > 1 or np.broadcast(rows, columns).size > max_sparse_count:
        return compute_scores(templates, probes)[rows, columns]
    scores = np.empty(len(rows), np.float32)
    for column, trial_indices in group_indices(columns):
        scores[trial_indices] = compute_scores(
            templates[rows[trial_indices]], probes[column : column + 1]
        )[:, 0]
    return scores


def group_indices(labels: Array) -> list[tuple[int, Array]]:
    """Return each distinct non-negative label with the indices at which it occurs, all sorted."""
    # For narrow integers, NumPy's stable sort is a radix sort, which takes linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(labels.max(initial=0))), kind="stable")
    sorted_labels = labels[order]
    starts = np.flatnonzero(np.r_[True, sorted_labels[1:] != sorted_labels[:-1]][: len(labels)])
    return list(zip(sorted_labels[starts].tolist(), np.split(order, starts[1:]), strict=False))
