"""The contents of the demo recordings, for HTTP uploads."""

from support.files import DEMO_DIRECTORY

JOHN_1 = (DEMO_DIRECTORY / "john-1.opus").read_bytes()
JOHN_2 = (DEMO_DIRECTORY / "john-2.opus").read_bytes()
JOHN_3 = (DEMO_DIRECTORY / "john-3.opus").read_bytes()
CORI = (DEMO_DIRECTORY / "cori-1.opus").read_bytes()
