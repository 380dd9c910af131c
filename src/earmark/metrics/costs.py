"""The detection cost function (DCF), and its Bayes decision threshold."""

import math
from dataclasses import dataclass

from earmark.errors import UsageError
from earmark.utils.arrays import Array


@dataclass(frozen=True)
class Costs:
    """The parameters of the detection cost function. The defaults are those of NIST SRE 2005.

    Args:
        prior: The prior probability of a target trial, between 0 and 1.
        miss: The cost of rejecting a target speaker.
        false_accept: The cost of accepting an impostor.

    Example:
        >>> round(Costs().threshold, 2), Costs(prior=0.5, miss=1).threshold
        (2.29, 0.0)
    """

    prior: float = 0.01
    miss: float = 10.0
    false_accept: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.prior < 1:
            raise UsageError(
                f"prior={self.prior} is out of range: expected a number between 0 and 1"
            )
        if not (0 < self.miss < math.inf and 0 < self.false_accept < math.inf):
            raise UsageError(
                f"miss={self.miss} and false_accept={self.false_accept} must both be finite and "
                "above 0"
            )

    @property
    def threshold(self) -> float:
        """The Bayes decision threshold for an LLR."""
        return math.log(self.false_accept * (1 - self.prior) / (self.miss * self.prior))

    @property
    def default(self) -> float:
        """The cost of the best constant decision, by which a DCF is normalized."""
        return min(self.miss * self.prior, self.false_accept * (1 - self.prior))

    def of(self, misses: Array, false_accepts: Array) -> Array:
        """Return the unnormalized DCF at the error rates `misses` and `false_accepts`."""
        return (
            self.miss * self.prior * misses + self.false_accept * (1 - self.prior) * false_accepts
        )


NIST_2005 = Costs()
DEFAULT_THRESHOLD = NIST_2005.threshold
