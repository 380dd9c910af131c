"""Data augmentation: random channels, channel faults and speed perturbation.

Trained models depend on the order of the random draws.
"""

import io

import numpy as np
import soundfile
import soxr
from scipy import fft

from earmark.utils.arrays import Array

_TELEPHONE_SAMPLE_RATE = 8000
_CODEC_SUBTYPES = ("GSM610", "GSM610", "IMA_ADPCM", "ULAW")  # GSM is twice as likely
_FAULT_PROBABILITIES = {
    "none": 0.1,
    "clipping": 0.3,
    "noise_gate": 0.2,
    "white_noise": 0.14,
    "low_pass": 0.16,
    "hum": 0.1,
}


def simulate_channel(
    samples: Array, sample_rate: int, rng: np.random.Generator, background: Array | None = None
) -> Array:
    """Return mono float32 `samples` as if they were recorded in another session.

    The stages are reverberation, additive noise, a microphone response, a telephone band-pass
    filter, soft clipping and a codec. Each has random parameters, and most are randomly skipped.
    `background` is recorded noise at `sample_rate`, which replaces the synthetic noise.
    """
    fft_size = fft.next_fast_len(len(samples) + sample_rate, real=True)
    frequencies_hz = fft.rfftfreq(fft_size, 1 / sample_rate).astype(np.float32)
    spectrum = fft.rfft(samples, fft_size)
    if rng.random() < 0.5:
        spectrum *= fft.rfft(_generate_room_response(sample_rate, rng), fft_size)
    if rng.random() < 0.85:
        noise = rng.spawn(1)[0].standard_normal(2 * len(spectrum), np.float32).view(np.complex64)
        noise *= _generate_frequency_response(frequencies_hz, 6, rng)
        noise /= (1 + frequencies_hz / rng.uniform(100, 1000)) ** rng.uniform(0, 1.2)
        if rng.random() < 0.1:  # hum and its harmonics
            noise *= 1 + 100 * (frequencies_hz % rng.uniform(50, 150) < 0.2)
        if background is not None:
            noise = fft.rfft(
                np.resize(np.roll(background, rng.integers(len(background))), fft_size)
            )
        noise_gain = np.linalg.norm(spectrum) / np.linalg.norm(noise)
        spectrum += noise * noise_gain * _draw_attenuation(7, 35, rng)
    spectrum *= _generate_frequency_response(frequencies_hz, rng.uniform(1, 5), rng)
    is_telephone = rng.random() < 0.7
    if is_telephone:
        spectrum /= _generate_band_pass_attenuation(frequencies_hz, rng)
    output = fft.irfft(spectrum, fft_size)[: len(samples)]
    if rng.random() < 0.25:
        knee_amplitude = output.std() * rng.uniform(1.5, 6)
        output /= np.sqrt(1 + (output / knee_amplitude) ** 2)
    output *= rng.uniform(0.1, 0.9) / np.abs(output).max()
    return _apply_codec(output, sample_rate, rng) if is_telephone and rng.random() < 0.6 else output


def simulate_fault(samples: Array, sample_rate: int, rng: np.random.Generator) -> Array:
    """Return `samples` limited to the telephone band, with a fault from _FAULT_PROBABILITIES."""
    match rng.choice(list(_FAULT_PROBABILITIES), p=list(_FAULT_PROBABILITIES.values())):
        case "clipping":
            max_amplitude = np.quantile(np.abs(samples), 1 - rng.uniform(0.03, 0.35))
            samples = samples.clip(-max_amplitude, max_amplitude) if max_amplitude else samples
        case "noise_gate":
            frame_length = sample_rate // 100 * rng.integers(1, 3)  # 10 or 20 ms
            energies = np.add.reduceat(samples**2, np.arange(0, len(samples), frame_length))
            open_mask = energies > np.quantile(energies, 0.95) * 10 ** (-rng.uniform(14, 30) / 10)
            samples = samples * np.repeat(open_mask, frame_length)[: len(samples)]
        case "white_noise":
            samples = _add_white_noise(samples, 6, 30, rng)
        case "low_pass":
            frequencies_hz = fft.rfftfreq(len(samples), 1 / sample_rate)
            cutoff_hz = rng.uniform(1000, 2600)
            response = 1 / np.hypot(1, (frequencies_hz / cutoff_hz) ** rng.uniform(4, 10))
            samples = fft.irfft(fft.rfft(samples) * response, len(samples))
            samples = _add_white_noise(samples, 30, 60, rng)
        case "hum":
            phases = np.arange(len(samples)) * rng.choice([50, 60, 100, 120]) / sample_rate % 1
            hum = phases ** rng.uniform(0.5, 4)
            hum_std = samples.std() * _draw_attenuation(10, 30, rng)
            samples = samples + hum_std * (hum - hum.mean()) / hum.std()
    samples = soxr.resample(samples.astype(np.float32), sample_rate, _TELEPHONE_SAMPLE_RATE)
    return soxr.resample(samples, _TELEPHONE_SAMPLE_RATE, sample_rate)


