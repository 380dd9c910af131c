import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from earmark.utils.jit import compile_kernel, find_max_float32

FINITE_FLOAT32 = st.floats(width=32, allow_nan=False, allow_infinity=False)


def test_compile_kernel_succeeds_without_disk_cache():
    function = eval("lambda value: value + 1")  # has no source file, so it cannot be cached

    assert compile_kernel(function)(1) == 2


@given(st.lists(FINITE_FLOAT32, min_size=1, max_size=200))
@example([-3.0, -1.0, -2.0])
@example([-1.0, -0.0])
@example([-5.0, 0.0, 2.0, 1.0])
def test_find_max_float32_matches_builtin_max(values):
    assert find_max_float32(np.array(values, np.float32)) == max(values)
