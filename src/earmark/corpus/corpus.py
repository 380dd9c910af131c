"""The `Corpus` and `Recording` classes, which describe recordings without opening them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

from earmark.audio.sources import Input
from earmark.corpus.delimited import normalize_unicode
from earmark.errors import DataError
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Recording:
    """One recording of a `Corpus`.

    Attributes:
        id: The recording ID, unique within the corpus.
        speaker: The speaker's name, or None if the recording is unlabeled.
        occasion: The session ID. Training avoids target trials within a session.
        content: The audio, or a precomputed embedding.
    """

    id: str
    speaker: str | None
    occasion: str
    content: Input | Array


@dataclass(frozen=True, eq=False)
class Corpus:
    """Labeled recordings, as returned by `read_corpus`. Audio files are opened on demand."""

    name: str
    recordings: list[Recording]
    genders: dict[str, str] = field(default_factory=dict)  # "f" or "m", by speaker

    def __contains__(self, name: str) -> bool:
        return bool(self._find_matches(name)[0])

    def find(self, name: str) -> Recording:
        """Return the recording with an ID, a path or a unique file name; extensions are optional.

        NIST's suffix `:A` or `:B` selects a channel.
        """
        matches, side = self._find_matches(name)
        if not matches:
            raise DataError(f"{self.name} has no recording {name!r}; check the IDs in the list")
        if len(matches) > 1:
            raise DataError(
                f"{name!r} could be {matches[0].id} or {matches[1].id}; specify the full path"
            )
        recording = matches[0]
        if side and isinstance(recording.content, Input):
            content = replace(recording.content, channel=side)
            return replace(recording, id=f"{recording.id}:{side}", content=content)
        return recording

    def by_speaker(self) -> list[tuple[str, Input]]:
        """Return (speaker, audio) for each recording. The default speaker is the file's stem."""
        pairs = [
            (recording.speaker or PurePosixPath(recording.id).stem, recording.content)
            for recording in self.recordings
            if isinstance(recording.content, Input)
        ]
        if len(pairs) < len(self.recordings):
            raise DataError(f"{self.name} holds embeddings; expected audio")
        return pairs

    def of_gender(self, gender: str) -> Corpus:
        """Return the speakers of `gender`, `f` or `m`, or raise `DataError` if there are none."""
        recordings = [
            recording
            for recording in self.recordings
            if self.genders.get(recording.speaker or "") == gender
        ]
        if not recordings:
            raise DataError(
                f"{self.name} has no speaker with {gender=}; "
                "add a file spk2gender with lines of `speaker f|m`"
            )
        return replace(self, recordings=recordings)

    def _find_matches(self, name: str) -> tuple[list[Recording], str]:
        """Return the recordings that `name` matches best, and the side that it selects or ""."""
        name = _normalize_id(name)
        queries = [(name, "")]
        if side_match := re.fullmatch("(.+):([abAB])", name):
            queries.append((side_match[1], side_match[2].upper()))
        queries += [(re.sub(r"\.(sph|wav|flac)$", "", query), side) for query, side in queries]
        for query, side in queries:
            for index in self._indexes:
                if query in index:
                    return index[query], side
        return [], ""

    @cached_property
    def _indexes(self) -> list[dict[str, list[Recording]]]:
        """Recordings by ID, by ID without extension, by file name and by stem, in search order."""
        indexes: list[dict[str, list[Recording]]] = [defaultdict(list) for _ in range(4)]
        for recording in self.recordings:
            recording_id = _normalize_id(recording.id)
            path = PurePosixPath(recording_id)
            keys = (recording_id, recording_id.removesuffix(path.suffix), path.name, path.stem)
            for index, key in zip(indexes, keys, strict=True):
                index[key].append(recording)
        return indexes


def _normalize_id(recording_id: str) -> str:
    """Remove the differences between Windows, macOS and Linux spellings of one path."""
    return normalize_unicode(recording_id).replace("\\", "/").removeprefix("./")
