"""Edits that can be made to a recording before it is replayed. Each takes (samples, rng)."""

import io

import numpy as np
import soundfile
import soxr
from scipy import ndimage, signal

SAMPLE_RATE = 16000
_FRAME_SAMPLES = 160
_PACKET_SAMPLES = 320
_PACKET_LOSS_RATE = 0.03


def split_phrases(samples):
    """Return the segments between pauses, by an energy threshold independent of earmark's VAD."""
    powers = _split_blocks(samples, _FRAME_SAMPLES).var(axis=1)
    speech_mask = ndimage.binary_closing(powers > np.quantile(powers, 0.95) / 300, np.ones(12))
    return [
        samples[_FRAME_SAMPLES * frames.start : _FRAME_SAMPLES * frames.stop]
        for (frames,) in ndimage.find_objects(ndimage.label(speech_mask)[0])
    ]


def cut_fragments(samples, rng):
    """Remove 0.1 s at random positions, on average every 2 s."""
    cut_indices = np.sort(rng.integers(len(samples), size=len(samples) // (2 * SAMPLE_RATE)))
    segments = np.split(samples, cut_indices)
    return np.concatenate([segment[SAMPLE_RATE // 10 :] for segment in segments])


def drop_packets(samples, rng):
    packets = _split_blocks(samples, _PACKET_SAMPLES)
    return packets[rng.random(len(packets)) > _PACKET_LOSS_RATE].ravel()


def zero_packets(samples, rng):
    received_mask = rng.random(len(samples) // _PACKET_SAMPLES + 1) > _PACKET_LOSS_RATE
    return samples * np.repeat(received_mask, _PACKET_SAMPLES)[: len(samples)]


def remove_pauses(samples, rng):
    return np.concatenate(split_phrases(samples))


def shuffle_segments(samples, rng):
    segments = np.array_split(samples, max(len(samples) // (2 * SAMPLE_RATE), 2))
    return np.concatenate([segments[index] for index in rng.permutation(len(segments))])


def change_speed(samples, rng):
    return soxr.resample(samples, SAMPLE_RATE, SAMPLE_RATE * rng.choice([0.99, 1.01]))


def apply_gsm_codec(samples, rng):
    band_filter = signal.butter(4, [300, 3400], "bandpass", fs=8000, output="sos")
    narrowband = signal.sosfilt(band_filter, soxr.resample(samples, SAMPLE_RATE, 8000))
    file = io.BytesIO()
    soundfile.write(file, 0.5 * narrowband / np.abs(narrowband).max(), 8000, "GSM610", format="WAV")
    file.seek(0)
    return soxr.resample(soundfile.read(file, frames=len(narrowband))[0], 8000, SAMPLE_RATE)


def apply_combined_edits(samples, rng):
    for edit in remove_pauses, shuffle_segments, change_speed, drop_packets, apply_gsm_codec:
        samples = edit(samples, rng)
    return samples


def _split_blocks(samples, block_size):
    return samples[: len(samples) // block_size * block_size].reshape(-1, block_size)


EDITS = [
    cut_fragments,
    drop_packets,
    zero_packets,
    remove_pauses,
    shuffle_segments,
    change_speed,
    apply_gsm_codec,
    apply_combined_edits,
]
