"""Pitch and aperiodicity by YIN (de Cheveigné and Kawahara, 2002), for 8 kHz audio."""

import numpy as np

from earmark.utils.arrays import Array, allocate_aligned
from earmark.utils.jit import compile_kernel

# The search runs at half the input rate, which quarters the work and reduces noise.
_SEARCH_SAMPLE_RATE = 4000
_HOP_LENGTH = 40
_LAG_COUNT = 64  # a minimum pitch of 63 Hz
_MIN_LAG = 9  # a maximum pitch of 444 Hz
_HOPS_PER_WINDOW = 3
# The selected lag is the first local minimum that is at most the global minimum + _OCTAVE_MARGIN.
_OCTAVE_MARGIN = 0.12


def track_pitch(samples: Array, frame_count: int) -> tuple[Array, Array]:
    """Return each frame's pitch in Hz, and its aperiodicity: 0 if periodic, 1 for noise."""
    pitch_hz, aperiodicity = np.empty((2, frame_count), np.float32)
    padded_length = (frame_count + _HOPS_PER_WINDOW + 1) * _HOP_LENGTH + _LAG_COUNT
    decimated_samples = np.zeros(padded_length, np.float32)
    # The offset centers the analysis windows on the filter bank's frames.
    _decimate_by_two(samples, decimated_samples[_HOP_LENGTH // 2 :])
    _run_yin(
        decimated_samples,
        allocate_aligned((_HOPS_PER_WINDOW, _LAG_COUNT)),
        allocate_aligned((_LAG_COUNT,)),
        pitch_hz,
        aperiodicity,
    )
    return pitch_hz, aperiodicity


@compile_kernel
def _decimate_by_two(samples: Array, output: Array) -> None:
    """Low-pass `samples` with the taps (1, 3, 3, 1), and write every second result to `output`."""
    for index in range(min(len(output), len(samples) // 2 - 1)):
        output[index] = (
            samples[2 * index]
            + np.float32(3) * (samples[2 * index + 1] + samples[2 * index + 2])
            + samples[2 * index + 3]
        )


@compile_kernel
def _run_yin(
    samples: Array, differences: Array, cmnd: Array, pitch_hz: Array, aperiodicity: Array
) -> None:
    """Fill `pitch_hz` and `aperiodicity`, using two scratch arrays.

    `differences` is a ring buffer of each hop's difference function, which overlapping windows
    share. `cmnd` holds one window's cumulative mean normalized difference function.
    """
    epsilon = np.float32(1e-20)
    for hop_index in range(len(pitch_hz) + _HOPS_PER_WINDOW - 1):
        hop_differences = differences[hop_index % _HOPS_PER_WINDOW]
        hop = samples[hop_index * _HOP_LENGTH :]
        for lag in range(_LAG_COUNT):
            total = epsilon
            for index in range(_HOP_LENGTH):
                total += (hop[index] - hop[index + lag]) * (hop[index] - hop[index + lag])
            hop_differences[lag] = total
        frame_index = hop_index - _HOPS_PER_WINDOW + 1
        if frame_index < 0:
            continue

        total = epsilon
        for lag in range(_LAG_COUNT):
            total += differences[0, lag] + differences[1, lag] + differences[2, lag]
            cmnd[lag] = total
        for lag in range(_LAG_COUNT):
            difference = differences[0, lag] + differences[1, lag] + differences[2, lag]
            cmnd[lag] = difference * np.float32(lag) / cmnd[lag]
        negated_minimum = np.float32(-1)
        for lag in range(_MIN_LAG, _LAG_COUNT):
            negated_minimum = max(negated_minimum, -cmnd[lag])
        lag = _MIN_LAG
        while lag < _LAG_COUNT - 2 and (
            cmnd[lag] > _OCTAVE_MARGIN - negated_minimum or cmnd[lag + 1] < cmnd[lag]
        ):
            lag += 1

        # Parabolic interpolation refines the lag.
        curvature = cmnd[lag - 1] - 2 * cmnd[lag] + cmnd[lag + 1]
        lag_offset = (cmnd[lag - 1] - cmnd[lag + 1]) / (2 * max(curvature, 1e-6))
        pitch_hz[frame_index] = _SEARCH_SAMPLE_RATE / (lag + min(0.5, max(-0.5, lag_offset)))
        aperiodicity[frame_index] = -negated_minimum
