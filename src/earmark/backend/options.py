"""The values of the back ends' training options. Importing this module does not import NumPy."""

from typing import Literal

ClassifierMethod = Literal["gaussian", "spline", "wide"]
JfaLikelihood = Literal["expected", "linear"]
