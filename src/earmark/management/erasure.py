"""Erase a speaker from every table, and from any model cohort that contains them."""

import logging
from dataclasses import replace

import numpy as np

from earmark.backend.base import Voiceprint
from earmark.database.speakers import SpeakerRepository
from earmark.errors import NotFoundError
from earmark.management.migration import ModelMigration
from earmark.models.model import Model
from earmark.models.upgrades import has_unnamed_user_cohort
from earmark.scoring.cohort import compute_name_digest
from earmark.store.transaction import StoreTransaction, TransactionOpener
from earmark.store.validation import normalize_name

logger = logging.getLogger(__name__)

_PURGE_BATCH_SIZE = 100  # speakers in one transaction, so that other writers are not starved
_MIN_OUTLIER_Z_SCORE = 3.5  # minimum robust z-score of an outlier among cohort speakers' scores
_MAD_TO_STD = 1.48


def delete_speaker(transaction: StoreTransaction, name: str, outcome: str = "deleted") -> None:
    """Erase a speaker, or raise `NotFoundError` if neither the store nor a cohort has the name."""
    name = normalize_name(name)
    if transaction.edit_models(lambda model, speakers: _remove_from_cohort(model, speakers, name)):
        logger.warning(
            "The speaker was in the model's cohort, which is now smaller and slightly less "
            "accurate. Migrate the store to a model whose cohort has none of its users."
        )
    elif not transaction.speakers.find_speaker(name):
        raise NotFoundError(f"no speaker is called {name!r}")
    transaction.rejections.erase_name(name)
    transaction.audit.clear_references(name)
    transaction.idempotency.redact_responses(name)
    transaction.speakers.delete_speaker(name)
    ModelMigration(transaction).on_delete(name)
    transaction.state.increment_change_counter()
    transaction.audit.record_event("delete", None, outcome)
    transaction.request_wal_truncation()


def purge_expired_speakers(open_transaction: TransactionOpener) -> list[str]:
    """Erase every expired speaker, and return their names."""
    purged_names: list[str] = []
    while True:
        with open_transaction() as transaction:
            names = transaction.queries.list_expired()[:_PURGE_BATCH_SIZE]
            for name in names:
                delete_speaker(transaction, name, "purged")
        if not names:
            return purged_names
        purged_names += names


def _remove_from_cohort(model: Model, speakers: SpeakerRepository, name: str) -> Model:
    """Return `model` itself if the speaker is not in it. A named model has only public speakers."""
    if "name" in model.provenance:
        return model
    name_digest = compute_name_digest(name)
    digests = model.cohort.name_digests
    indices = {index for index, digest in enumerate(digests) if digest == name_digest}
    is_unnamed_cohort = has_unnamed_user_cohort(model.provenance, model.cohort)
    if is_unnamed_cohort and (speaker := speakers.find_speaker(name)):
        indices |= _find_cohort_speaker(model, speaker.supervised_voiceprint)
    return replace(model, cohort=model.cohort.without_speakers(indices)) if indices else model


def _find_cohort_speaker(model: Model, voiceprint: Voiceprint) -> set[int]:
    """Return the index of the cohort speaker whose score is a high outlier, if there is one."""
    probes = model.cohort.probes
    speaker_indices = np.unique(probes.speaker_indices)
    if not len(speaker_indices):
        return set()
    template = model.backend.compute_templates(voiceprint.values[None])
    (scores,) = model.backend.compute_scores(template, probes.values)
    best_scores = np.array(
        [scores[probes.speaker_indices == index].max() for index in speaker_indices]
    )
    median_score = np.median(best_scores)
    robust_std = _MAD_TO_STD * np.median(abs(best_scores - median_score))
    is_outlier = best_scores.max() > median_score + _MIN_OUTLIER_Z_SCORE * robust_std
    return {int(speaker_indices[best_scores.argmax()])} if is_outlier else set()
