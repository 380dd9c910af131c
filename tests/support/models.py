"""Inputs for training small models."""

import numpy as np

SMALL_MODEL_OPTIONS = {
    "telephone": {"components": 32, "rank": 20},
    "pelecanos": {"components": 64},
    "yin": {"components": 32, "rank": 4},
}


def make_synthetic_embeddings(speaker_count, session_count=4, seed=0, dimensions=48):
    """Return vectors named speaker/session/recording, with four strong nuisance directions."""
    nuisance_directions = 3 * np.random.default_rng(99).standard_normal((4, dimensions))
    rng = np.random.default_rng(seed)
    embeddings = {}
    for speaker_index in range(speaker_count):
        speaker_mean = rng.standard_normal(dimensions)
        for session_index in range(session_count):
            channel_offset = rng.standard_normal(4) @ nuisance_directions / 2
            for recording_index in range(3):
                noise = 0.9 * rng.standard_normal(dimensions)
                name = f"s{seed}-{speaker_index}/{session_index}/{recording_index}"
                embeddings[name] = speaker_mean + channel_offset + noise
    return embeddings
