"""The joint factor analysis (JFA) back end of Yin et al."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.backend.jfa_factors import JfaFactors
from earmark.backend.options import JfaLikelihood
from earmark.embedding.base import Evidence
from earmark.embedding.ubm import BaumWelchExtractor
from earmark.reporting.types import Chart, Series, Table
from earmark.utils.arrays import Array

_VOICEPRINT_BATCH_SIZE = 32  # scoring needs C x R temporary values for each voiceprint


@dataclass(frozen=True, eq=False)
class JfaBackend:
    """A voiceprint is the posterior mean m(s) and variance d(s)² of a speaker, [2, C, F].

    A score is the log-likelihood ratio per frame of the voiceprint to the prior (section 3.1).
    With m = m(s), and the channel integrated out, the "expected" likelihood gives

        Σ m F / Σ  -  ½ Σ N (m² + d(s)² - d²) / Σ  +  ½ (a - b)ᵀ l⁻¹ (a - b)  -  ½ aᵀ l⁻¹ a
        linear term   quadratic term                  channel term

    for a = uᵀ (F / Σ), b = uᵀ (N m / Σ) and l = I + uᵀ diag(N / Σ) u. The second-order statistics
    cancel. The "linear" likelihood is the linear term alone, after the channel offset that is
    estimated under the UBM has been subtracted from F.
    """

    kind: ClassVar[str] = "jfa"

    extractor: BaumWelchExtractor
    factors: JfaFactors
    likelihood: JfaLikelihood

    def create_prior(self) -> Array:
        return np.stack([np.zeros_like(self.factors.d), self.factors.d**2])

    def adapt_values(self, voiceprint_values: Array, evidence: Evidence, weight: float) -> Array:
        mean, variance = voiceprint_values
        statistics = weight * evidence.values
        return np.stack(
            self.factors.update_speaker(mean, variance, statistics[:, 0], statistics[:, 1:])
        )

    def compute_templates(self, voiceprint_values: Array) -> Array:
        """Return m(s) and, for "expected", each component's quadratic term for one frame."""
        means, variances = voiceprint_values.swapaxes(0, 1)
        if self.likelihood == "linear":
            return np.ascontiguousarray(means).reshape(len(means), -1)
        quadratic = ((means**2 + variances - self.factors.d**2) / self.factors.sigma).sum(axis=2)
        return np.hstack([means.reshape(len(means), -1), -quadratic / 2])

    def compute_probes(self, evidence_values: Array) -> Array:
        """Return F / Σ per frame: channel-compensated for "linear", else followed by N, a and G."""
        factors = self.factors
        counts = np.ascontiguousarray(evidence_values[..., 0])
        first_order = np.array(evidence_values[..., 1:])
        frame_counts = counts.sum(axis=1, keepdims=True)
        precision = factors.compute_precision(counts)
        a = factors.project_statistics(first_order)
        if self.likelihood == "linear":
            x = np.linalg.solve(precision, a[..., None])[..., 0].astype(first_order.dtype)
            channel = (x @ factors.u.reshape(-1, factors.rank).T).reshape(first_order.shape)
            first_order -= np.multiply(channel, counts[..., None], out=channel)
            extra_columns = []
        else:
            # With l⁻¹ = Gᵀ G, the channel contributes |G a|² / 2 to the log-likelihood.
            g = np.linalg.inv(np.linalg.cholesky(precision)) * np.sqrt(frame_counts[..., None])
            extra_columns = [
                counts / frame_counts,
                a / frame_counts,
                g.reshape(len(g), -1).astype(first_order.dtype),
            ]
        first_order /= factors.sigma
        first_order /= frame_counts[..., None]
        return np.hstack([first_order.reshape(len(first_order), -1), *extra_columns])

    def compute_scores(self, templates: Array, probes: Array) -> Array:
        if self.likelihood == "linear":
            return templates @ probes.T
        rank = self.factors.rank
        boundaries = np.cumsum([self.factors.d.size, len(self.factors.d), rank])
        means, quadratic = np.hsplit(templates, boundaries[:1])
        first_order, counts, a, g = np.hsplit(probes, boundaries)
        channel_term = self._compute_channel_term(means, counts, a, g.reshape(-1, rank, rank))
        return means @ first_order.T + quadratic @ counts.T + channel_term

    def describe(self) -> list[Table | Chart]:
        factors = self.factors
        u = factors.u.reshape(-1, factors.rank)
        channel_variances = np.linalg.eigvalsh(u.T @ u)[::-1] / len(u)
        summary = self.extractor.build_summary_table(
            "Joint factor analysis engine",
            ["channel factors", str(factors.rank)],
            ["likelihood", self.likelihood],
            ["median relevance factor Σ/d²", f"{np.median(factors.sigma / factors.d**2):.1f}"],
        )
        spectrum = Series("u uᵀ", np.arange(1, factors.rank + 1), channel_variances)
        return [
            summary,
            Chart("Channel variance", "factor", "share of the UBM's variance", [spectrum]),
        ]

    def _compute_channel_term(self, means: Array, counts: Array, a: Array, g: Array) -> Array:
        """Return ½ |G (a - b)|² - ½ |G a|², computed as G b · (G b / 2 - G a), [V, T]."""
        g_a = a[:, None] @ g.mT
        batch_terms = []
        for start in range(0, len(means), _VOICEPRINT_BATCH_SIZE):
            offsets = means[start : start + _VOICEPRINT_BATCH_SIZE].reshape(
                -1, *self.factors.d.shape
            )
            b = counts @ self.factors.project_offsets(offsets).reshape(counts.shape[1], -1)
            g_b = b.reshape(len(counts), -1, self.factors.rank) @ g.mT
            batch_terms.append(np.einsum("tvr,tvr->vt", g_b, g_b / 2 - g_a))
        return np.concatenate(batch_terms)
