"""A group's templates in memory, so that scoring a voice against all is one matrix product."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.backend.base import Voiceprint
from earmark.calibration.compensation import LlrBreakdown
from earmark.calibration.llr_scorer import LlrGallery, LlrScorer
from earmark.database.speakers import SpeakerRepository
from earmark.embedding.base import Evidence
from earmark.utils.arrays import Array

_BLOCK_ROW_COUNT = 4096


@dataclass(frozen=True, eq=False)
class GalleryScores:
    """Upper bounds on the LLRs of a group: adaptation is not capped, and replays are included."""

    names: list[str]
    llrs: LlrBreakdown  # (speaker_count, voice_count)


def iterate_descending(scores: Array) -> Iterator[int]:
    """Yield the indices by descending score. Searches stop early, so a sort would be slower."""
    remaining_scores = scores.copy()
    for _ in range(len(scores)):
        index = int(remaining_scores.argmax())
        remaining_scores[index] = -np.inf
        yield index


class GalleryIndex:
    """The gallery of one group, updated incrementally from the database. Threads may share it."""

    def __init__(self, group: str | None) -> None:
        self.change_counter = 0  # the store's counter at the last update
        self._group = group
        self._lock = threading.Lock()
        self._names: list[str] = []
        self._row_indices: dict[str, int] = {}
        self._gallery: LlrGallery | None = None  # has unused capacity after the last name's row
        self._scorer: LlrScorer | None = None  # its population is attached to the gallery

    def score_members(
        self,
        speakers: SpeakerRepository,
        change_counter: int,
        scorer: LlrScorer,
        evidence_list: Sequence[Evidence],
    ) -> GalleryScores:
        """Bring the gallery up to `change_counter`, and score every member on each evidence."""
        with self._lock:
            self._attach_population(scorer)
            if change_counter > self.change_counter:
                self._load_changes(speakers, scorer)
                self.change_counter = change_counter
            if not self._names or self._gallery is None:
                return GalleryScores([], LlrBreakdown(*np.empty((3, 0, len(evidence_list)))))
            probe_set = scorer.build_probe_set(evidence_list)
            llrs = scorer.compute_llr_breakdown(self._gallery[: len(self._names)], probe_set)
            return GalleryScores(self._names.copy(), llrs)

    def _attach_population(self, scorer: LlrScorer) -> None:
        """The scorer changes with the population sample, which is rare in a large store."""
        if scorer is not self._scorer and self._gallery is not None:
            for start in range(0, len(self._names), _BLOCK_ROW_COUNT):
                rows = slice(start, min(start + _BLOCK_ROW_COUNT, len(self._names)))
                self._gallery[rows] = scorer.attach_population(
                    self._gallery[rows], self._names[rows]
                )
        self._scorer = scorer

    def _load_changes(self, speakers: SpeakerRepository, scorer: LlrScorer) -> None:
        member_count = speakers.count_members(self._group)
        for voiceprints in speakers.iterate_changed_voiceprints(self.change_counter, self._group):
            self._upsert_rows(voiceprints, scorer, member_count)
        if member_count != len(self._names):
            for name in set(self._names) - speakers.list_members(self._group):
                self._remove_row(name)

    def _upsert_rows(
        self, voiceprints: dict[str, Voiceprint], scorer: LlrScorer, member_count: int
    ) -> None:
        for name in voiceprints:
            if name not in self._row_indices:
                self._row_indices[name] = len(self._names)
                self._names.append(name)
        new_rows = scorer.build_gallery(list(voiceprints.values()), list(voiceprints))
        if self._gallery is None or len(self._gallery) < len(self._names):
            resized_gallery = new_rows.allocate_like(max(member_count, len(self._names)) * 5 // 4)
            if self._gallery is not None:
                resized_gallery[: len(self._gallery)] = self._gallery
            self._gallery = resized_gallery
        self._gallery[[self._row_indices[name] for name in voiceprints]] = new_rows

    def _remove_row(self, name: str) -> None:
        """Overwrite the row of `name` with the last row."""
        row_index = self._row_indices.pop(name)
        last_name = self._names.pop()
        if last_name != name and self._gallery is not None:
            self._names[row_index] = last_name
            self._row_indices[last_name] = row_index
            self._gallery[row_index] = self._gallery[len(self._names)]
