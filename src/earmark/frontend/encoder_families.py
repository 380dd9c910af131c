"""The encoder families whose features are supported. The CLI imports this without NumPy."""

from typing import Literal

Family = Literal["wespeaker", "3d-speaker"]
