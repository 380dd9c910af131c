"""An energy-envelope fingerprint that detects replayed audio, even after editing.

The fingerprint is the level of a recording, sampled at 50 Hz. No two utterances have the same
envelope, and speech cannot be reconstructed from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.utils.arrays import Array
from earmark.utils.jit import compile_kernel, find_max_float32
from earmark.vad.base import Speech

_FRAMES_PER_STEP = 2
_MAX_STORED_STEPS = 30_000  # ten minutes
_RANGE_DB = 30
_UNITS_PER_DB = 4
_SILENT_LEVEL = -_RANGE_DB * _UNITS_PER_DB
_MASKED_LEVEL = -128  # the sentinel level where another speaker is active

_BLOCK_STEPS = 8  # the unit of alignment
_NO_MATCH = -1
# (tolerance, start cost, jump cost). A block scores above 0 at a reference position if its error is
# below `tolerance` times its own total variation. The best of thousands of positions often does so
# by chance, so starting a match and jumping over a cut have costs. The first search finds a clean
# copy with many cuts, and the second a degraded copy that is contiguous.
_SEARCH_PARAMETERS = ((0.72, 2.7, 0.8), (1.0, 7.0, 7.0))
# Maximum fraction of the start cost per block of the recording, so that a short one can match.
_MAX_START_COST_FRACTION = 0.06
_DRIFT_COSTS = (0.15, 0.1, 0.03, 0.0, 0.03)  # the costs of drifts of 3, 2, 1, 0 and -1 half steps
_PADDING_STEPS = _BLOCK_STEPS + 2
_VARIATION_FLOOR = 15.0  # regularizer that downweights blocks with low total variation
_MAX_STEP_ERROR = 20.0  # limits the effect of a lost packet on its block


@dataclass(frozen=True)
class EnergyFingerprint:
    """The level of a recording from its first to its last speech frame."""

    levels: bytes  # one int8 for each step, in quarter decibels relative to loud speech
    start_frame: int = 0

    def encode(self, masked_runs: Array) -> bytes:
        """Return the bytes to store, without the (start, end) frame ranges in `masked_runs`."""
        levels = np.frombuffer(self.levels[:_MAX_STORED_STEPS], np.int8).copy()
        for start, end in ((masked_runs - self.start_frame) // _FRAMES_PER_STEP).clip(0).tolist():
            levels[start:end] = _MASKED_LEVEL
        return levels.tobytes()

    def find_sources(self, references: Sequence[bytes]) -> Array:
        """Return, for each frame, the index of the reference that it is a copy of, or -1.

        The result is empty if the references are empty or the fingerprint is shorter than a block.
        """
        deltas = np.diff(np.frombuffer(self.levels, np.int8).astype(np.float32))
        if len(deltas) < _BLOCK_STEPS or not any(references):
            return np.empty(0, int)
        blocks = deltas[: len(deltas) // _BLOCK_STEPS * _BLOCK_STEPS].reshape(-1, _BLOCK_STEPS)
        reference_deltas = _compute_reference_deltas(references)
        start_cost_scale = min(_MAX_START_COST_FRACTION * len(blocks), 1)
        clean_positions, degraded_positions = (
            _align_blocks(
                blocks, reference_deltas, tolerance, start_cost * start_cost_scale, jump_cost
            )
            for tolerance, start_cost, jump_cost in _SEARCH_PARAMETERS
        )
        positions = np.where(clean_positions == _NO_MATCH, degraded_positions, clean_positions)
        boundaries = np.cumsum([len(reference) for reference in references[:-1]])
        block_sources = np.where(
            positions == _NO_MATCH, _NO_MATCH, np.searchsorted(boundaries, positions, "right")
        )
        frames_per_block = _BLOCK_STEPS * _FRAMES_PER_STEP
        frame_sources = np.repeat(block_sources, frames_per_block)
        return np.pad(frame_sources, (self.start_frame, frames_per_block), "edge")


class FingerprintBuilder:
    """Accumulates an `EnergyFingerprint` chunk by chunk."""

    def __init__(self, levels: bytes | bytearray = b"", start_frame: int = 0) -> None:
        self._levels = bytearray(levels)
        self._start_frame = start_frame

    def add_speech(self, speech: Speech) -> None:
        """Append a chunk that has speech. The gap since the previous chunk is stored as silence."""
        first_frame, last_frame = np.flatnonzero(speech.speech_mask)[[0, -1]].tolist()
        if not self._levels:
            self._start_frame = speech.start_frame + first_frame
        offset_frames = speech.start_frame + first_frame - self._start_frame
        step_index, skipped_frames = divmod(offset_frames, _FRAMES_PER_STEP)
        levels_db = speech.relative_levels_db[first_frame + skipped_frames : last_frame + 1]
        smoothed_db = np.convolve(
            levels_db.clip(-_RANGE_DB, _RANGE_DB), [0.125, 0.375, 0.375, 0.125], "valid"
        )[::_FRAMES_PER_STEP]
        gap_steps = step_index + skipped_frames - len(self._levels)
        self._levels += np.full(gap_steps, _SILENT_LEVEL, np.int8).tobytes()
        self._levels += np.rint(_UNITS_PER_DB * smoothed_db).astype(np.int8).tobytes()

    def copy_from(self, start_frame: int) -> FingerprintBuilder:
        """Return a copy without the steps before `start_frame`."""
        dropped_frames = max(start_frame - self._start_frame, 0)
        dropped_steps = min(dropped_frames // _FRAMES_PER_STEP, len(self._levels))
        return FingerprintBuilder(
            self._levels[dropped_steps:], self._start_frame + dropped_steps * _FRAMES_PER_STEP
        )

    def build(self) -> EnergyFingerprint:
        return EnergyFingerprint(bytes(self._levels), self._start_frame)


def _compute_reference_deltas(references: Sequence[bytes]) -> Array:
    """Return the level differences of the concatenated references, shape (2, step_count).

    Row 1 is interpolated half a step later than row 0, because a cut can fall between steps.
    """
    levels = np.frombuffer(b"".join(references) + bytes(_PADDING_STEPS), np.int8).astype(np.float32)
    # A masked step gets a difference that matches nothing.
    deltas = np.where(levels[1:] == _MASKED_LEVEL, np.float32(1000), np.diff(levels))
    return np.stack([deltas[:-1], (deltas[:-1] + deltas[1:]) / 2])


@compile_kernel
def _align_blocks(
    blocks: Array, reference_deltas: Array, tolerance: float, start_cost: float, jump_cost: float
) -> Array:
    """Viterbi search in which each block is unmatched, or aligned with a reference position.

    Between blocks the position may drift slightly, which follows speed changes and lost packets.
    Return, for each block, the position at which its run of matches ends, or _NO_MATCH.
    """
    position_count = reference_deltas.shape[1] - _BLOCK_STEPS
    # Indexed by block parity, half step and position. No path starts in the leading padding.
    path_scores = np.full((2, 2, _PADDING_STEPS + position_count), -1e9, np.float32)
    path_starts = np.zeros(path_scores.shape, np.int32)  # the block at which each run began
    # The first block and final position of the run that the best path ends at each block, if any.
    runs = np.full((len(blocks), 2), _NO_MATCH)
    unmatched_score = np.float32(0)
    best_score = np.float32(-1e9)
    best_start = 0
    best_position = 0
    for block_index, block in enumerate(blocks):
        variation = np.minimum(np.abs(block), _MAX_STEP_ERROR).sum()
        error_scale = np.float32(1 / (variation + _VARIATION_FLOOR))
        match_score = np.float32(tolerance * variation * error_scale)
        entry_score = np.float32(unmatched_score - start_cost)
        entry_start = block_index
        if best_score - jump_cost > entry_score:
            entry_score = np.float32(best_score - jump_cost)
            entry_start = best_start
        parity = block_index % 2
        best_score = np.float32(-1e9)
        for half_step in range(2):
            scores = path_scores[parity, half_step, _PADDING_STEPS:]
            starts = path_starts[parity, half_step, _PADDING_STEPS:]
            scores.fill(entry_score)
            starts.fill(entry_start)
            for drift_index, drift_cost in enumerate(_DRIFT_COSTS):
                shift, previous_half_step = divmod(half_step + drift_index + 1, 2)
                _extend_paths(
                    path_scores[1 - parity, previous_half_step, shift:],
                    path_starts[1 - parity, previous_half_step, shift:],
                    drift_cost,
                    scores,
                    starts,
                )
            deltas = reference_deltas[half_step]
            max_score = _add_match_scores(block, deltas, match_score, error_scale, scores)
            if max_score > best_score:
                best_score = max_score
                best_position = _find_first_index(scores, max_score)
                best_start = starts[best_position]
        if best_score > unmatched_score:
            unmatched_score = best_score
            runs[block_index] = (best_start, best_position)
    return _backtrack_runs(runs)


@compile_kernel
def _backtrack_runs(runs: Array) -> Array:
    """Return each block's position on the best path, from the backpointers of `_align_blocks`."""
    positions = np.full(len(runs), _NO_MATCH)
    block_index = len(runs) - 1
    while block_index >= 0:
        if runs[block_index, 0] != _NO_MATCH:
            positions[runs[block_index, 0] : block_index + 1] = runs[block_index, 1]
            block_index = runs[block_index, 0]
        block_index -= 1
    return positions


