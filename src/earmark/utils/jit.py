"""Just-in-time compilation of numerical loops with Numba, which is slow to import."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np

from earmark.utils.arrays import Array


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call: vectorized, without the GIL, and cached on disk.

    Fast math is enabled, so the function must not receive or produce NaN or infinity.
    """
    kernel = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable cache directory, as in many containers
        kernel.enable_caching()
    return cast(Function, kernel)


@compile_kernel
def find_max_float32(values: Array) -> np.float32:
    """Return the maximum of a non-empty float32 vector, for use inside other kernels.

    Numba vectorizes a maximum of integers but not of floats, so this compares bit patterns. As
    int32, these have the same order as non-negative floats, and the reverse order of negative ones.
    """
    max_bits = np.int32(-(2**31))
    min_bits = np.int32(2**31 - 1)
    for index in range(len(values)):
        bits = np.float32(values[index]).view(np.int32)
        max_bits = max(max_bits, bits)
        min_bits = min(min_bits, bits)
    return np.int32(max_bits if max_bits >= 0 else min_bits).view(np.float32)