def change_speed(samples: Array, sample_rate: int, speed: float) -> Array:
    """Resample by the factor `speed`. Pitch and formants both shift, simulating a new speaker."""
    return soxr.resample(samples, sample_rate * speed, sample_rate)


def _draw_attenuation(min_db: float, max_db: float, rng: np.random.Generator) -> float:
    """Return the amplitude factor of an attenuation that is uniformly distributed in dB."""
    return 10 ** (-rng.uniform(min_db, max_db) / 20)


def _add_white_noise(
    samples: Array, min_snr_db: float, max_snr_db: float, rng: np.random.Generator
) -> Array:
    noise_std = samples.std() * _draw_attenuation(min_snr_db, max_snr_db, rng)
    return samples + noise_std * rng.standard_normal(len(samples), np.float32)


def _generate_room_response(sample_rate: int, rng: np.random.Generator) -> Array:
    """Return an impulse response with a direct path, four early reflections and a diffuse tail."""
    rt60_seconds = rng.uniform(0.1, 0.7)
    times = np.arange(int(rt60_seconds * sample_rate)) / sample_rate
    response = rng.standard_normal(len(times)) * 1000 ** (-times / rt60_seconds)
    response[rng.integers(sample_rate // 500, sample_rate // 25, 4)] *= 8
    response *= _draw_attenuation(2, 18, rng) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def _generate_frequency_response(
    frequencies_hz: Array, std_db: float, rng: np.random.Generator
) -> Array:
    """Return a piecewise linear gain curve, whose knots have a standard deviation of `std_db`."""
    knot_count = rng.integers(4, 14) * round(frequencies_hz[-1] / 4000)
    knots_hz = np.sort(rng.uniform(0, frequencies_hz[-1], knot_count))
    gains = 10 ** (rng.normal(0, std_db, knot_count) / 20)
    return np.interp(frequencies_hz, knots_hz, gains).astype(np.float32)


def _generate_band_pass_attenuation(frequencies_hz: Array, rng: np.random.Generator) -> Array:
    """Return the reciprocal of the gain of a Butterworth band-pass filter for telephone speech."""
    low_hz = rng.uniform(60, 380)
    high_hz = rng.uniform(3100, 3950)
    if rng.random() < 0.08:  # an unusually narrow band
        low_hz = rng.uniform(200, 700)
        high_hz = rng.uniform(2000, 3400)
    return np.sqrt(
        (1 + (low_hz / (frequencies_hz + 1)) ** 8) * (1 + (frequencies_hz / high_hz) ** 32)
    )


def _apply_codec(samples: Array, sample_rate: int, rng: np.random.Generator) -> Array:
    """Encode and decode `samples` with a random telephone codec."""
    if sample_rate != _TELEPHONE_SAMPLE_RATE:
        samples = soxr.resample(samples, sample_rate, _TELEPHONE_SAMPLE_RATE)
    file = io.BytesIO()
    subtype = str(rng.choice(_CODEC_SUBTYPES))
    soundfile.write(file, samples.clip(-1, 1), _TELEPHONE_SAMPLE_RATE, subtype, format="WAV")
    file.seek(0)
    samples = soundfile.read(file, len(samples), dtype="float32")[0]
    if sample_rate != _TELEPHONE_SAMPLE_RATE:
        samples = soxr.resample(samples, _TELEPHONE_SAMPLE_RATE, sample_rate)
    return samples