@compile_kernel
def _extend_paths(
    previous_scores: Array, previous_starts: Array, cost: float, scores: Array, starts: Array
) -> None:
    """Replace each path with the previous block's, if that is better after subtracting `cost`."""
    for position in range(len(scores)):
        extended_score = previous_scores[position] - np.float32(cost)
        # Loading both starts before the comparison lets LLVM vectorize the loop.
        extended_start = previous_starts[position]
        current_start = starts[position]
        starts[position] = extended_start if extended_score > scores[position] else current_start
        scores[position] = max(extended_score, scores[position])


@compile_kernel
def _add_match_scores(
    block: Array, deltas: Array, match_score: np.float32, error_scale: np.float32, scores: Array
) -> np.float32:
    """Add the score of `block` at each position to `scores`, and return their maximum."""
    for position in range(len(scores)):
        error = np.float32(0)
        for step in range(_BLOCK_STEPS):
            error += min(abs(block[step] - deltas[position + step]), np.float32(_MAX_STEP_ERROR))
        scores[position] += match_score - error_scale * error
    return find_max_float32(scores)


@compile_kernel
def _find_first_index(scores: Array, value: np.float32) -> int:
    """Return the first index of `value`, by a reduction that vectorizes, unlike an early exit."""
    first_index = np.int32(len(scores))
    for index in range(len(scores)):
        first_index = min(first_index, np.int32(index if scores[index] == value else len(scores)))
    return int(first_index)
