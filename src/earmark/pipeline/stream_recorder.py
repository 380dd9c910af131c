"""Analyze a whole live stream in the same way as a file."""

import numpy as np
import soxr

from earmark.models.model import Model
from earmark.pipeline.analysis import HeardRecording
from earmark.pipeline.chunking import ChunkedAnalyzer
from earmark.pipeline.diarizer_factory import create_diarizer
from earmark.utils.arrays import Array

LIVE_ORIGIN = "live audio"


class StreamRecorder:
    """Takes mono float32 samples at `sample_rate`, and analyzes them in `analyze_pending`."""

    def __init__(self, model: Model, sample_rate: int) -> None:
        self.model = model
        self._analyzer = ChunkedAnalyzer(create_diarizer(model))
        self._resampler = (
            soxr.ResampleStream(sample_rate, model.rate, 1) if sample_rate != model.rate else None
        )
        self._pending_blocks = [np.empty(0, "f")]

    def add_samples(self, samples: Array) -> Array:
        """Queue `samples` for analysis, and return them at the model's rate."""
        return self._queue_samples(samples, is_last=False)

    def analyze_pending(self) -> None:
        self._analyzer.add_samples(np.concatenate(self._pending_blocks)[:, None])
        del self._pending_blocks[1:]

    def finish(self, last_samples: Array) -> HeardRecording:
        self._queue_samples(last_samples, is_last=True)
        self.analyze_pending()
        (analysis,) = self._analyzer.finish()
        return HeardRecording(analysis.voices, analysis.features, LIVE_ORIGIN, None, self.model)

    def _queue_samples(self, samples: Array, *, is_last: bool) -> Array:
        resampled = self._resampler.resample_chunk(samples, is_last) if self._resampler else samples
        self._pending_blocks.append(resampled)
        return resampled
