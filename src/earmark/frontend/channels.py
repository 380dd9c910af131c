"""Channel selection. Downmixing could mix two speakers, or cancel an inverted copy of one."""

import numpy as np

from earmark.errors import AudioError, ChannelError, UsageError
from earmark.utils.arrays import Array
from earmark.vad.base import MIN_SPEECH_SECONDS, Speech

type Channel = int | str | None

_CHANNEL_NUMBERS = {"a": 1, "b": 2, "left": 1, "right": 2}
_DYNAMIC_RANGE_DB = 30
_MAX_DELAY_FRAMES = 10
# Two channels with the same speaker have correlated levels, and a nearly constant level difference.
_MIN_LEVEL_CORRELATION = 0.7
_MAX_DIFFERENCE_RANGE_DB = 7


class ChannelSelector:
    """Selects one channel of a recording, consistently across its chunks."""

    def __init__(self, channel: Channel) -> None:
        self._channel_number = parse_channel_number(channel)  # None selects by speech
        # The channels with speech in every speech chunk so far, the loudest in the last one first.
        self.candidate_indices: list[int] = []

    def select_channels(self, samples: Array) -> Array:
        """Return the rows of `samples`, shape (channel_count, sample_count), to analyze."""
        if self._channel_number is None or len(samples) == 1:
            return samples
        if self._channel_number > len(samples):
            raise AudioError(
                f"the audio has no channel {self._channel_number}: expected 1 to {len(samples)}"
            )
        return samples[self._channel_number - 1 : self._channel_number]

    def select_speech(self, channels: list[Speech]) -> Speech | None:
        """Return the channel with the most speech, or None if another has another speaker."""
        main_channel = max(channels, key=lambda speech: speech.seconds)
        active_indices = [
            index for index, speech in enumerate(channels) if speech.seconds >= MIN_SPEECH_SECONDS
        ]
        if active_indices:
            indices = set(active_indices).intersection(self.candidate_indices or active_indices)
            if not indices or not all(
                _has_same_speaker(main_channel, channels[index]) for index in active_indices
            ):
                return None
            self.candidate_indices = sorted(indices, key=lambda index: -channels[index].loudness_db)
        return main_channel


def create_channel_error(origin: str = "") -> ChannelError:
    return ChannelError(
        "the channels hold different speakers; choose a channel, such as 1 or 2",
        about="channel",
        origin=origin,
    )


def parse_channel_number(channel: Channel) -> int | None:
    """Return the 1-based number of a channel that is given by number or by name."""
    if channel is None:
        return None
    name = str(channel).lower()
    channel_number = int(name) if name.isdecimal() else _CHANNEL_NUMBERS.get(name, 0)
    if channel_number < 1:
        raise UsageError(
            f"channel={channel!r:.40} is invalid: count from 1, or use A, B, left or right"
        )
    return channel_number


def _has_same_speaker(reference: Speech, other: Speech) -> bool:
    """Compare the level envelopes of two channels, at the delay that correlates best."""
    if reference is other:
        return True
    frame_indices = np.flatnonzero(reference.speech_mask | other.speech_mask)
    reference_db = np.maximum(reference.relative_levels_db[frame_indices], -_DYNAMIC_RANGE_DB)
    delayed_levels_db = [
        other.relative_levels_db.take(frame_indices + delay, mode="clip").clip(-_DYNAMIC_RANGE_DB)
        for delay in range(-_MAX_DELAY_FRAMES, _MAX_DELAY_FRAMES + 1)
    ]
    with np.errstate(invalid="ignore"):
        correlations = np.nan_to_num(
            [np.corrcoef(reference_db, levels_db)[0, 1] for levels_db in delayed_levels_db]
        )
    other_db = delayed_levels_db[correlations.argmax()]
    loud_mask = reference_db + other_db >= np.median(reference_db + other_db)
    min_db, max_db = np.percentile((reference_db - other_db)[loud_mask], [15, 85])
    return bool(
        correlations.max() > _MIN_LEVEL_CORRELATION and max_db - min_db < _MAX_DIFFERENCE_RANGE_DB
    )
