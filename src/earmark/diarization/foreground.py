"""Separate a recording's foreground voices from its background voices, and number them."""

from dataclasses import replace

from earmark.diarization.clustering import AgglomerativeClusterer
from earmark.diarization.config import DiarizationConfig
from earmark.diarization.types import Voice, get_main_voice


def label_voices(
    clusterer: AgglomerativeClusterer,
    voices: list[Voice],
    *,
    crosstalk_db: float,
    is_count_known: bool,
) -> list[Voice]:
    """Remove crosstalk, and set `is_foreground` and `number` on the remaining voices.

    A voice is crosstalk if it is `crosstalk_db` below the loudest large voice. If the number of
    speakers is known, all remaining voices are in the foreground.
    """
    reference_voices = clusterer.select_large_voices(voices) or [get_main_voice(voices)]
    reference_db = max(voice.merged_segment.loudness_db for voice in reference_voices)
    voices = _select_louder_voices(voices, reference_db - crosstalk_db)
    candidates = _select_louder_voices(voices, reference_db - clusterer.config.background_db)
    foreground = voices if is_count_known else _select_foreground_voices(clusterer, candidates)
    if len(foreground) == 1 < len(candidates):
        merged_voices = foreground + _find_fragments(clusterer, foreground[0], candidates)
        segments = [segment for voice in merged_voices for segment in voice.segments]
        foreground = [foreground[0].with_segments(segments)]
        voices = foreground + [voice for voice in voices if voice not in merged_voices]
    voices = sorted(voices, key=lambda voice: (voice not in foreground, voice.turns[0].start))
    return [
        replace(voice, number=number, is_foreground=voice in foreground)
        for number, voice in enumerate(voices, 1)
    ]


def _select_louder_voices(voices: list[Voice], min_loudness_db: float) -> list[Voice]:
    return [voice for voice in voices if voice.merged_segment.loudness_db > min_loudness_db]


def _select_foreground_voices(
    clusterer: AgglomerativeClusterer, voices: list[Voice]
) -> list[Voice]:
    """Return the main voice, and the voices of other participants."""
    if len(voices) == 1:
        return voices
    main_voice = get_main_voice(voices)
    margins = clusterer.compute_margins(voices)[voices.index(main_voice)]
    return [
        voice
        for voice, margin in zip(voices, margins, strict=True)
        if voice is main_voice or _is_second_speaker(clusterer.config, voice, margin)
    ]


def _is_second_speaker(config: DiarizationConfig, voice: Voice, margin: float) -> bool:
    """Return whether `voice`, at `margin` from the main voice, has the speech of a participant."""
    # Short segments have poor embeddings, so a speaker's brief replies can cluster apart.
    if margin > -config.small_cluster_tolerance and all(
        segment.seconds < config.min_longest_segment_seconds for segment in voice.segments
    ):
        return False
    min_seconds, min_distinct_seconds = config.min_foreground_seconds
    is_distinct = margin < -config.distinct_voice_margin
    return voice.seconds >= (min_distinct_seconds if is_distinct else min_seconds)


def _find_fragments(
    clusterer: AgglomerativeClusterer, main_voice: Voice, voices: list[Voice]
) -> list[Voice]:
    """Return the small clusters within `small_cluster_tolerance` of merging with `main_voice`."""
    margins = clusterer.compute_margins(voices)[voices.index(main_voice)]
    return [
        voice
        for voice, margin in zip(voices, margins, strict=True)
        if margin > -clusterer.config.small_cluster_tolerance
        and voice.seconds < clusterer.config.large_cluster_seconds
    ]
