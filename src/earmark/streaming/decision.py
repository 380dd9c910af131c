"""The sequential rule of a live call: `make_decision` with hysteresis and a delay."""

import math
from dataclasses import dataclass

from earmark.streaming.results import Status, Update
from earmark.verification.thresholds import compute_identification_threshold
from earmark.verification.trials import Trial

# Maximum speech duration before a voice that is not accepted is rejected.
MAX_UNDECIDED_SPEECH_SECONDS = 10.0
_HYSTERESIS_LLR = 2.3  # an acceptance is withdrawn below threshold_llr - _HYSTERESIS_LLR
_MIN_ACCEPT_SPEECH_SECONDS = 1.0
_EARLY_REJECT_LLR = -2.3
_MIN_EARLY_REJECT_SPEECH_SECONDS = 3.0


@dataclass(frozen=True)
class StreamingDecisionState:
    """The latest update, and the (voice number, speaker name) pairs accepted so far, in order."""

    update: Update
    accepted_pairs: tuple[tuple[int, str], ...] = ()

    @property
    def is_first_speaker_accepted(self) -> bool:
        """Whether the latest update accepts the speaker who was accepted first."""
        return bool(self.update) and self.update.speaker == self.accepted_pairs[0][1]

    def with_trial(
        self, trial: Trial | None, speech_seconds: float, threshold_llr: float, voice_count: int
    ) -> StreamingDecisionState:
        """Return the state after a trial of the current voice, one of `voice_count` in the call.

        `trial` is None if there is no speaker to score it against.
        """
        pair = (trial.voice.number, trial.speaker.name) if trial else (0, "")
        llr = trial.llr - math.log(voice_count) if trial else -math.inf
        withdraw_llr = threshold_llr - _HYSTERESIS_LLR
        was_accepted = pair in self.accepted_pairs
        required_llr = (
            withdraw_llr
            if was_accepted
            else compute_identification_threshold(threshold_llr, voice_count)
        )
        outcome = trial.make_decision(required_llr) if trial else None
        allows_early_rejection = llr <= min(_EARLY_REJECT_LLR, withdraw_llr)
        min_reject_speech_seconds = (
            _MIN_EARLY_REJECT_SPEECH_SECONDS
            if allows_early_rejection
            else MAX_UNDECIDED_SPEECH_SECONDS
        )

        status: Status = "rejected"
        reason: str | None = "no match"
        accepted_pairs = self.accepted_pairs
        if outcome and outcome.is_vetoed:
            reason = outcome.reason
        elif outcome and outcome.is_accepted and speech_seconds >= _MIN_ACCEPT_SPEECH_SECONDS:
            is_other_speaker = accepted_pairs and all(name != pair[1] for _, name in accepted_pairs)
            status = "accepted"
            reason = "speaker changed" if is_other_speaker else "match"
            accepted_pairs += () if was_accepted else (pair,)
        elif accepted_pairs:
            reason = "no match" if was_accepted else "speaker changed"
        elif speech_seconds < min_reject_speech_seconds:
            status = "undecided"
            reason = None
        update = Update(
            status=status,
            reason=reason,
            llr=llr if trial else None,
            threshold=threshold_llr,
            speech_seconds=speech_seconds,
            speaker=pair[1] if status == "accepted" else None,
        )
        return StreamingDecisionState(update, accepted_pairs)
