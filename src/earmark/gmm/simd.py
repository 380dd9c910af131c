"""A SIMD comparison that Numba cannot express. LLVM compiles it for any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

TILE_SIZE = 64  # values per comparison: one for each bit of a uint64


@intrinsic  # type: ignore[untyped-decorator]
def compare_tile(_typing_context: Any, scores: Any, start: Any, min_score: Any) -> Any:
    """Return a uint64 whose bit k is set if `scores[start + k] >= min_score`, for float32 scores.

    The equivalent Numba loop makes the statistics of a 2048-component GMM 4% to 5% slower.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        score_array, start_index, threshold = arguments
        vector_type = ir.VectorType(ir.FloatType(), TILE_SIZE)
        data = context.make_array(signature.args[0])(context, builder, score_array).data
        tile_pointer = builder.bitcast(builder.gep(data, [start_index]), vector_type.as_pointer())
        # Broadcast the threshold: insert it in lane 0, then shuffle with indices that are all 0.
        first_lane = builder.insert_element(vector_type(None), threshold, ir.IntType(32)(0))
        zero_indices = ir.VectorType(ir.IntType(32), TILE_SIZE)(None)
        thresholds = builder.shuffle_vector(first_lane, first_lane, zero_indices)
        mask = builder.fcmp_ordered(">=", builder.load(tile_pointer, align=4), thresholds)
        return builder.bitcast(mask, ir.IntType(TILE_SIZE))

    return types.uint64(scores, types.intp, types.float32), generate_code
