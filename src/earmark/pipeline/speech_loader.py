"""Load a recording's speech as a single chunk, for augmentation and experiments."""

import numpy as np

from earmark.audio.decode import decode_blocks
from earmark.audio.sources import Input
from earmark.frontend.channels import ChannelSelector, create_channel_error
from earmark.frontend.preprocessing import Preprocessor
from earmark.pipeline.chunking import set_error_origin
from earmark.vad.base import Speech


def load_speech(audio: Input, rate: int, preprocessor: Preprocessor | None = None) -> Speech:
    """Decode a whole recording into memory, select a channel and run the VAD.

    Args:
        audio: The recording.
        rate: The sample rate of the result, in Hz.
        preprocessor: A front end's preprocessor. The default uses the built-in VAD.

    Raises:
        AudioError: If the recording cannot be read or has under MIN_SPEECH_SECONDS of speech.
    """
    selector = ChannelSelector(audio.channel)
    preprocessor = preprocessor or Preprocessor()
    with set_error_origin(audio):
        samples = np.ascontiguousarray(np.concatenate([*decode_blocks(audio, rate)]).T)
        channels = [
            preprocessor.detect_speech(channel_samples, rate)
            for channel_samples in selector.select_channels(samples)
        ]
        if speech := selector.select_speech(channels):
            return speech.require_min_duration()
        raise create_channel_error()
