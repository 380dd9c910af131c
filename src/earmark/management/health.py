"""Estimate a store's error rates on its own speakers, and find probable enrollment errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from earmark.backend.base import build_voiceprint
from earmark.calibration.llr_scorer import HARD_IMPOSTOR_FRACTION
from earmark.management.duplicates import Namesakes, find_duplicate_speakers
from earmark.management.migration import get_migration_progress
from earmark.management.results import Progress
from earmark.management.voiceprints import MIN_ENROLLMENT_SECONDS, MISMATCH_LLR
from earmark.reporting.types import Chart, Series, Table
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.utils.arrays import Array

_MAX_SAMPLED_SPEAKERS = 1000
_MAX_RECORDINGS_PER_SPEAKER = 12
_MAX_LISTED_ITEMS = 100
_LLR_BIN_EDGES = np.arange(-12, 21.0)
_MIN_DESIGN_EFFECT = 2.0  # trials that share a speaker are correlated


@dataclass(frozen=True)
class Rate:
    """An error rate and its 95% confidence interval, as fractions, and the number of trials."""

    rate: float
    low: float
    high: float
    trials: int

    def __str__(self) -> str:
        return f"{self.rate:.2%} ({self.low:.2%} to {self.high:.2%})"


@dataclass(frozen=True)
class Misfit:
    """An enrolled recording with its LLR against the speaker's others. `recording` is its id."""

    speaker: str
    recording: int
    origin: str
    llr: float


@dataclass(frozen=True)
class Health:
    """A store's error rates and probable enrollment errors. Each list has at most 100 items.

    Attributes:
        false_accepts: With its speakers as each other's impostors; None with fewer than three.
        false_rejects: Of each enrolled recording against its speaker's others; None without any.
        one_person: Pairs of names that are probably one person.
        searched: The number of speakers who were searched for those.
        misfits: Recordings that are probably of another speaker.
        thin: The speakers with under 3 s of speech.
        histogram: The LLR at which each bin starts, and each kind of trial's fraction in it.
    """

    model: str
    speakers: int
    groups: dict[str, int]
    threshold: float
    false_accepts: Rate | None
    false_rejects: Rate | None
    one_person: list[Namesakes]
    searched: int
    misfits: list[Misfit]
    thin: list[str]
    expired: int
    move: Progress | None
    histogram: dict[str, list[float]]

    def describe(self) -> list[Table | Chart]:
        """Return tables and a chart, for `write_report`."""
        summary_rows = [
            ["model", self.model],
            ["speakers", str(self.speakers)],
            *([f"in the group {group}", str(count)] for group, count in self.groups.items()),
            ["expired", str(self.expired)],
            ["threshold", f"{self.threshold:.2f}"],
            ["false accepts", str(self.false_accepts or "needs three speakers")],
            ["false rejects", str(self.false_rejects or "needs someone with two recordings")],
        ]
        if self.searched < self.speakers:
            summary_rows.append(["searched for one person under two names", str(self.searched)])
        if migration := self.move:
            summary_rows.append(
                [f"moved to {migration.model}", f"{migration.moved} of {migration.speakers}"]
            )
        duplicate_rows = [[pair.first, pair.second, f"{pair.llr:.1f}"] for pair in self.one_person]
        outlier_rows = [
            [outlier.speaker, str(outlier.recording), f"{outlier.llr:.1f}", outlier.origin]
            for outlier in self.misfits
        ]
        short_rows = [[name] for name in self.thin]
        tables = [
            Table("Probably one person", ["name", "name", "llr"], duplicate_rows),
            Table(
                "Recordings that do not belong", ["speaker", "id", "llr", "origin"], outlier_rows
            ),
            Table(f"Under {MIN_ENROLLMENT_SECONDS:g} s of speech", [], short_rows),
            Table("Not moved yet", [], [[name] for name in migration.waiting] if migration else []),
        ]
        return [
            Table("", [], summary_rows),
            self._build_chart(),
            *(table for table in tables if table.rows),
        ]

    def _build_chart(self) -> Chart:
        bin_centers = np.array(self.histogram["llr"]) + 0.5
        curves = [
            Series(label, bin_centers, np.array(fractions), style="steps")
            for label, fractions in self.histogram.items()
            if label != "llr" and any(fractions)
        ]
        y_range = np.array([0, max((curve.y.max() for curve in curves), default=1)])
        threshold_line = Series("threshold", np.full(2, self.threshold), y_range, style="dashed")
        return Chart("The store's own trials", "llr", "share of trials", [*curves, threshold_line])


