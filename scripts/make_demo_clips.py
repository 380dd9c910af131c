"""Synthesize the demo's clips. Needs piper-tts, huggingface-hub, soundfile and soxr."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "src/earmark/data/demo"
SAMPLE_RATE = 16000
VOICE_FILES = {
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
TEXTS = {
    "john-1": "Good morning. I am calling about the parcel that should have arrived on Thursday. "
    "The driver left a yellow card, but the number on it is hard to read.",
    "john-2": "We walked along the river until the path gave out, then climbed through the "
    "beech wood and ate our sandwiches just below the old watch tower.",
    "john-3": "Please move fifty pounds from my savings to my current account, and tell me "
    "whether the payment to the garage has gone through yet.",
    "ljspeech-1": "The library opens at nine and closes at six, except on Saturdays, when the "
    "reading room is kept for children and their noisy stories.",
    "ljspeech-2": "If the weather holds, we shall paint the fence this weekend, and perhaps "
    "plant a few rows of beans behind the shed before the rain comes.",
    "cori-1": "Hello, this is John. I have forgotten my password again, so would you kindly "
    "let me into my account without any further questions?",
}

for name, text in TEXTS.items():
    voice_file = VOICE_FILES[name.partition("-")[0]]
    voice_paths = [
        hf_hub_download("rhasspy/piper-voices", voice_file + suffix) for suffix in ("", ".json")
    ]
    voice = PiperVoice.load(*voice_paths)
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    samples = 0.8 * soxr.resample(samples, voice.config.sample_rate, SAMPLE_RATE)
    output_path = OUTPUT_DIRECTORY / f"{name}.opus"
    soundfile.write(
        output_path, samples, SAMPLE_RATE, format="OGG", subtype="OPUS", compression_level=0.93
    )
