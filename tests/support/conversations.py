"""Assemble conversations, with known turns, from real single-speaker recordings."""

from functools import cache

import numpy as np

from earmark.audio.decode import decode_audio
from support.audio import SAMPLE_RATE, read_samples
from support.files import get_shared_path
from support.replay_edits import split_phrases

# Speaker indices in corpus/dev.
ANN = 2
BOB = 3
AGENT = 5

_PHRASES_PER_TURN = 3


def normalize_level(samples):
    return samples * 0.05 / samples.std()


@cache
def read_sound(name):
    """Return the normalized samples of a music, noise or prompt file in the shared sounds."""
    return normalize_level(decode_audio(get_shared_path(f"sounds/{name}.opus"), SAMPLE_RATE)[0])


def make_conversation(*paths):
    """Interleave the recordings. Return the samples, and each one's (start, end) phrase times."""
    phrases_by_speaker = [split_phrases(normalize_level(read_samples(path))) for path in paths]
    turns_by_speaker = [[] for _ in paths]
    blocks = []
    for first_index in range(0, max(map(len, phrases_by_speaker)), _PHRASES_PER_TURN):
        for turns, phrases in zip(turns_by_speaker, phrases_by_speaker, strict=True):
            for phrase in phrases[first_index : first_index + _PHRASES_PER_TURN]:
                start_seconds = sum(map(len, blocks)) / SAMPLE_RATE
                turns.append((start_seconds, start_seconds + len(phrase) / SAMPLE_RATE))
                blocks += [phrase, np.zeros(SAMPLE_RATE // 3, np.float32)]
    samples = np.concatenate(blocks)
    return samples + np.random.default_rng(0).normal(0, 5e-4, len(samples)), turns_by_speaker
