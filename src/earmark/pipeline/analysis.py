"""Analyze a recording once, into a result that every operation accepts."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earmark.audio.sources import AudioSource, Input
from earmark.countermeasures.fingerprint import EnergyFingerprint
from earmark.diarization.types import Voice, get_main_voice
from earmark.embedding.base import Evidence
from earmark.errors import ModelError, SpeechError, UsageError, VoicesError
from earmark.frontend.channels import Channel, create_channel_error, parse_channel_number
from earmark.models.model import Model
from earmark.pipeline.chunking import ChunkedAnalyzer
from earmark.pipeline.diarizer_factory import create_diarizer


@dataclass(frozen=True, eq=False)
class HeardRecording:
    """A recording that `hear` has analyzed. It is accepted wherever audio is.

    If its channels hold different speakers, each is a recording in `channels`, and it has no
    `voices` or `features` of its own.
    """

    voices: tuple[Voice, ...]
    features: dict[str, Any]  # keyed by countermeasure name
    origin: str
    channel: int | None
    model: Model
    excluded_voices: tuple[Voice, ...] = ()
    channels: tuple[HeardRecording, ...] = ()

    @property
    def evidence(self) -> Evidence:
        """The evidence of the main voice, which is the foreground voice with the most speech."""
        return get_main_voice(self.select_channel().voices).evidence

    @property
    def fingerprint(self) -> EnergyFingerprint:
        return self.select_channel().features["replay"]

    @property
    def all_voices(self) -> list[Voice]:
        """The voices of all channels."""
        return [voice for channel in self.channels or [self] for voice in channel.voices]

    @property
    def content_key(self) -> str:
        """The fingerprints of all channels as text, which is equal for equal audio."""
        return " ".join(channel.fingerprint.levels.hex() for channel in self.channels or [self])

    def select_channel(self, channel: Channel = None) -> HeardRecording:
        """Return the recording of `channel`, or this one if it has no `channels`.

        Raises:
            AudioError: If that channel has no speech; `ChannelError` if `channel` is None.
        """
        if not self.channels:
            return self
        channel_number = parse_channel_number(channel)
        if channel_number is None:
            raise create_channel_error(self.origin)
        for recording in self.channels:
            if recording.channel == channel_number:
                return recording
        raise SpeechError(f"no speech found on channel {channel_number}", origin=self.origin)

    def keep_voices(self, voices: Iterable[Voice]) -> HeardRecording:
        """Return a copy with only `voices`. The others are added to `excluded_voices`."""
        voices = tuple(voices)
        removed_voices = tuple(voice for voice in self.voices if voice not in voices)
        return replace(self, voices=voices, excluded_voices=self.excluded_voices + removed_voices)

    def alone(self, number: int | None = None) -> HeardRecording:
        """Return a copy with one voice: the voice `number`, or else the only foreground voice.

        `number` is ignored if the recording has only one voice.

        Raises:
            VoicesError: If no voice has that number, or none is given and several are in the
                foreground.
            ChannelError: If its channels hold different speakers.
        """
        if self.channels:
            raise create_channel_error(self.origin)
        candidates = [voice for voice in self.voices if voice.is_foreground]
        candidates = candidates or [get_main_voice(self.voices)]
        voice_count = len(self.voices) + len(self.excluded_voices)
        if voice_count == 1 or (number is None and len(candidates) == 1):
            return self.keep_voices(candidates)
        if selected_voices := [voice for voice in self.voices if voice.number == number]:
            return self.keep_voices(selected_voices)
        problem = f"{len(candidates)} voices" if number is None else f"no voice {number}"
        raise VoicesError(
            f"found {problem} ({describe_voices(candidates)}). Select a voice by its number, or "
            "enroll agents and prompts in the group `ignored`",
            about="voice",
            origin=self.origin,
        )

    def encode_fingerprint(self, voice: Voice) -> bytes:
        """Return the fingerprint to store for `voice`, with the other foreground voices masked."""
        masked_runs = [
            other_voice.merged_segment.frame_runs
            for other_voice in self.voices + self.excluded_voices
            if other_voice.number != voice.number and other_voice.is_foreground
        ]
        return self.fingerprint.encode(np.concatenate([np.empty((0, 2), int), *masked_runs]))


def describe_voices(voices: Iterable[Voice]) -> str:
    """Return the details by which a user can select one of `voices`."""
    return "; ".join(
        f"voice {voice.number} speaks for {voice.seconds:.0f} s, "
        f"first from {voice.turns[0].start:.1f} to {voice.turns[0].end:.1f} s"
        for voice in voices
    )


type AudioLike = AudioSource | Input | HeardRecording


def hear(
    model: Model,
    audio: AudioLike,
    channel: Channel = None,
    *,
    speakers: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> HeardRecording:
    """Analyze a recording once, so that several operations can use the result.

    Args:
        model: The model that will score the recording, such as `verifier.model`.
        audio: A path, bytes, a binary file, `Audio` or `Input`.
        channel: A number from 1, or A, B, left or right. Without it, channels that hold different
            speakers are analyzed separately, and each operation selects the caller's.
        speakers: The number of speakers, if it is known. They must be on one channel.
        progress: Called periodically with the number of seconds analyzed so far.

    Raises:
        AudioError: If the audio cannot be read, exceeds a limit, or has under 0.5 s of speech.
    """
    return analyze_audio(
        model, audio, channel, speakers, progress, separates_channels=speakers is None
    )


def analyze_audio(
    model: Model,
    audio: AudioLike,
    channel: Channel = None,
    speaker_count: int | None = None,
    on_progress: Callable[[float], object] | None = None,
    *,
    separates_channels: bool = False,
) -> HeardRecording:
    """As `hear`, but by default raise `ChannelError` as soon as the channels' speakers differ."""
    if speaker_count is not None and speaker_count < 1:
        raise UsageError(f"speakers={speaker_count} is out of range: expected 1 or more")
    if isinstance(audio, HeardRecording):
        if speaker_count:
            raise UsageError(
                f"speakers={speaker_count} cannot be applied to an analyzed recording; "
                "pass it when the recording is first analyzed"
            )
        if not model.shares_extractor(audio.model):
            raise ModelError("the store's model changed while the audio was analyzed; try again")
        return audio if separates_channels and channel is None else audio.select_channel(channel)
    audio = audio if isinstance(audio, Input) else Input(audio)
    audio = audio if channel is None else replace(audio, channel=channel)
    analyzer = ChunkedAnalyzer(
        create_diarizer(model), audio.channel, separates_channels=separates_channels
    )
    origin = _format_origin(audio)
    channel_number = parse_channel_number(audio.channel)
    recordings = tuple(
        HeardRecording(
            analysis.voices,
            analysis.features,
            origin,
            analysis.channel_number or channel_number,
            model,
        )
        for analysis in analyzer.analyze_input(audio, speaker_count, on_progress)
    )
    if len(recordings) == 1:
        return recordings[0]
    return HeardRecording((), {}, origin, None, model, channels=recordings)


def analyze_recordings(
    model: Model, audios: Sequence[AudioLike], channel: Channel = None
) -> list[HeardRecording]:
    return [hear(model, audio, channel) for audio in label_inputs(audios)]


def label_inputs(audios: Sequence[AudioLike]) -> list[Input | HeardRecording]:
    """Wrap each source in an `Input`. Among several, an unnamed one is named by its position."""
    inputs: list[Input | HeardRecording] = []
    for number, source in enumerate(audios, 1):
        audio = source if isinstance(source, Input | HeardRecording) else Input(source)
        if len(audios) > 1 and isinstance(audio, Input) and audio.label in ("samples", "audio"):
            audio = replace(audio, name=f"{audio.label} {number} of {len(audios)}")
        inputs.append(audio)
    return inputs


def _format_origin(audio: Input) -> str:
    """Return the label of `audio`, with any path made absolute, as text that a database accepts."""
    is_path = isinstance(audio.source, str | os.PathLike) and not audio.name
    origin = os.path.abspath(audio.label) if is_path else audio.label
    # A file name can contain undecodable bytes, and a given name can contain NUL.
    return origin.encode(errors="replace").decode().replace("\0", "?")
