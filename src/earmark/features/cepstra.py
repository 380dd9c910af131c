"""Cepstra, deltas and feature warping, on float32 arrays with one row per frame."""

from functools import lru_cache

import numpy as np
from scipy import fft, special

from earmark.utils.arrays import Array
from earmark.utils.jit import compile_kernel

_WARP_WINDOW_FRAMES = 301  # three seconds, centered on the frame
# The union of four consecutive windows. It is a multiple of the SIMD width, so the loop unrolls.
_WINDOW_UNION_FRAMES = _WARP_WINDOW_FRAMES + 3
_PADDING_VALUE = np.finfo(np.float32).max  # never below a feature, so it changes no rank


def compute_cepstra(log_energies: Array, first_index: int, cepstrum_count: int) -> Array:
    """Return `cepstrum_count` cepstral coefficients per frame. A `first_index` of 0 includes c0."""
    return log_energies @ _build_dct_matrix(log_energies.shape[1], first_index, cepstrum_count)


def append_deltas(features: Array, widths: tuple[int, ...]) -> Array:
    """Append the deltas of the first `widths[1]` features, `widths[2]` of those deltas, and so on.

    A delta is the regression slope over two frames on each side. The edge frames are repeated.
    """
    output = np.empty((len(features), sum(widths)), np.float32)
    output[:, : widths[0]] = features
    for order in range(1, len(widths)):
        _compute_deltas(output, sum(widths[: order - 1]), sum(widths[:order]), widths[order])
    return output


def warp_features(features: Array) -> Array:
    """Replace each value by the standard normal quantile of its rank in a sliding window.

    The window keeps its length at the edges of the recording. Ties get the lowest rank.
    """
    frame_count, dimension_count = features.shape
    trajectories = np.full(
        (dimension_count, frame_count + _WINDOW_UNION_FRAMES), _PADDING_VALUE, np.float32
    )
    trajectories[:, :frame_count] = features.T
    window_frames = min(_WARP_WINDOW_FRAMES, frame_count)
    ranks = np.empty(trajectories.shape, np.int32)
    _compute_sliding_ranks(trajectories, frame_count, window_frames, ranks)
    warped_features = np.empty(features.shape, np.float32)
    _look_up_quantiles(ranks, _build_quantile_table(window_frames), warped_features)
    return warped_features


@lru_cache
def _build_dct_matrix(band_count: int, first_index: int, cepstrum_count: int) -> Array:
    matrix = fft.dct(np.eye(band_count), norm="ortho")
    return np.ascontiguousarray(matrix[:, first_index : first_index + cepstrum_count], np.float32)


@lru_cache
def _build_quantile_table(window_frames: int) -> Array:
    return np.asarray(special.ndtri((np.arange(window_frames) + 0.5) / window_frames), np.float32)


@compile_kernel
def _compute_deltas(features: Array, source_column: int, target_column: int, width: int) -> None:
    """Write the deltas of `width` columns of `features` to other columns of the same array."""
    last_row = len(features) - 1
    for row in range(len(features)):
        minus_two = features[max(row - 2, 0), source_column:]
        minus_one = features[max(row - 1, 0), source_column:]
        plus_one = features[min(row + 1, last_row), source_column:]
        plus_two = features[min(row + 2, last_row), source_column:]
        deltas = features[row, target_column:]
        for column in range(width):
            deltas[column] = np.float32(0.1) * (
                plus_one[column]
                - minus_one[column]
                + np.float32(2) * (plus_two[column] - minus_two[column])
            )


@compile_kernel
def _compute_sliding_ranks(
    trajectories: Array, frame_count: int, window_frames: int, ranks: Array
) -> None:
    """Fill `ranks` with the number of smaller values in each frame's window.

    Both arrays have one padded row per feature. Four frames share one pass over the union of their
    windows, and each then subtracts the three values that are outside its own window.
    """
    half_window = window_frames // 2
    last_start = frame_count - window_frames
    for row in range(len(trajectories)):
        for frame in range(0, frame_count, 4):
            start = min(max(frame - half_window, 0), last_start)
            union = trajectories[row, start:]
            values = trajectories[row, frame:]
            frame_ranks = ranks[row, frame:]
            rank0 = rank1 = rank2 = rank3 = np.int32(0)
            for index in range(_WINDOW_UNION_FRAMES):
                rank0 = np.int32(rank0 + (union[index] < values[0]))
                rank1 = np.int32(rank1 + (union[index] < values[1]))
                rank2 = np.int32(rank2 + (union[index] < values[2]))
                rank3 = np.int32(rank3 + (union[index] < values[3]))
            frame_ranks[0] = rank0
            frame_ranks[1] = rank1
            frame_ranks[2] = rank2
            frame_ranks[3] = rank3
            for index in range(_WINDOW_UNION_FRAMES - _WARP_WINDOW_FRAMES):
                # Each window excludes exactly one of these two values.
                leading = union[index]
                trailing = union[index + _WARP_WINDOW_FRAMES]
                for lane in range(4):
                    excludes_leading = min(frame + lane - half_window, last_start) > start + index
                    frame_ranks[lane] -= (leading if excludes_leading else trailing) < values[lane]


@compile_kernel
def _look_up_quantiles(ranks: Array, quantiles: Array, output: Array) -> None:
    """Fill `output` with the quantiles of the transposed `ranks`."""
    for row in range(len(output)):
        for column in range(len(ranks)):
            output[row, column] = quantiles[np.uint32(ranks[column, row])]
