"""Compute the embeddings of a corpus, for use in other tools."""

import numpy as np

from earmark.corpus.corpus import Corpus
from earmark.corpus.directories import read_corpus
from earmark.errors import AudioError
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.extraction.utterances import UnusableRecording, map_recordings
from earmark.jobs.job import Job
from earmark.models.model import Model
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike


def embed(
    data: PathLike | Corpus, model: Model | None = None, *, job: Job | None = None
) -> dict[str, Array]:
    """Return the embedding of each recording's main voice, by ID, without back-end processing.

    Raises:
        AudioError: If recordings cannot be used. The message lists all of them.
    """
    model = model or Model.load()
    job = job or Job()
    recordings = (data if isinstance(data, Corpus) else read_corpus(data)).recordings
    extractor = EvidenceExtractor.from_model(job.cache, model)
    results = map_recordings(job, extractor.extract_vector, recordings)
    if messages := [result.message for result in results if isinstance(result, UnusableRecording)]:
        raise AudioError("\n  ".join([f"{len(messages)} recordings cannot be used:", *messages]))
    return {
        recording.id: np.asarray(vector)
        for recording, vector in zip(recordings, results, strict=True)
    }
