"""The names of the score normalizations. Importing this module does not import NumPy.

none    The raw score.
z       Z-norm: standardize by the voiceprint's scores against the cohort's recordings.
t       T-norm: standardize by the test recording's scores against the cohort's voiceprints.
zt      Z-norm, then T-norm.
s       S-norm: the mean of Z-norm and T-norm.
as      Adaptive S-norm: S-norm with only the highest cohort scores.
at      Adaptive T-norm: the cohort's voiceprints have as many recordings as the trial's.
zat     Z-norm, then adaptive T-norm.
near    Subtract a fraction of the mean of each side's highest cohort scores, with no scaling.
"""

from typing import Literal

Norm = Literal["none", "z", "t", "zt", "s", "as", "at", "zat", "near"]
ADAPTIVE_NORMS = ("at", "zat")  # these use every level of the cohort
