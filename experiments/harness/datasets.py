"""The names and directories of the evaluation and training data."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from earmark import Recording

REPOSITORY_ROOT = Path(__file__).parents[2]
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"
DEV_DOMAIN_DIRECTORY = SHARED_DIRECTORY / "domains/dev"
DOMAIN_LIST_DIRECTORY = SHARED_DIRECTORY / "domains/lists"
NOISE_DIRECTORY = SHARED_DIRECTORY / "sounds/noise"
TRAINING_DIRECTORIES = [
    SHARED_DIRECTORY / "corpus/train",
    SHARED_DIRECTORY / "domains/train/world-crowd",
    SHARED_DIRECTORY / "domains/train/mandarin-words",
]

REAL_DOMAINS = ["english-crowd", "malayalam", "arabic-words", "studio-phrases"]
# A speaker's recordings in these are mostly from one session, so their target scores are too high.
SINGLE_SESSION_DOMAINS = [*REAL_DOMAINS, "digits"]
CROSS_SESSION_DOMAINS = ["bank-calls", "interviews"]
SCENE_DOMAINS = ["plain", "hiss", "gated", "clipped", "one-line"]  # from make_scenes.py
BENCHMARK_DOMAINS = ["clean", "calls"]  # from make_benchmark.py
ALL_DOMAINS = CROSS_SESSION_DOMAINS + SINGLE_SESSION_DOMAINS + SCENE_DOMAINS + BENCHMARK_DOMAINS


def list_related_domains(name: str) -> list[str]:
    """Return the domains that have the speakers of the domain `name`, including itself."""
    read_speech_domains = SCENE_DOMAINS + BENCHMARK_DOMAINS
    return read_speech_domains if name in read_speech_domains else [name]


def list_audio_paths(directory: Path) -> list[Path]:
    """Return the sorted files of a directory with the layout speaker/session/file."""
    return sorted(directory.glob("*/*/*"))


def list_paths_by_speaker(directory: Path) -> dict[str, list[Path]]:
    """Return each speaker's sorted files, from the layout speaker/session/file."""
    return {
        speaker_directory.name: sorted(speaker_directory.glob("*/*"))
        for speaker_directory in sorted(directory.glob("*/"))
    }


def group_by_speaker(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    groups = defaultdict(list)
    for recording in recordings:
        groups[recording.speaker].append(recording)
    return groups


def read_corpus_genders() -> dict[str, str]:
    """Return the gender of each speaker of the corpus that the benchmark is rendered from."""
    _, *lines = (SHARED_DIRECTORY / "corpus/speakers.tsv").read_text().splitlines()
    rows = (line.split("\t") for line in lines)
    return {speaker: gender for speaker, gender, *_ in rows}
