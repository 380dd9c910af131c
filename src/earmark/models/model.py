"""A trained speaker verification system."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earmark.calibration.llr_scorer import LlrScorer
from earmark.embedding.base import require_front_end
from earmark.frontend.base import FrontEnd
from earmark.models.catalog import load_named_model, load_segmenter
from earmark.models.model_file import ModelRecord, decode_model, read_model_file
from earmark.models.registry import DEFAULT_MODEL_NAME, is_model_name
from earmark.reporting.types import Chart, Table
from earmark.scoring.normalization import ScoreNormalizer
from earmark.scoring.normalization_methods import Norm
from earmark.scoring.scorer import Scorer
from earmark.segmentation.pyannote import Segmenter
from earmark.serialization import compute_digest, encode_file
from earmark.utils.files import PathLike, write_atomically


@dataclass(frozen=True, eq=False)
class Model(ModelRecord):
    """All the parameters and settings that map audio to an LLR. Get one from `load` or `train`.

    Example:
        >>> model = Model.load("telephone")
        >>> model.name, model.rate
        ('telephone', 8000)
    """

    @classmethod
    def load(cls, path: PathLike | None = None) -> Model:
        """Read a model file, or return a named model.

        Args:
            path: A file, or the string `neural` or `telephone`. The default is `neural`.

        Raises:
            ModelError: If the model is missing, corrupt, from a newer release, or cannot be
                downloaded.
        """
        path = path or DEFAULT_MODEL_NAME
        if is_model_name(path):
            return load_named_model(cls, path)
        return read_model_file(cls, Path(path))

    @classmethod
    def from_bytes(cls, content: bytes) -> Model:
        """Decode a model file of any released format version, or raise `ModelError`."""
        return decode_model(cls, content)

    def save(self, path: PathLike) -> None:
        """Write the model file. An existing file is replaced atomically."""
        with write_atomically(path) as file:
            file.write(encode_file(self))

    @property
    def front_end(self) -> FrontEnd:
        """The preprocessing and features. A model for external embeddings raises `ModelError`."""
        return require_front_end(self.backend.extractor)

    @property
    def rate(self) -> int:
        """The sample rate at which audio is analyzed, in Hz."""
        return self.front_end.rate

    @cached_property
    def segmenter(self) -> Segmenter | None:
        # The stored segmenter, or else the model directory's. The first access may download it.
        return (self.diarization.segmenter or load_segmenter()) if self.diarization else None

    @cached_property
    def backend_digest(self) -> str:
        return compute_digest(self.backend)

    @cached_property
    def extractor_digest(self) -> str:
        return compute_digest(getattr(self.backend.extractor, "identity", self.backend.extractor))

    def shares_extractor(self, other: Model) -> bool:
        """Return whether each model can use the other's embeddings or statistics."""
        return self is other or self.extractor_digest == other.extractor_digest

    def shares_engine(self, other: Model) -> bool:
        """Return whether both have the same back end, and so can also share voiceprints."""
        return self is other or self.backend_digest == other.backend_digest

    @property
    def name(self) -> str:
        """`neural` or `telephone` for a named model, and `full_name` for any other."""
        return str(self.provenance.get("name") or self.full_name)

    @property
    def full_name(self) -> str:
        """The preset, and the first 8 hexadecimal digits of the back end's digest."""
        return f"{self.provenance['preset']} {self.backend_digest[:8]}"

    def create_llr_scorer(self) -> LlrScorer:
        return LlrScorer(self.create_scorer(self.norm), self.calibration, self.compensation)

    def create_scorer(self, norm: Norm) -> Scorer:
        return Scorer(ScoreNormalizer(self.backend, self.cohort, norm))

    def describe(self) -> list[Table | Chart]:
        """Return the model's provenance and parameters as sections for `write_report`."""
        provenance_rows = [
            [key.replace("_", " "), str(value)] for key, value in self.provenance.items()
        ]
        return [
            Table(f"Model {self.name}", [], provenance_rows),
            *self.backend.describe(),
            self._describe_scoring(),
            self._describe_calibration(),
        ]

    def _describe_scoring(self) -> Table:
        speaker_indices = self.cohort.probes.speaker_indices
        level_sizes = " ".join(str(len(level.moments)) for level in self.cohort.levels)
        thresholds = self.calibration.measured_thresholds
        min_measured_rate = f"{thresholds[-1].false_accept_rate:g}" if thresholds else "none"
        rows = [
            ["normalisation", self.norm],
            ["cohort speakers", str(len(set(speaker_indices)))],
            ["cohort recordings", str(len(speaker_indices))],
            ["cohort voiceprints by level", level_sizes],
            ["lowest measured false-accept rate", min_measured_rate],
        ]
        return Table("Scoring", [], rows)

    def _describe_calibration(self) -> Table:
        constant_row = ["1", f"{self.calibration.log_slope:.3f}", f"{self.calibration.offset:.3f}"]
        term_rows = [
            [term.name, f"{term.log_slope:.3f}", f"{term.offset:.3f}"]
            for term in self.calibration.terms
        ]
        return Table("Calibration", ["term", "log slope", "offset"], [constant_row, *term_rows])
