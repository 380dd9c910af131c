"""Enroll many speakers: analysis on every core, and one transaction for each batch."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from earmark.audio.sources import FULL_RANGE, AudioSource, Input
from earmark.errors import AudioError, UsageError
from earmark.frontend.channels import parse_channel_number
from earmark.management.enrollment import (
    EnrollmentRequest,
    apply_enrollment,
    select_enrollment_voices,
)
from earmark.management.migration import analyze_for_models, list_unmigrated_speakers
from earmark.management.results import BulkEnrolment, Enrolment, Failure
from earmark.models.model import Model
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction, TransactionOpener
from earmark.store.validation import normalize_group, normalize_name
from earmark.utils.concurrency import map_in_order

_BATCH_SECONDS = 2.0  # analysis time per batch; an interruption loses at most one batch


def enroll_many(
    store: SpeakerStore,
    open_transaction: TransactionOpener,
    recordings: Iterable[tuple[str, AudioSource | Input]],
    *,
    group: str | None = None,
    thread_count: int | None = None,
    on_progress: Callable[[], object] = lambda: None,
) -> BulkEnrolment:
    """Enroll each (name, audio) independently, skipping the files that are already enrolled."""
    group = None if group is None else normalize_group(group)
    with store.open_snapshot() as snapshot:
        # A speaker who has yet to join the group, or to migrate, is not skipped.
        enrolled_origins = snapshot.queries.list_origins(group)
        unmigrated_names = set(list_unmigrated_speakers(snapshot))
    # An input without a channel may have been stored with the channel that was selected for it.
    enrolled_origins |= {(name, origin, None) for name, origin, _ in enrolled_origins}
    model = store.get_model()
    input_count = 0

    def iterate_pending_inputs() -> Iterator[tuple[str, Input]]:
        nonlocal input_count
        for name, source in recordings:
            input_count += 1
            audio = _create_input(source)
            if (
                isinstance(audio.source, str | os.PathLike)
                and name not in unmigrated_names
                and (name, audio.label, parse_channel_number(audio.channel)) in enrolled_origins
            ):
                on_progress()
            else:
                yield name, audio

    shared_arguments = (group, model, store.get_target_model())
    requests = map_in_order(
        _analyze_input, iterate_pending_inputs(), *shared_arguments, thread_count=thread_count
    )
    results: list[Enrolment | Failure] = []
    for batch in _batch_by_time(requests):
        with open_transaction() as transaction:
            transaction.begin_voiceprint_update(model)
            results += [_try_enrollment(transaction, request) for request in batch]
        for _ in batch:
            on_progress()
    enrollments = [result for result in results if isinstance(result, Enrolment)]
    failures = [result for result in results if isinstance(result, Failure)]
    added_count = sum(enrollment.added for enrollment in enrollments)
    return BulkEnrolment(
        speakers=len({enrollment.speaker for enrollment in enrollments if enrollment.added}),
        added=added_count,
        skipped=input_count - added_count - len(failures),
        failed=failures,
        warnings=[warning for enrollment in enrollments for warning in enrollment.warnings],
        model=model.name,
    )


def _create_input(source: AudioSource | Input) -> Input:
    """Name a file by the origin that it will be stored with, so that a later run can skip it."""
    audio = source if isinstance(source, Input) else Input(source)
    if not isinstance(audio.source, str | os.PathLike) or audio.name:
        return audio
    suffix = "" if audio.span == FULL_RANGE else f" from {audio.span[0]:g} s"
    return replace(audio, name=f"{os.path.abspath(audio.source)}{suffix}")


def _analyze_input(
    named_input: tuple[str, Input], group: str | None, model: Model, target_model: Model | None
) -> EnrollmentRequest | Failure:
    name, audio = named_input
    try:
        return EnrollmentRequest(
            normalize_name(name), group, analyze_for_models(model, target_model, [audio])
        )
    except (AudioError, UsageError) as error:
        return Failure(name, audio.label, error.detail)


def _try_enrollment(
    transaction: StoreTransaction, request: EnrollmentRequest | Failure
) -> Enrolment | Failure:
    if isinstance(request, Failure):
        return request
    try:
        return apply_enrollment(
            transaction, select_enrollment_voices(transaction, request), force=False
        )
    except (AudioError, UsageError) as error:
        return Failure(request.name, request.recordings[0].origin, error.detail)


def _batch_by_time[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    batch = []
    deadline = time.monotonic() + _BATCH_SECONDS
    for item in items:
        batch.append(item)
        if time.monotonic() > deadline:
            yield batch
            batch = []
            deadline = time.monotonic() + _BATCH_SECONDS
    if batch:
        yield batch
