"""Baum-Welch statistics, by one float32 product and one fused loop per cache-sized block.

In shapes, C is the number of components, F of feature dimensions and T of frames.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.simd import TILE_SIZE, compare_tile
from earmark.utils.arrays import Additive, Array, allocate_aligned
from earmark.utils.jit import compile_kernel, find_max_float32

# A component is pruned from a frame if its posterior is below exp(-beam) times the largest.
DEFAULT_BEAM = 4.0
_BATCH_FRAMES = 96  # rows in each small matrix product
_BLOCK_VALUES = 3 << 16  # a block's log densities fit in the L2 cache
_FLUSH_INTERVAL_FRAMES = 1 << 14  # the interval for adding float32 sums to float64 totals
_SIMD_WIDTH = 16


@dataclass(frozen=True, eq=False)
class BaumWelchStatistics(Additive):
    """Posterior-weighted sums of [1, x, x²] per component, which can be added across recordings."""

    sums: Array  # float64, shape (C, 1 + 2F)
    log_likelihood: float

    @property
    def counts(self) -> Array:
        """The zeroth-order statistics, shape (C,)."""
        return self.sums[:, 0]

    @property
    def first_order(self) -> Array:
        """The sums of x, shape (C, F)."""
        return self.sums[:, 1 : 1 + self.sums.shape[1] // 2]

    @property
    def second_order(self) -> Array:
        """The sums of x², shape (C, F)."""
        return self.sums[:, 1 + self.sums.shape[1] // 2 :]


def compute_statistics(
    gmm: DiagonalGmm, frames: Array, *, beam: float = DEFAULT_BEAM
) -> BaumWelchStatistics:
    """Return the statistics of `frames`, shape (T, F), under the pruned posteriors of `gmm`."""
    return compute_statistics_per_beam(gmm, frames, [beam])[0]


def compute_statistics_per_beam(
    gmm: DiagonalGmm, frames: Array, beams: list[float]
) -> list[BaumWelchStatistics]:
    """Return statistics for each beam, from shared log densities. A beam of 0 keeps the top 1."""
    component_count = len(gmm.weights)
    moment_count = gmm.density_tiles.shape[1]
    totals = np.zeros((len(beams), component_count, moment_count))
    log_likelihoods = [0.0] * len(beams)
    scratch = np.empty(component_count + 1, np.uint32), np.empty(component_count, np.float32)
    for start in range(0, len(frames), _FLUSH_INTERVAL_FRAMES):
        sums = allocate_aligned((len(beams), component_count, _round_up_to_simd(moment_count)))
        for block in _compute_log_densities(gmm, frames[start : start + _FLUSH_INTERVAL_FRAMES]):
            for index, beam in enumerate(beams):
                log_likelihoods[index] += _accumulate_block(
                    *block, np.float32(beam), sums[index], *scratch
                )
        totals += sums[..., :moment_count]
    return list(map(BaumWelchStatistics, totals, log_likelihoods, strict=True))


def find_top_components(gmm: DiagonalGmm, frames: Array) -> Array:
    """Return the index of each frame's most likely component, shape (T,)."""
    return np.concatenate(
        [log_densities.argmax(axis=1) for _, log_densities in _compute_log_densities(gmm, frames)]
    )


def _round_up_to_simd(length: int) -> int:
    return length + -length % _SIMD_WIDTH


def _compute_log_densities(gmm: DiagonalGmm, frames: Array) -> Iterator[tuple[Array, Array]]:
    """Yield [1, x, x²] and the weighted log densities of each block, in reused buffers."""
    tile_count, moment_count, _ = gmm.density_tiles.shape
    frames = np.ascontiguousarray(frames, np.float32)
    batch_count = max(1, _BLOCK_VALUES // (_BATCH_FRAMES * tile_count * TILE_SIZE))
    block_frames = batch_count * _BATCH_FRAMES
    moments = allocate_aligned((block_frames, _round_up_to_simd(moment_count)))
    log_densities = allocate_aligned((block_frames, tile_count * TILE_SIZE))
    # Views in which `matmul` computes one small product for each batch and tile.
    inputs = moments.reshape(batch_count, 1, _BATCH_FRAMES, -1)[..., :moment_count]
    outputs = log_densities.reshape(batch_count, _BATCH_FRAMES, tile_count, -1).swapaxes(1, 2)
    for start in range(0, len(frames), block_frames):
        frame_count = min(block_frames, len(frames) - start)
        _expand_moments(frames[start : start + frame_count], moments)
        used_batches = slice(math.ceil(frame_count / _BATCH_FRAMES))
        np.matmul(inputs[used_batches], gmm.density_tiles, out=outputs[used_batches])
        yield moments[:frame_count], log_densities[:frame_count]


@compile_kernel
def _expand_moments(frames: Array, moments: Array) -> None:
    """Write [1, x, x²] to `moments` for each frame x."""
    dimension_count = frames.shape[1]
    for row in range(len(frames)):
        moments[row, 0] = 1
        squares = moments[row, 1 + dimension_count :]
        for column in range(dimension_count):
            moments[row, 1 + column] = frames[row, column]
            squares[column] = frames[row, column] * frames[row, column]


@compile_kernel
def _accumulate_block(
    moments: Array,
    log_densities: Array,
    beam: np.float32,
    sums: Array,
    active_components: Array,
    posteriors: Array,
) -> float:
    """Add each frame to the `sums` of its unpruned components, and return the log-likelihood.

    `active_components`, shape (C + 1,), and `posteriors`, shape (C,), are scratch arrays.
    """
    log_likelihood = 0.0
    for row in range(len(log_densities)):
        scores = log_densities[row]
        max_score = find_max_float32(scores)
        active_count = 0
        for start in range(0, len(scores), TILE_SIZE):
            active_bits = compare_tile(scores, start, max_score - beam)
            while True:
                # Most tiles have zero or one active component. Always writing an index, and
                # counting it only if it is valid, avoids an unpredictable branch.
                bit_index = np.int64(trailing_zeros(active_bits))
                active_components[np.uint64(active_count)] = start + bit_index
                active_count += active_bits != 0
                active_bits &= active_bits - np.uint64(1)
                if not active_bits:
                    break
        total = np.float32(0)
        for index in range(active_count):
            posteriors[index] = np.exp(scores[active_components[index]] - max_score)
            total += posteriors[index]
        log_likelihood += max_score + np.log(total)
        for index in range(active_count):
            component = active_components[index]
            posterior = posteriors[index] / total
            for column in range(moments.shape[1]):
                sums[component, column] += posterior * moments[row, column]
    return log_likelihood
