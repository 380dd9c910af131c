"""Declarations of the arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from earmark.audio.encodings import Encoding
from earmark.corpus.trial_formats import Format

_DECISION_PANEL = "Deciding"
_EXECUTION_PANEL = "Running"

# Speakers and stores
SpeakerName = Annotated[str, Argument(metavar="NAME", help="The speaker.")]
Model = Annotated[
    str | None,
    Option(
        "--model",
        envvar="EARMARK_MODEL",
        help="neural, telephone or a model file. Default: the store's own, or neural.",
    ),
]
Store = Annotated[
    str | None,
    Option(
        "--store",
        help="A SQLite file or postgresql:// address. Default: EARMARK_STORE, or your own.",
    ),
]
Group = Annotated[
    str | None, Option("--group", help="Put them in it. Agents and prompts belong in `ignored`.")
]
WatchlistGroup = Annotated[
    str | None,
    Option("--watchlist", metavar="GROUP", help="Reject if a voice of this group is heard."),
]
CandidateGroup = Annotated[
    str | None, Option("--among", metavar="GROUP", help="Name only speakers of this group.")
]

# Audio input
AudioPath = Annotated[
    str, Argument(metavar="AUDIO", help="An audio file, or - for standard input.")
]
Channel = Annotated[
    str | None, Option("--channel", help="The channel to use: 1, 2, ..., A, B, left or right.")
]
AudioEncoding = Annotated[
    Encoding | None,
    Option("--encoding", help="Of audio that has no header. Default: by its extension."),
]
SampleRate = Annotated[int | None, Option("--rate", help="Of such audio, in Hz.")]
VoiceNumber = Annotated[
    int | None,
    Option("--voice", min=1, metavar="N", help="Which to take from a recording with several."),
]

# Corpora and trial lists
CorpusPath = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A speaker/occasion/file folder, a Kaldi data directory, or embeddings.",
    ),
]
TrialsPath = Annotated[
    Path, Option("--trials", help="Lines of `model id`, perhaps with target or nontarget.")
]
TrialFormat = Annotated[
    Format | None,
    Option("--format", help="Of trials and scores whose columns could be read in two ways."),
]
Gender = Annotated[
    Literal["f", "m"] | None, Option("--gender", help="Use only speakers of this gender.")
]
GendersPath = Annotated[Path | None, Option("--model2gender", help="Lines of `model f|m`.")]

# Output
Json = Annotated[bool, Option("--json", help="Print JSON.")]
ReportPath = Annotated[
    Path | None, Option("--report", help="Also write one self-contained HTML page.")
]

# The operating point
Threshold = Annotated[
    float | None,
    Option(
        "--threshold",
        help="The llr to accept from. Default: 2.29.",
        rich_help_panel=_DECISION_PANEL,
    ),
]
FalseAcceptRate = Annotated[
    float | None,
    Option(
        "--false-accept-rate",
        help="The share of impostors to let in, such as 0.01.",
        rich_help_panel=_DECISION_PANEL,
    ),
]
Prior = Annotated[
    float | None,
    Option(
        "--prior",
        help="The share of claims that are true. Default: 0.01.",
        rich_help_panel=_DECISION_PANEL,
    ),
]
CostMiss = Annotated[
    float | None,
    Option(
        "--cost-miss",
        help="Of rejecting a true speaker. Default: 10.",
        rich_help_panel=_DECISION_PANEL,
    ),
]
CostFalseAccept = Annotated[
    float | None,
    Option(
        "--cost-false-accept",
        help="Of accepting an impostor. Default: 1.",
        rich_help_panel=_DECISION_PANEL,
    ),
]

# Parallelism and caching
ThreadCount = Annotated[
    int | None,
    Option(
        "--jobs", min=1, help="Threads. Default: one per core.", rich_help_panel=_EXECUTION_PANEL
    ),
]
CacheDirectory = Annotated[
    Path | None,
    Option(
        "--cache",
        help="Where to keep features. Default: EARMARK_CACHE, or your cache folder.",
        rich_help_panel=_EXECUTION_PANEL,
    ),
]
SchedulerAddress = Annotated[
    str | None,
    Option(
        "--scheduler",
        help="The address of a Dask scheduler to run on.",
        rich_help_panel=_EXECUTION_PANEL,
    ),
]
