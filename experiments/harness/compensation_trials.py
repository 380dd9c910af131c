"""Collect the trials that score compensation is fitted on: every domain, in stores of each type."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import earmark
from earmark.backend.base import build_voiceprint
from earmark.calibration.compensation import TrialFeatures
from earmark.calibration.llr_scorer import LlrProbeSet, LlrScorer
from earmark.scoring.quality_measures import QUALITY_TERMS
from earmark.utils.arrays import Array
from harness.benchmark import Benchmark
from harness.datasets import ALL_DOMAINS, SINGLE_SESSION_DOMAINS
from harness.domain_trials import (
    Domain,
    DomainSpeaker,
    StoreAssignment,
    assign_stores,
    list_real_domain_speakers,
    load_domain,
)

# Simulated channels predict the effect of these quality terms on real audio poorly.
REFITTED_TERMS = ("clarity", "wideband", "short test", "short enrolment")
STORE_SIZES = (1, 5, 5, 20, 20, 100)  # a repeated size is drawn twice
BENCHMARK_TEST_STRIDE = 3
TELEPHONE_MODEL_DOMAINS = ["interviews", *SINGLE_SESSION_DOMAINS]
MIXED_STORE_SIZE = 100
DEFAULT_STORE_SIZE = 20
BACKGROUND_DOMAIN = "english-crowd"  # domain of the other speakers in an out-of-domain store
# Maximum trial counts per domain and store type.
MAX_TARGET_TRIAL_COUNT = 500
MAX_IMPOSTOR_TRIAL_COUNT = 10_000


@dataclass
class TrialSubset:
    """Trials of one domain in one type of store."""

    domain_name: str
    # A size; "mixed", of several domains; "out-of-domain"; or "returning", with later recordings.
    store_type: str
    features: TrialFeatures
    term_values: Array  # [trials, REFITTED_TERMS]
    target_mask: Array


def load_all_domains(benchmark: Benchmark, model: earmark.Model) -> list[Domain]:
    names = TELEPHONE_MODEL_DOMAINS if model.name == "telephone" else ALL_DOMAINS
    return [load_domain(name, benchmark, model, BENCHMARK_TEST_STRIDE) for name in names]


def collect_trial_subsets(model: earmark.Model, domains: list[Domain]) -> list[TrialSubset]:
    """Return a random sample of trials for each domain and store type.

    Each impostor is an outsider: their own enrollment, which would expose them, is left out.
    """
    rng = np.random.default_rng(0)
    base_scorer = model.create_llr_scorer()
    probe_sets = {
        domain.name: base_scorer.build_probe_set(
            domain.run.extractor.extract_all(domain.run.test_utterances)
        )
        for domain in domains
    }
    store_subsets = defaultdict(list)
    for store_type, store in _assign_all_stores(domains, rng):
        scorer = base_scorer.with_population(
            {speaker.name: _extract_enrollment(speaker) for speaker in store.members},
            _extract_later_recordings(store.members, rng) if store_type == "returning" else None,
        )
        for name in dict.fromkeys(speaker.domain.name for speaker in store.claimed_speakers):
            speakers = [
                speaker for speaker in store.claimed_speakers if speaker.domain.name == name
            ]
            subset = _compute_trial_subset(store_type, speakers, scorer, probe_sets[name])
            store_subsets[name, store_type].append(subset)
    return [_sample_trials(subsets, rng) for subsets in store_subsets.values()]


def _assign_all_stores(
    domains: list[Domain], rng: np.random.Generator
) -> Iterator[tuple[str, StoreAssignment]]:
    """Yield the type and the speakers of each store."""
    for domain in domains:
        for store_size in STORE_SIZES:
            for store in assign_stores(domain.list_speakers(), store_size, rng):
                yield str(store_size), store
        for store in assign_stores(domain.list_speakers(), DEFAULT_STORE_SIZE, rng):
            yield "returning", store
    for store in assign_stores(list_real_domain_speakers(domains), MIXED_STORE_SIZE, rng):
        yield "mixed", store
    background_speakers = next(
        domain.list_speakers() for domain in domains if domain.name == BACKGROUND_DOMAIN
    )
    for domain in domains:
        if domain.name != BACKGROUND_DOMAIN:
            speakers = domain.list_speakers()
            for store in assign_stores(speakers, DEFAULT_STORE_SIZE, rng, background_speakers):
                yield "out-of-domain", store


def _extract_enrollment(speaker: DomainSpeaker) -> earmark.Evidence:
    return speaker.domain.run.extractor.extract(speaker.enrollment_utterance)


def _extract_later_recordings(
    speakers: list[DomainSpeaker], rng: np.random.Generator
) -> dict[str, earmark.Evidence]:
    """Return the test of a random target trial of each speaker who has one."""
    recordings = {}
    for speaker in speakers:
        run = speaker.domain.run
        target_indices = speaker.trial_indices[run.trials.key[speaker.trial_indices]]
        if len(target_indices):
            utterance = run.test_utterances[run.trials.test_index[rng.choice(target_indices)]]
            recordings[speaker.name] = run.extractor.extract(utterance)
    return recordings


def _compute_trial_subset(
    store_type: str, speakers: list[DomainSpeaker], scorer: LlrScorer, probe_set: LlrProbeSet
) -> TrialSubset:
    """Return all trials of `speakers`, who share a domain, in the store of `scorer`."""
    domain = speakers[0].domain
    voiceprints = [
        build_voiceprint(scorer.backend, [_extract_enrollment(speaker)]) for speaker in speakers
    ]
    gallery = scorer.build_gallery(voiceprints, [speaker.name for speaker in speakers])
    trial_indices = np.concatenate([speaker.trial_indices for speaker in speakers])
    trial_counts = [len(speaker.trial_indices) for speaker in speakers]
    gallery_indices = np.repeat(range(len(speakers)), trial_counts)
    probe_indices = domain.run.trials.test_index[trial_indices]
    test_speakers = [
        f"{domain.name} {utterance.recording.speaker}" for utterance in domain.run.test_utterances
    ]
    probe_set = replace(probe_set, population_indices=scorer.find_population_indices(test_speakers))
    features = scorer.compute_trial_features(gallery, probe_set, (gallery_indices, probe_indices))
    qualities = gallery.base.quality[gallery_indices], probe_set.base.quality[probe_indices]
    return TrialSubset(
        domain.name,
        store_type,
        TrialFeatures(*np.broadcast_arrays(*vars(features).values())),
        np.transpose([QUALITY_TERMS[name](*qualities) for name in REFITTED_TERMS]),
        domain.run.trials.key[trial_indices],
    )


def _sample_trials(subsets: list[TrialSubset], rng: np.random.Generator) -> TrialSubset:
    """Pool `subsets`, which share a domain and a store type, and limit their trial counts."""
    target_mask = np.concatenate([subset.target_mask for subset in subsets])
    target_indices = rng.permutation(np.flatnonzero(target_mask))[:MAX_TARGET_TRIAL_COUNT]
    impostor_indices = rng.permutation(np.flatnonzero(~target_mask))[:MAX_IMPOSTOR_TRIAL_COUNT]
    indices = np.concatenate([target_indices, impostor_indices])
    return TrialSubset(
        subsets[0].domain_name,
        subsets[0].store_type,
        TrialFeatures.concatenate([subset.features for subset in subsets])[indices],
        np.concatenate([subset.term_values for subset in subsets])[indices],
        target_mask[indices],
    )
