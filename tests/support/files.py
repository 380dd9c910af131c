"""Paths of test data, and a file writer."""

from functools import cache
from pathlib import Path

import pytest

import earmark

REPOSITORY_ROOT = Path(__file__).parents[2]
DEMO_DIRECTORY = Path(earmark.__file__).parent / "data" / "demo"


def get_shared_path(relative_path):
    """Return a path in the shared data beside the repository, or skip the test without it."""
    shared_directory = REPOSITORY_ROOT.parent / "shared"
    if not shared_directory.is_dir():
        pytest.skip("needs real speech and reference values from ../shared")
    return shared_directory / relative_path


@cache
def list_chapters(split, min_chapter_count=2):
    """Return {speaker: [[path, ...], ...]}, longest chapter first, for chapters of 3+ files."""
    chapters_by_speaker = {}
    for speaker_directory in sorted(get_shared_path(f"corpus/{split}").iterdir()):
        chapters = [sorted(chapter.iterdir()) for chapter in sorted(speaker_directory.iterdir())]
        chapters = [paths for paths in chapters if len(paths) >= 3]
        if len(chapters) >= min_chapter_count:
            chapters_by_speaker[speaker_directory.name] = sorted(chapters, key=len, reverse=True)
    return chapters_by_speaker


def get_recording_path(speaker_index, chapter_index=0, recording_index=0):
    """Return a real recording of about 20 s from corpus/dev."""
    return list(list_chapters("dev").values())[speaker_index][chapter_index][recording_index]


def write_file(path, content):
    """Write bytes or text to `path`, creating its directory, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
