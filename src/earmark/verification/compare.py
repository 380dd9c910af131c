"""Compare two recordings, without a store."""

from earmark.backend.base import build_voiceprint
from earmark.calibration.compensation import LlrBreakdown
from earmark.frontend.channels import Channel
from earmark.metrics.costs import NIST_2005
from earmark.models.model import Model
from earmark.pipeline.analysis import AudioLike, analyze_audio, label_inputs
from earmark.store.operating_point import Threshold, resolve_model_threshold
from earmark.utils.files import PathLike
from earmark.verification.decision import make_decision
from earmark.verification.results import Comparison


def compare(
    first: AudioLike,
    second: AudioLike,
    *,
    model: Model | PathLike | None = None,
    threshold: Threshold = NIST_2005,
    channel: Channel = None,
    voice: int | None = None,
) -> Comparison:
    """Decide whether two recordings are of one speaker, as a store of one speaker would.

    Args:
        first: A path, bytes, a binary file, `Audio`, `Input`, or the result of `hear`.
        second: The other recording. Their order does not matter.
        model: `neural`, `telephone`, a file or a `Model`.
        threshold: An LLR, `Costs` or a `FalseAcceptRate`.
        channel: A 1-based channel number, or A, B, left or right.
        voice: The number of the voice to use from a recording that has several.

    Raises:
        AudioError: If a recording cannot be used; `VoicesError` if it has several voices.

    Example:
        >>> compare("john-1.opus", "cori-1.opus", model="telephone").reason
        'no match'
    """
    model = model if isinstance(model, Model) else Model.load(model)
    threshold_llr = resolve_model_threshold(threshold, model)
    recordings = [analyze_audio(model, audio, channel) for audio in label_inputs([first, second])]
    evidence_pair = [recording.alone(voice).evidence for recording in recordings]
    scorer = model.create_llr_scorer()
    voiceprints = [build_voiceprint(model.backend, [evidence]) for evidence in evidence_pair]
    llr_matrices = scorer.compute_llr_breakdown(
        scorer.build_gallery(voiceprints), scorer.build_probe_set(evidence_pair[::-1])
    )
    # The diagonal has each recording enrolled and the other tested, so its mean is symmetric.
    llrs = LlrBreakdown(*(matrix.trace() / 2 for matrix in vars(llr_matrices).values()))
    outcome = make_decision(llrs, (), threshold_llr)
    return Comparison(
        accepted=outcome.is_accepted,
        llr=float(llrs.llr),
        threshold=threshold_llr,
        speech_seconds=min(evidence.seconds for evidence in evidence_pair),
        reason=outcome.reason,
        model=model.name,
    )
