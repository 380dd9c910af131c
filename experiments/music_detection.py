"""Fit the weights of `MusicDetector`, and evaluate each track with weights fitted without it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from harness.datasets import NOISE_DIRECTORY, SHARED_DIRECTORY, TRAINING_DIRECTORIES
from harness.tables import publish_table
from scipy import optimize, special

from earmark.audio.augmentation import simulate_channel
from earmark.audio.decode import decode_audio
from earmark.features.frames import FrameFeatures, dilate_mask
from earmark.utils.arrays import Array
from earmark.vad.music import MusicDetector, compute_music_features, summarize_music_features
from earmark.vad.voicing import VoicingVad

SAMPLE_RATE = 16000
CLIP_SAMPLES = 10 * SAMPLE_RATE
WINDOW_FRAMES = 500
MIN_WINDOW_FRAMES = 300  # exclusive lower bound on the length of a clip's last window
MAX_VOICED_APERIODICITY = 0.4
SPEECH_MARGIN_FRAMES = 10
FEATURE_COUNT = len(MusicDetector().weights)
RECORDINGS_PER_CORPUS = 200
SPEECH_WEIGHT = 3  # discarding speech costs more than retaining music
RIDGE_WEIGHT = 2e-6


def load_samples(path: Path) -> Array:
    return decode_audio(path, SAMPLE_RATE)[0]


def compute_window_features(samples: Array) -> Array:
    """Return the detector's inputs, [windows, FEATURE_COUNT], over the frames that pass the VAD."""
    features = FrameFeatures.from_samples(samples.astype("f"), SAMPLE_RATE, max_hum_fraction=1)
    voiced_mask = features.aperiodicity < MAX_VOICED_APERIODICITY
    speech_mask, _ = VoicingVad().expand_candidates(features, voiced_mask)
    frames = compute_music_features(features)[dilate_mask(speech_mask, SPEECH_MARGIN_FRAMES)]
    window_features = [
        summarize_music_features(frames[start : start + WINDOW_FRAMES].sum(axis=0))
        for start in range(0, len(frames) - MIN_WINDOW_FRAMES, WINDOW_FRAMES)
    ]
    return np.reshape(window_features, (-1, FEATURE_COUNT))


def mix_background(
    speech: Array, background: Array, snr_db: float, rng: np.random.Generator
) -> Array:
    """Add `background`, looped from a random offset, at `snr_db` below `speech`."""
    looped = np.resize(np.roll(background, rng.integers(len(background))), len(speech))
    return speech / speech.std() + looped / looped.std() * 10 ** (-snr_db / 20)


def compute_track_features(track: Array, rng: np.random.Generator) -> Array:
    """Return the features of overlapping clips, each as recorded and on a simulated channel."""
    clip_features = []
    for start in range(0, len(track) - CLIP_SAMPLES, CLIP_SAMPLES // 4):
        clip = track[start : start + CLIP_SAMPLES]
        for samples in clip, simulate_channel(clip, SAMPLE_RATE, rng):
            clip_features.append(compute_window_features(samples))
    return np.concatenate(clip_features)


def compute_speech_features(tracks: list[Array], rng: np.random.Generator) -> dict[str, Array]:
    """Return the features of random training recordings, by acoustic condition."""
    noises = [load_samples(path) for path in sorted(NOISE_DIRECTORY.iterdir())]
    features = defaultdict(list)
    for directory in TRAINING_DIRECTORIES:
        paths = sorted(directory.rglob("*.opus"))
        for index in rng.permutation(len(paths))[:RECORDINGS_PER_CORPUS]:
            speech = load_samples(paths[index])
            track = tracks[rng.integers(len(tracks))]
            conditions = {
                "as recorded": speech,
                "on a simulated line": simulate_channel(speech, SAMPLE_RATE, rng),
                "8 dB above noise": mix_background(
                    speech, noises[rng.integers(len(noises))], 8, rng
                ),
                "12 dB above music": mix_background(speech, track, 12, rng),
            }
            for condition, samples in conditions.items():
                features[condition].append(compute_window_features(samples))
    return {condition: np.concatenate(arrays) for condition, arrays in features.items()}


def fit_detector(music_features: Iterable[Array], speech_features: Iterable[Array]) -> Array:
    """Return the bias, then the weights, of a class-weighted logistic regression."""
    music_inputs = np.concatenate(list(music_features))
    speech_inputs = np.concatenate(list(speech_features))
    inputs = np.concatenate([music_inputs, speech_inputs])
    design_matrix = np.column_stack([np.ones(len(inputs)), inputs])
    music_mask = np.arange(len(inputs)) < len(music_inputs)
    row_weights = np.where(music_mask, 1 / len(music_inputs), SPEECH_WEIGHT / len(speech_inputs))

    def compute_loss_and_gradient(coefficients: Array) -> tuple[Array, Array]:
        log_odds = design_matrix @ coefficients
        loss = row_weights @ (np.logaddexp(0, log_odds) - music_mask * log_odds)
        gradient = (row_weights * (special.expit(log_odds) - music_mask)) @ design_matrix
        return (
            loss + RIDGE_WEIGHT * coefficients @ coefficients,
            gradient + 2 * RIDGE_WEIGHT * coefficients,
        )

    return optimize.minimize(compute_loss_and_gradient, np.zeros(1 + FEATURE_COUNT), jac=True).x


def format_detection_rate(features: Array, coefficients: Array) -> str:
    """Return the percentage of windows that are classified as music."""
    return f"{100 * (features @ coefficients[1:] + coefficients[0] > 0).mean():.1f}"


def main() -> None:
    rng = np.random.default_rng(0)
    track_paths = sorted(SHARED_DIRECTORY.glob("sounds/music/*"))
    tracks = {path.stem: load_samples(path) for path in track_paths}
    music_features = {name: compute_track_features(track, rng) for name, track in tracks.items()}
    speech_features = compute_speech_features(list(tracks.values()), rng)
    rows = []
    for name, features in music_features.items():
        training_features = (music_features[key] for key in music_features if key != name)
        coefficients = fit_detector(training_features, speech_features.values())
        rows.append([f"`{name}`, left out", format_detection_rate(features, coefficients)])
    coefficients = fit_detector(music_features.values(), speech_features.values())
    for name, features in music_features.items():
        rows.append([f"`{name}`", format_detection_rate(features, coefficients)])
    for condition, features in speech_features.items():
        rows.append([f"Speech {condition}", format_detection_rate(features, coefficients)])
    publish_table("music", ["Audio", "Taken for music, %"], rows)
    print("bias and weights:", coefficients.round(1).tolist())


if __name__ == "__main__":
    main()
