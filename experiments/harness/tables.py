"""Import `scripts/manual.py`, which writes tables into the manual and is not in a package."""

import sys

from harness.datasets import REPOSITORY_ROOT

sys.path.insert(0, str(REPOSITORY_ROOT / "scripts"))
from manual import IMAGE_DIRECTORY, publish_table, read_table

__all__ = ["IMAGE_DIRECTORY", "publish_table", "read_table"]
