"""Names of the trial list formats. The CLI imports this module, so it has no heavy imports."""

from typing import Literal

Format = Literal["kaldi", "voxceleb", "nist"]
