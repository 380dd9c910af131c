"""The diarization settings that a model stores."""

from dataclasses import dataclass

from earmark.segmentation.pyannote import Segmenter
from earmark.serialization import stored_field
from earmark.vad.music import MusicDetector


@dataclass(frozen=True, eq=False)
class DiarizationConfig:
    """Speech is split into segments, whose clusters merge if their LLR exceeds a threshold.

    The LLR is calibrated across sessions. Within one recording all scores are higher, and more so
    for longer clusters, so the merge threshold rises with the logarithm of their duration. The
    margin of two clusters is their LLR minus their merge threshold.

    Attributes:
        segmenter: The segmentation network. None selects the one that is installed locally.
        chunk_seconds: The maximum duration of a chunk.
        min_segment_seconds: The minimum speech duration on each side of a split.
        max_segment_seconds: The maximum speech duration of a segment, for coarse and for fine
            splitting. Fine splitting is used where speakers may alternate. Short segments are
            purer, and long ones give better embeddings.
        split_pause_seconds: The pause that ends a segment, for coarse and for fine splitting.
        merge_threshold: The LLR threshold for merging, at a duration of one second.
        must_link_bonus: The LLR increase where the segmenter finds the same speaker.
        cannot_link_penalty: The LLR decrease where the segmenter finds different speakers.
        no_segmenter_bonus: The LLR increase if there is no segmenter.
        music_mismatch_penalty: The LLR decrease between a music cluster and a speech cluster.
        large_cluster_seconds: The minimum speech duration of a cluster to which segments can be
            reassigned.
        min_reassign_llr: The LLR that a segment must exceed to be reassigned.
        min_foreground_seconds: The minimum speech duration of a second foreground voice, in
            general and if it is distinct from the main voice. A shorter voice may be a cough, a
            bystander, or the main speaker in another speaking style.
        min_longest_segment_seconds: A second voice within `small_cluster_tolerance` of the main
            voice is in the foreground only if one of its segments has this speech duration.
        distinct_voice_margin: Two voices are distinct if margin < -distinct_voice_margin.
        small_cluster_tolerance: A small cluster merges with the only foreground voice if
            margin > -small_cluster_tolerance.
        background_db: The minimum attenuation of a background voice, relative to a reference.
        music_log_odds_gap: The minimum excess of a voice's log odds of music over the lowest
            voice's, for it to be classified as music.
        music_log_odds_range: The lower and upper bounds on the log odds threshold for music.
    """

    segmenter: Segmenter | None = None
    music_detector: MusicDetector = stored_field("music", default_factory=MusicDetector)
    chunk_seconds: float = stored_field("piece_seconds", default=30.0)
    min_segment_seconds: float = stored_field("least_seconds", default=0.5)
    max_segment_seconds: tuple[float, ...] = stored_field("most_seconds", default=(4.0, 2.2))
    split_pause_seconds: tuple[float, ...] = stored_field("pause_seconds", default=(0.6, 0.6))

    merge_threshold: float = stored_field("bar", default=-4.0)
    merge_threshold_slope: float = stored_field("bar_slope", default=2.0)
    max_merge_threshold: float = stored_field("highest_bar", default=1.0)
    must_link_bonus: float = stored_field("together", default=2.0)
    cannot_link_penalty: float = stored_field("apart", default=5.0)
    no_segmenter_bonus: float = stored_field("unaided", default=2.0)
    music_mismatch_penalty: float = stored_field("unlike", default=5.0)
    large_cluster_seconds: float = stored_field("large_seconds", default=3.0)
    min_reassign_llr: float = stored_field("stray", default=-3.0)

    min_foreground_seconds: tuple[float, ...] = stored_field("real_seconds", default=(5.0, 3.0))
    distinct_voice_margin: float = stored_field("clear", default=9.0)
    small_cluster_tolerance: float = stored_field("lenience", default=5.0)
    background_db: float = 18.0
    music_log_odds_gap: float = stored_field("sung_gap", default=7.0)
    music_log_odds_range: tuple[float, ...] = stored_field("sung", default=(-3.5, 1.5))
    min_longest_segment_seconds: float = 1.5
