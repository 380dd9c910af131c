"""Find duplicate enrollments: for a new recording, or throughout a store."""

import math
from dataclasses import dataclass
from itertools import batched, islice

import numpy as np

from earmark.backend.base import Backend, compute_prior_template
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.pipeline.analysis import HeardRecording
from earmark.store.gallery import iterate_descending
from earmark.store.snapshot import StoreSnapshot
from earmark.utils.arrays import Array
from earmark.utils.concurrency import map_in_order
from earmark.verification.thresholds import compute_identification_threshold
from earmark.verification.trials import score_best_voice

_RESCORED_CANDIDATE_COUNT = 3
_MAX_MULTIPLICATIONS = 4e12  # the budget for one search of the store: about 20 s
_SPEAKERS_PER_BLOCK = 512  # a block of scores fits in the CPU cache
_MAX_RESCORED_PAIRS = 1000
_DUPLICATED_ITEMS = {"replay": "recording", "match": "voice"}  # keyed by decision reason


@dataclass(frozen=True)
class Namesakes:
    """Two names that are probably one person."""

    first: str
    second: str
    llr: float


def find_duplicate_enrollments(
    snapshot: StoreSnapshot, recording: HeardRecording, name: str, threshold_llr: float
) -> dict[str, str]:
    """Return {warning: other name} for each other speaker who has this one-voice recording."""
    scores = snapshot.score_group(None, recording.voices)
    # A copy has the lexical content of its source, so the lexical penalty is not applied.
    llrs = scores.llrs.llr_without_penalties[:, 0]
    match_threshold_llr = compute_identification_threshold(threshold_llr, len(scores.names))
    warnings = {}
    for index in islice(iterate_descending(llrs), _RESCORED_CANDIDATE_COUNT):
        is_candidate = scores.names[index] != name and llrs[index] >= threshold_llr
        if is_candidate and (speaker := snapshot.speakers.find_speaker(scores.names[index])):
            outcome = score_best_voice(
                snapshot, speaker, recording, match_threshold_llr
            ).make_decision(match_threshold_llr)
            if item := _DUPLICATED_ITEMS.get(outcome.reason):
                warning = f"{recording.origin}: this {item} is enrolled as {speaker.name!r} too"
                warnings[warning] = speaker.name
    return warnings


def find_duplicate_speakers(snapshot: StoreSnapshot) -> tuple[list[Namesakes], int]:
    """Return the probable duplicates, the highest LLR first, and the number of speakers searched.

    Raw scores give each speaker's nearest neighbor, and only those pairs are given an LLR.
    """
    backend = snapshot.model.backend
    max_speaker_count = math.sqrt(2 * _MAX_MULTIPLICATIONS / compute_prior_template(backend).size)
    recording_id_by_speaker = snapshot.speakers.sample_speakers(int(max_speaker_count))
    names = list(recording_id_by_speaker)
    if len(names) < 2:
        return [], len(names)
    templates = []
    probes = []
    for recording_ids in batched(
        recording_id_by_speaker.values(), _SPEAKERS_PER_BLOCK, strict=False
    ):
        evidence_list = snapshot.speakers.load_evidence(list(recording_ids))
        voiceprints = [
            backend.adapt_values(backend.create_prior(), evidence, 1) for evidence in evidence_list
        ]
        templates.append(backend.compute_templates(np.stack(voiceprints)))
        probes.append(backend.compute_probes(np.stack([item.values for item in evidence_list])))
    blocks = map_in_order(
        _find_nearest_preceding_speakers, range(len(probes)), backend, templates, probes
    )
    best_scores, nearest_indices = map(np.concatenate, zip(*blocks, strict=True))

    threshold_llr = compute_identification_threshold(DEFAULT_THRESHOLD, len(names))
    scorer = snapshot.scorer
    pairs = []
    for index in np.argsort(-best_scores)[: min(_MAX_RESCORED_PAIRS, len(names) - 1)]:
        first_name, second_name = sorted([names[index], names[nearest_indices[index]]])
        voiceprint = snapshot.speakers.get_speaker(first_name).supervised_voiceprint
        evidence_list = snapshot.speakers.load_evidence([recording_id_by_speaker[second_name]])
        llr = scorer.score_matrix(
            scorer.build_gallery([voiceprint], [first_name]),
            scorer.build_probe_set(evidence_list, [second_name]),
        ).item()
        if llr >= threshold_llr:
            pairs.append(Namesakes(first_name, second_name, llr))
    return sorted(pairs, key=lambda pair: -pair.llr), len(names)


def _find_nearest_preceding_speakers(
    block_index: int, backend: Backend, templates: list[Array], probes: list[Array]
) -> tuple[Array, Array]:
    """For each speaker of a block, return the top raw score on a preceding one, and its index."""
    best_scores = np.full(len(templates[block_index]), -np.inf)
    nearest_indices = np.zeros(len(best_scores), int)
    for probe_block_index in range(block_index + 1):
        scores = backend.compute_scores(templates[block_index], probes[probe_block_index])
        if probe_block_index == block_index:
            scores[np.triu_indices_from(scores)] = -np.inf
        columns = scores.argmax(axis=1)
        block_scores = scores[np.arange(len(scores)), columns]
        indices = probe_block_index * _SPEAKERS_PER_BLOCK + columns
        nearest_indices = np.where(block_scores > best_scores, indices, nearest_indices)
        best_scores = np.maximum(best_scores, block_scores)
    return best_scores, nearest_indices