def compute_health(store: SpeakerStore) -> Health:
    model = store.get_model()
    threshold_llr = store.resolve_threshold()
    with store.open_snapshot() as snapshot:
        queries = snapshot.queries
        duplicates, searched_count = find_duplicate_speakers(snapshot)
        impostor_llrs = _score_impostor_trials(snapshot, duplicates)
        sampled_names = queries.sample_multi_recording_speakers(_MAX_SAMPLED_SPEAKERS)
        low_scoring_names = queries.list_low_scoring_speakers(threshold_llr, _MAX_SAMPLED_SPEAKERS)
        trials_by_speaker = {
            name: _score_leave_one_out(snapshot, name)
            for name in {*sampled_names, *low_scoring_names}
        }
        target_llrs = [
            np.array([trial.llr for trial in trials_by_speaker[name]]) for name in sampled_names
        ]
        outliers = [
            trial
            for name in trials_by_speaker
            for trial in trials_by_speaker[name]
            if trial.llr < MISMATCH_LLR
        ]
        return Health(
            model=model.name,
            speakers=snapshot.speakers.count_speakers(),
            groups=queries.count_by_group(),
            threshold=threshold_llr,
            false_accepts=_estimate_false_accept_rate(impostor_llrs >= threshold_llr),
            false_rejects=_estimate_false_reject_rate(
                [llrs < threshold_llr for llrs in target_llrs]
            ),
            one_person=duplicates[:_MAX_LISTED_ITEMS],
            searched=searched_count,
            misfits=sorted(outliers, key=lambda outlier: outlier.llr)[:_MAX_LISTED_ITEMS],
            thin=queries.list_short_enrollments(MIN_ENROLLMENT_SECONDS)[:_MAX_LISTED_ITEMS],
            expired=len(queries.list_expired()),
            move=get_migration_progress(snapshot),
            histogram={
                "llr": _LLR_BIN_EDGES[:-1].tolist(),
                "strangers": _compute_histogram(impostor_llrs[np.isfinite(impostor_llrs)]),
                "true speakers": _compute_histogram(np.concatenate([np.empty(0), *target_llrs])),
            },
        )


def _score_impostor_trials(snapshot: StoreSnapshot, duplicates: list[Namesakes]) -> Array:
    """Return the LLRs of sampled speakers against each other, shape (N, N), diagonal -inf."""
    recording_id_by_speaker = snapshot.speakers.sample_speakers(_MAX_SAMPLED_SPEAKERS)
    for pair in duplicates:  # a duplicate pair is a target trial, not an impostor trial
        if pair.first in recording_id_by_speaker:
            recording_id_by_speaker.pop(pair.second, None)
    return snapshot.scorer.score_all_pairs(
        snapshot.speakers.load_sample_evidence(recording_id_by_speaker)
    )


def _score_leave_one_out(snapshot: StoreSnapshot, name: str) -> list[Misfit]:
    """Score each of a speaker's latest supervised recordings against the others."""
    history = snapshot.speakers.get_speaker(name).history
    entries = [entry for entry in history if entry.is_supervised][-_MAX_RECORDINGS_PER_SPEAKER:]
    if len(entries) < 2:
        return []
    scorer = snapshot.scorer
    evidence_list = snapshot.speakers.load_evidence([entry.id for entry in entries])
    voiceprints = [
        build_voiceprint(scorer.backend, evidence_list[:index] + evidence_list[index + 1 :])
        for index in range(len(entries))
    ]
    gallery = scorer.build_gallery(voiceprints, [name] * len(entries))
    llrs = scorer.score_matrix(gallery, scorer.build_probe_set(evidence_list)).diagonal().tolist()
    return [
        Misfit(name, entry.id, entry.origin, llr) for entry, llr in zip(entries, llrs, strict=True)
    ]


def _estimate_false_accept_rate(accepted_mask: Array) -> Rate | None:
    """Estimate the rate among the hardest pairs, since impostors select their targets.

    Those are HARD_IMPOSTOR_FRACTION of all pairs. `accepted_mask` has shape (N, N). The interval
    extends down to the rate among all pairs. Its width comes from the variance of the per-speaker
    error rates.
    """
    speaker_count = len(accepted_mask)
    if speaker_count < 3:
        return None
    trial_count = speaker_count * (speaker_count - 1)
    error_counts = accepted_mask.sum(axis=0) + accepted_mask.sum(axis=1)
    speaker_rates = error_counts / (2 * speaker_count - 2)
    rate = float(speaker_rates.mean())
    variance = 4 * speaker_rates.var(ddof=1) / speaker_count
    effective_count = min(
        trial_count / 2 / _MIN_DESIGN_EFFECT, rate * (1 - rate) / variance if variance else math.inf
    )
    lower_bound, upper_bound = _compute_clopper_pearson_interval(rate, max(effective_count, 1))
    hard_rate, hard_upper_bound = (
        min(value / HARD_IMPOSTOR_FRACTION, 1) for value in (rate, upper_bound)
    )
    return Rate(hard_rate, lower_bound, hard_upper_bound, trial_count)


def _estimate_false_reject_rate(rejected_masks: Sequence[Array]) -> Rate | None:
    """Each speaker's mask counts as one trial, since a speaker's errors are correlated."""
    if not rejected_masks:
        return None
    rate = float(np.mean([mask.mean() for mask in rejected_masks]))
    interval = _compute_clopper_pearson_interval(rate, len(rejected_masks))
    return Rate(rate, *interval, sum(map(len, rejected_masks)))


def _compute_clopper_pearson_interval(rate: float, trial_count: float) -> tuple[float, float]:
    error_count = rate * trial_count
    correct_count = trial_count - error_count
    lower_bound = special.betaincinv(error_count, correct_count + 1, 0.025) if error_count else 0.0
    upper_bound = special.betaincinv(error_count + 1, correct_count, 0.975) if rate < 1 else 1.0
    return float(lower_bound), float(upper_bound)


def _compute_histogram(llrs: Array) -> list[float]:
    """Return the fraction of `llrs` in each bin. Out-of-range values count in the outer bins."""
    counts, _ = np.histogram(llrs.clip(_LLR_BIN_EDGES[0], _LLR_BIN_EDGES[-1]), _LLR_BIN_EDGES)
    return (counts / max(len(llrs), 1)).round(5).tolist()
