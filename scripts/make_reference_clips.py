"""Cut the reference speakers' clips from `domains/train/world-crowd` (Common Voice, CC0)."""

import sys
from pathlib import Path

import numpy as np
import soundfile

import earmark
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.features.frames import dilate_mask
from earmark.models.reference_speakers import CLIP_SECONDS, CLIPS_PATH
from earmark.pipeline.speech_loader import load_speech

SAMPLE_RATE = 16000
CLIP_SAMPLE_COUNT = CLIP_SECONDS * SAMPLE_RATE
# Every speaker stated to be female, as many male ones, and some of unstated gender.
SPEAKER_COUNTS = {"f": 71, "m": 71, None: 26}


def main(corpus_directory):
    corpus = earmark.read_corpus(corpus_directory)
    first_recordings = {recording.speaker: recording for recording in reversed(corpus.recordings)}
    remaining_counts = dict(SPEAKER_COUNTS)
    clips = []
    for speaker, recording in first_recordings.items():
        gender = corpus.genders.get(speaker)
        speech = load_speech(recording.content, SAMPLE_RATE)
        sample_mask = dilate_mask(speech.speech_mask, 10).repeat(SAMPLE_RATE // FRAMES_PER_SECOND)
        clip = speech.samples[: len(sample_mask)][sample_mask][:CLIP_SAMPLE_COUNT]
        if remaining_counts[gender] and len(clip) == CLIP_SAMPLE_COUNT:
            remaining_counts[gender] -= 1
            clips.append(0.7 * clip / np.abs(clip).max())
    soundfile.write(
        CLIPS_PATH, np.concatenate(clips), SAMPLE_RATE, "OPUS", format="OGG", compression_level=0.89
    )
    print(f"{len(clips)} speakers, {CLIPS_PATH.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
