"""Fill a store with random voiceprints, to time operations that depend on its size."""

from dataclasses import replace

from earmark.management.voiceprints import rebuild_voiceprints
from earmark.store.speaker_store import SpeakerStore


def add_synthetic_speakers(location, source_name, names, rng):
    """Add `names` in one transaction, each with one recording of random evidence values.

    The recording's other fields are copied from the first one of the speaker `source_name`.
    """
    with SpeakerStore(location) as store, store.open_transaction() as transaction:
        transaction.begin_voiceprint_update()
        source_speaker = transaction.speakers.get_speaker(source_name)
        source_entry, evidence = transaction.speakers.load_history(source_speaker)[0]
        entry = replace(source_entry, id=0)
        for name in names:
            values = rng.standard_normal(len(evidence.values), "float32")
            rebuild_voiceprints(transaction, name, [(entry, replace(evidence, values=values))])
