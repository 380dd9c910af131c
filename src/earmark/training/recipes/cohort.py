"""Build a score normalization cohort from the training speakers."""

from earmark.backend.base import Backend
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.jobs.job import Job
from earmark.scoring.cohort import (
    MAX_LEVEL_COUNT,
    Cohort,
    CohortMember,
    PreparedMember,
    assemble_cohort,
    compute_name_digest,
    prepare_member,
)
from earmark.scoring.normalization_methods import ADAPTIVE_NORMS, Norm
from earmark.training.dataset import Dataset, TrainingSpeaker
from earmark.training.held_out import draw_utterance

COHORT_SIZE = 208  # probes for z-norm, and single-recording voiceprints for t-norm
# Voiceprint count of each multi-recording level, for adaptive norms and for other norms.
MULTI_RECORDING_SIZE = 64
UNUSED_MULTI_RECORDING_SIZE = 20


def build_training_cohort(
    job: Job, backend: Backend, dataset: Dataset, norm: Norm, *, is_final: bool = True
) -> Cohort:
    """Return a cohort of up to COHORT_SIZE speakers from `dataset`.

    A cohort that is not final serves one fold, and has only the levels that `norm` uses.
    """
    speakers = _select_speakers(dataset)
    if norm in ADAPTIVE_NORMS:
        multi_recording_count = MULTI_RECORDING_SIZE
    else:
        multi_recording_count = UNUSED_MULTI_RECORDING_SIZE if is_final else 0
    tasks = [
        (speaker, MAX_LEVEL_COUNT if index < multi_recording_count else 1)
        for index, speaker in enumerate(speakers)
    ]
    probe_count = COHORT_SIZE // len(speakers)
    extractor = EvidenceExtractor(job.cache, backend.extractor)
    members = job.map(
        "Preparing the cohort", _prepare_speaker, tasks, probe_count, extractor, backend
    )
    name_digests = [compute_name_digest(speaker.name) for speaker in speakers]
    return assemble_cohort(backend, list(members), name_digests)


def _select_speakers(dataset: Dataset) -> list[TrainingSpeaker]:
    """Return the speakers with the most recordings and sessions, and then a random sample."""

    def draw_random_key(speaker: TrainingSpeaker) -> float:
        return speaker.create_rng("cohort").random()

    def compute_rank(speaker: TrainingSpeaker) -> tuple[float, ...]:
        level_count = min(len(speaker.recordings), MAX_LEVEL_COUNT)
        return -level_count, -min(speaker.session_count, 2), draw_random_key(speaker)

    ranked_speakers = sorted(dataset.speakers, key=compute_rank)
    shuffled_speakers = sorted(ranked_speakers[MULTI_RECORDING_SIZE:], key=draw_random_key)
    return (ranked_speakers[:MULTI_RECORDING_SIZE] + shuffled_speakers)[:COHORT_SIZE]


def _prepare_speaker(
    task: tuple[TrainingSpeaker, int],
    probe_count: int,
    extractor: EvidenceExtractor,
    backend: Backend,
) -> PreparedMember:
    """Draw `probe_count` probes and as many enrollments, the first of `level_count` recordings."""
    speaker, level_count = task
    rng = speaker.create_rng("cohort")
    indices = rng.permutation(len(speaker.recordings))[: max(2 * probe_count, level_count)]
    evidence_list = [
        extractor.extract(draw_utterance(speaker.recordings[index], rng)) for index in indices
    ]
    enrollment_sequences = [
        evidence_list[:level_count],
        *([evidence] for evidence in evidence_list[1:probe_count]),
    ]
    return prepare_member(backend, CohortMember(evidence_list[-probe_count:], enrollment_sequences))
