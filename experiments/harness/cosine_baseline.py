"""The baseline that most tools implement: a cosine, with no normalization or calibration."""

import numpy as np

import earmark
from earmark.utils.arrays import Array, l2_normalize


def compute_baseline_scores(run: earmark.Run, recording_count: int = 1) -> Array:
    """Score each trial against the mean of its model's first `recording_count` embeddings."""
    means = [
        run.extractor.extract_stacked(utterances[:recording_count]).mean(axis=0)
        for utterances in run.enrollment_utterances
    ]
    cosines = l2_normalize(np.array(means)) @ run.extractor.extract_stacked(run.test_utterances).T
    return cosines[run.trials.model_index, run.trials.test_index]
