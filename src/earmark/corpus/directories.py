"""Read a corpus from a directory of audio files, a Kaldi data directory or an embedding file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from earmark.audio.sources import Input
from earmark.corpus.corpus import Corpus, Recording
from earmark.corpus.embeddings import find_embeddings_file, read_embeddings
from earmark.corpus.kaldi import apply_kaldi_labels, read_kaldi_recordings
from earmark.corpus.lists import read_genders
from earmark.errors import DataError
from earmark.utils.files import PathLike

# Audio formats are detected by content, so only names known not to be audio are skipped.
_NON_AUDIO_NAME_PATTERN = re.compile(
    r"(?i)^\.|^(spk2\w+|utt2\w+|readme|licen[cs]e|makefile)$|"
    r"\.(txt|csv|tsv|json|jsonl|xml|ya?ml|md|pdf|"
    r"docx?|xlsx?|html?|jpe?g|png|gif|lab|textgrid|trs|stm|rttm|ctm|phn|wrd|srt|vtt|log|lst|list|"
    r"ini|db|zip|gz|tar|npy|npz|py|sh|md5|m3u8?|cue|safetensors)$"
)


def read_corpus(path: PathLike, *, channel: int | str | None = None) -> Corpus:
    """List the recordings of a corpus and their labels, without opening the audio.

    Args:
        path: A directory of `speaker/session/file`, a Kaldi data directory, or an embedding file.
        channel: The channel of recordings that do not specify one.

    Raises:
        DataError: If the corpus is missing or empty, or one of its lists is invalid.
    """
    root = Path(path)
    name = os.fspath(path)
    if not root.exists():
        raise DataError("no such directory", origin=name)
    directory = root if root.is_dir() else root.parent
    embeddings_path = find_embeddings_file(root)
    wav_scp_path = root / "wav.scp"
    if embeddings_path and wav_scp_path.is_file():
        raise DataError(
            f"found both audio and embeddings; specify {wav_scp_path} or {embeddings_path}",
            origin=name,
        )
    if wav_scp_path.is_file() or root.name == "wav.scp":
        recordings = read_kaldi_recordings(directory, channel)
    elif embeddings_path:
        recordings = read_embeddings(embeddings_path)
    elif root.is_dir():
        recordings = list(_walk_audio_files(root.absolute(), channel))
    else:
        raise DataError(
            "expected a directory, or embeddings in an .ark, .scp or .npz file", origin=name
        )
    if not recordings:
        raise DataError("no recordings; expected the layout speaker/session/file", origin=name)
    genders = read_genders(directory / "spk2gender") if (directory / "spk2gender").exists() else {}
    return Corpus(name, apply_kaldi_labels(directory, recordings), genders)


def _walk_audio_files(root: Path, channel: int | str | None) -> Iterator[Recording]:
    """Yield the files under `root`, labeled by the first two components of their relative paths."""
    visited_directories = set()
    for directory, subdirectories, file_names in os.walk(
        root, onerror=_raise_walk_error, followlinks=True
    ):
        real_path = os.path.realpath(directory)
        if real_path in visited_directories:  # reached again through a symbolic link
            subdirectories.clear()
            continue
        visited_directories.add(real_path)
        # Symbolic links come last, so that a directory is listed under its real name.
        subdirectories[:] = sorted(
            (name for name in subdirectories if not name.startswith((".", "__MACOSX"))),
            key=lambda name: (os.path.islink(os.path.join(directory, name)), name),
        )
        directory_parts = Path(directory).relative_to(root).parts
        for file_name in sorted(file_names):
            if not _NON_AUDIO_NAME_PATTERN.search(file_name):
                path_parts = (*directory_parts, file_name)
                yield Recording(
                    id="/".join(path_parts),
                    speaker=directory_parts[0] if directory_parts else None,
                    occasion="/".join(path_parts[:2]),
                    content=Input(os.path.join(directory, file_name), channel),
                )


def _raise_walk_error(error: OSError) -> None:
    raise DataError(f"cannot be read ({error.strerror})", origin=str(error.filename))
