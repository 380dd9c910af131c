"""Time the GMM statistics with the LLVM intrinsic of `gmm/simd.py`, and with plain Numba."""

from functools import partial
from unittest.mock import patch

import numba
import numpy as np
from harness import publish_rows, time_function

from earmark.gmm import statistics
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.simd import TILE_SIZE

COMPONENT_COUNT = 2048
DIMENSION_COUNT = 38
FRAME_COUNT = 50_000
PAIR_COUNT = 25
HALF_TILE_SIZE = TILE_SIZE // 2
BIT_VALUES = (1 << np.arange(HALF_TILE_SIZE)).astype(np.uint32)

# Not `compile_kernel`, whose disk cache would return the kernel that has the intrinsic.
compile_uncached = numba.njit(nogil=True, fastmath=True, error_model="numpy")


@compile_uncached
def compare_tile_without_intrinsic(scores, start, min_score):
    """Return the same mask as `compare_tile`, from two halves that LLVM vectorizes as uint32."""
    zero = np.uint32(0)
    low_bits = zero
    high_bits = zero
    for lane in range(HALF_TILE_SIZE):
        # Unsigned indices omit Numba's check for negative ones.
        low_score = scores[np.uint64(start + lane)]
        high_score = scores[np.uint64(start + lane + HALF_TILE_SIZE)]
        low_bits = np.uint32(low_bits | (BIT_VALUES[lane] if low_score >= min_score else zero))
        high_bits = np.uint32(high_bits | (BIT_VALUES[lane] if high_score >= min_score else zero))
    return np.uint64(low_bits) | np.uint64(high_bits) << np.uint64(HALF_TILE_SIZE)


@publish_rows("intrinsics", ["Without", "Time"])
def benchmark_compare_tile():
    rng = np.random.default_rng(0)
    frames = rng.standard_normal((FRAME_COUNT, DIMENSION_COUNT), "float32")
    means = rng.standard_normal((COMPONENT_COUNT, DIMENSION_COUNT))
    ubm = DiagonalGmm(np.full(COMPONENT_COUNT, 1 / COMPONENT_COUNT), means, np.ones_like(means))
    compute_statistics = partial(statistics.compute_statistics, ubm, frames)

    # Numba binds a kernel's globals when it compiles, so the caller is compiled again.
    use_plain_numba = patch.multiple(
        statistics,
        compare_tile=compare_tile_without_intrinsic,
        _accumulate_block=compile_uncached(statistics._accumulate_block.py_func),
    )
    time_ratios = []
    for _ in range(PAIR_COUNT):  # alternating, because the machine's speed drifts
        intrinsic_seconds, expected = time_function(compute_statistics, 1)
        with use_plain_numba:
            plain_seconds, actual = time_function(compute_statistics, 1)
        time_ratios.append(plain_seconds / intrinsic_seconds)
    np.testing.assert_allclose(actual.sums, expected.sums, atol=1e-3)
    yield "`compare_tile`", f"{np.median(time_ratios):.2f}x"


if __name__ == "__main__":
    benchmark_compare_tile()
