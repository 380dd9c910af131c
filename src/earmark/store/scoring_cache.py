"""An in-memory cache of the data derived from a store's speakers for one model."""

import math
import threading

from earmark.calibration.llr_scorer import LlrScorer, compute_required_speaker_count
from earmark.database.speakers import SpeakerRepository
from earmark.embedding.base import Evidence
from earmark.models.model import Model
from earmark.store.gallery import GalleryIndex


class ScoringCache:
    """The scorer, galleries and measured threshold. A cache hit costs one query."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._lock = threading.Lock()
        self._galleries: dict[str | None, GalleryIndex] = {}
        self._population_sample: dict[str, tuple[int, int]] | None = None
        self._evidence_by_id: dict[int, Evidence] = {}
        self._scorer = model.create_llr_scorer()
        self._measurement: tuple[object, float | None] = (None, None)  # inputs, and threshold

    def get_scorer(self, speakers: SpeakerRepository) -> LlrScorer:
        """Return the scorer whose population is the current sample of `speakers`.

        It has no adaptation recordings, so adaptation cannot change another speaker's LLR.
        """
        sample = speakers.sample_population(self.model.compensation.max_population_size)
        with self._lock:
            if sample != self._population_sample:
                sampled_ids = {recording_id for ids in sample.values() for recording_id in ids}
                new_ids = list(sampled_ids - self._evidence_by_id.keys())
                evidence_by_id = self._evidence_by_id | dict(
                    zip(new_ids, speakers.load_evidence(new_ids), strict=True)
                )
                self._scorer = self._scorer.with_population(
                    {name: evidence_by_id[first_id] for name, (first_id, _) in sample.items()},
                    {
                        name: evidence_by_id[latest_id]
                        for name, (first_id, latest_id) in sample.items()
                        if latest_id != first_id
                    },
                )
                self._population_sample = sample
                self._evidence_by_id = {key: evidence_by_id[key] for key in sampled_ids}
            return self._scorer

    def get_gallery(self, group: str | None) -> GalleryIndex:
        """Return the gallery of `group` or, for None, of all speakers who are not ignored."""
        with self._lock:
            return self._galleries.setdefault(group, GalleryIndex(group))

    def measure_threshold(
        self, speakers: SpeakerRepository, false_accept_rate: float
    ) -> float | None:
        """Return the LLR for `false_accept_rate`, or None below the required speaker count."""
        required_count = compute_required_speaker_count(false_accept_rate)
        if required_count == math.inf:
            return None
        sample_size = max(int(required_count), self.model.compensation.max_population_size)
        recording_id_by_speaker = speakers.sample_speakers(sample_size)
        if len(recording_id_by_speaker) < required_count:
            return None
        scorer = self.get_scorer(speakers)
        inputs = (scorer, recording_id_by_speaker, false_accept_rate)
        cached_inputs, threshold_llr = self._measurement
        if cached_inputs != inputs:
            evidence_by_speaker = speakers.load_sample_evidence(recording_id_by_speaker)
            threshold_llr = scorer.measure_threshold(evidence_by_speaker, false_accept_rate)
            self._measurement = (inputs, threshold_llr)
        return threshold_llr

    def discard_changes(self, change_counter: int) -> None:
        """Discard what was read after `change_counter`, in a transaction that was rolled back."""
        with self._lock:
            self._galleries = {
                group: gallery
                for group, gallery in self._galleries.items()
                if gallery.change_counter <= change_counter
            }
            self._population_sample = None
            self._evidence_by_id = {}  # the database will reuse these ids
