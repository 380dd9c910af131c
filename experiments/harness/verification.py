"""Select a model, analyze recordings and open temporary stores, for experiments on `Verifier`."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import earmark
from earmark.countermeasures.fingerprint import EnergyFingerprint
from earmark.diarization.types import get_main_voice
from earmark.pipeline.analysis import AudioLike
from earmark.utils.concurrency import map_in_order

MODEL_HELP = "neural, telephone, or offline (telephone without the segmentation network)"


def load_labeled_model(name: str, output_directory: Path) -> tuple[earmark.Model, str]:
    """Return the model that `name` selects, as in MODEL_HELP, and its label in tables."""
    label = "Built-in" if name == "telephone" else name.capitalize()
    if name == "offline":
        os.environ["EARMARK_MODELS"] = str(output_directory / "empty-model-directory")
        os.environ["HF_HUB_OFFLINE"] = "1"
        name = "telephone"
    return earmark.Model.load(name), label


@contextmanager
def open_temporary_verifier(model: earmark.Model) -> Iterator[earmark.Verifier]:
    """Yield a verifier with an empty store, which is deleted on exit."""
    with (
        tempfile.TemporaryDirectory() as directory,
        earmark.Verifier(Path(directory, "speakers.db"), model) as verifier,
    ):
        yield verifier


def analyze_in_parallel(
    model: earmark.Model, audios: Iterable[AudioLike]
) -> list[earmark.HeardRecording | None]:
    """Return the result of `earmark.hear` for each recording, or None if it has no speech."""

    def analyze_recording(audio: AudioLike) -> earmark.HeardRecording | None:
        try:
            return earmark.hear(model, audio)
        except earmark.SpeechError:
            return None

    return list(map_in_order(analyze_recording, list(audios)))


def analyze_by_stem(
    model: earmark.Model, paths: list[Path]
) -> dict[str, earmark.HeardRecording | None]:
    """Return the results of `analyze_in_parallel`, keyed by the stem of each path."""
    return dict(zip((path.stem for path in paths), analyze_in_parallel(model, paths), strict=True))


def drop_fingerprint(recording: earmark.HeardRecording) -> earmark.HeardRecording:
    """Return a copy that skips the replay check, which takes most of a trial's time."""
    channels = tuple(map(drop_fingerprint, recording.channels))
    return replace(recording, features={"replay": EnergyFingerprint(b"")}, channels=channels)


def keep_main_voice(recording: earmark.HeardRecording) -> earmark.HeardRecording:
    return recording.keep_voices([get_main_voice(recording.voices)])
