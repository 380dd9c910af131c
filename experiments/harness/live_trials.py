"""Stream a file once, and apply the live decision rule to any claim's LLRs."""

from pathlib import Path
from types import SimpleNamespace
from typing import cast

import numpy as np

import earmark
from earmark.audio.buffer import StreamBuffer
from earmark.audio.decode import decode_audio
from earmark.calibration.compensation import LlrBreakdown
from earmark.database.records import StoredSpeaker
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.pipeline.stream_recorder import StreamRecorder
from earmark.streaming.analyzer import StreamingAnalyzer, WindowResult
from earmark.streaming.decision import StreamingDecisionState
from earmark.streaming.session import MAX_URGENT_WINDOWS
from earmark.utils.arrays import Array
from earmark.verification.trials import Trial

SPEAKER_STUB = cast(StoredSpeaker, SimpleNamespace(name=""))  # the decision reads only the name


def analyze_stream(
    path: Path, model: earmark.Model
) -> tuple[list[WindowResult], earmark.Evidence | None]:
    """Return the windows of a streamed file, and the whole file's evidence if it has speech.

    The call is treated as undecided throughout, which gives the most windows.
    """
    buffer = StreamBuffer("float32", model.rate)
    buffer.add_packet(decode_audio(path, model.rate)[0])
    analyzer = StreamingAnalyzer(StreamRecorder(model, model.rate))
    windows: list[WindowResult] = []
    for step in buffer.pop_steps():
        is_window_due = analyzer.add_step(step, is_urgent=len(windows) < MAX_URGENT_WINDOWS)
        if is_window_due and (window := analyzer.analyze_window()):
            windows.append(window)
    try:
        return windows, analyzer.recorder.finish(buffer.get_remainder()).evidence
    except earmark.SpeechError:
        return windows, None


def compute_seconds_to_accept(window_llrs: Array, windows: list[WindowResult]) -> float:
    """Return the speech duration at the first acceptance, or infinity if there is none."""
    state = StreamingDecisionState(earmark.Update())
    for llr, window in zip(window_llrs.tolist(), windows, strict=True):
        voice = window.recording.voices[-1]
        trial = Trial(
            SPEAKER_STUB,
            voice,
            failed_checks=(),
            llrs=LlrBreakdown(llr, llr, llr),
            supervised_llr=llr,
        )
        state = state.with_trial(trial, voice.seconds, DEFAULT_THRESHOLD, window.total_voice_count)
        if state.update.status == "accepted":
            return voice.seconds
    return np.inf
