"""Analysis during interpreter shutdown, when thread pools accept no more tasks."""

import subprocess
import sys

from support.files import DEMO_DIRECTORY

SCRIPT = """
import atexit, sys, earmark
atexit.register(lambda: print(earmark.compare(*sys.argv[1:]).accepted))
earmark.compare(*sys.argv[1:])
"""


def test_compare_succeeds_in_atexit_handler():
    audio_paths = DEMO_DIRECTORY / "john-1.opus", DEMO_DIRECTORY / "john-2.opus"

    stdout = subprocess.check_output([sys.executable, "-c", SCRIPT, *audio_paths], text=True)

    assert stdout == "True\n"
