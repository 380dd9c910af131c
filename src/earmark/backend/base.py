"""The back end protocol, and the construction of voiceprints."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Protocol

from earmark.embedding.base import Evidence, Extractor
from earmark.frontend.quality import Conditions
from earmark.reporting.types import Chart, Table
from earmark.serialization import stored_field
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Voiceprint:
    """A back end's model of one speaker, adapted to weighted recordings."""

    values: Array
    total_weight: float = stored_field("size")  # an enrollment recording has a weight of 1
    seconds: float = stored_field("seconds")  # the weighted sum of the speech durations
    conditions: Conditions = stored_field("conditions")  # the recordings' weighted mean conditions


class Backend(Protocol):
    """Scores voiceprints against evidence. It must be a frozen dataclass, to be serializable.

    A template is a voiceprint, and a probe is evidence, converted to one float32 row for scoring.
    The conversion does all computation that depends on only one side of a trial.
    """

    kind: ClassVar[str]

    @property
    def extractor(self) -> Extractor: ...

    def create_prior(self) -> Array:
        """Return the voiceprint values of a speaker with no recordings."""

    def adapt_values(self, voiceprint_values: Array, evidence: Evidence, weight: float) -> Array:
        """Return new voiceprint values, adapted to one more recording."""

    def compute_templates(self, voiceprint_values: Array) -> Array:
        """Convert stacked voiceprint values, [V, ...], to templates, [V, template length]."""

    def compute_probes(self, evidence_values: Array) -> Array:
        """Convert stacked evidence values, [T, ...], to probes, [T, probe length]."""

    def compute_scores(self, templates: Array, probes: Array) -> Array:
        """Return the raw score of every template against every probe, [V, T]."""

    def describe(self) -> list[Table | Chart]:
        """Return tables and charts of the trained parameters."""


def build_voiceprint(backend: Backend, evidence_list: Iterable[Evidence]) -> Voiceprint:
    """Adapt the prior voiceprint to each recording in order."""
    prior = Voiceprint(backend.create_prior(), 0.0, 0.0, Conditions())
    return adapt_voiceprint(backend, prior, evidence_list)


def adapt_voiceprint(
    backend: Backend, voiceprint: Voiceprint, evidence_list: Iterable[Evidence], weight: float = 1.0
) -> Voiceprint:
    """Adapt `voiceprint` to each recording in order, with the same `weight` for each."""
    for evidence in evidence_list:
        total_weight = voiceprint.total_weight + weight
        voiceprint = Voiceprint(
            backend.adapt_values(voiceprint.values, evidence, weight),
            total_weight,
            voiceprint.seconds + weight * evidence.seconds,
            voiceprint.conditions.interpolate(evidence.conditions, weight / total_weight),
        )
    return voiceprint


def compute_prior_template(backend: Backend) -> Array:
    """Return the prior's template, [1, template length], for estimates of memory and time."""
    return backend.compute_templates(backend.create_prior()[None])
