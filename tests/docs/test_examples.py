"""Every `sh` and `python` block in the manual runs."""

import os
import re
import shlex
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from support.audio import encode_audio, read_samples
from support.files import DEMO_DIRECTORY, REPOSITORY_ROOT, write_file
from support.models import make_synthetic_embeddings
from support.servers import API_KEY, ServerProcess

CODE_BLOCK_PATTERN = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGE_PATHS = [
    path
    for path in (REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md")))
    if CODE_BLOCK_PATTERN.search(path.read_text())
]
NEURAL_MODEL_PAGES = ("live", "recipes", "stores", "voices")
DEMO_CLIP_BY_PATH = {
    "monday.wav": "john-1",
    "tuesday.m4a": "john-2",
    "call.wav": "john-3",
    "stranger.wav": "cori-1",
    "linda.wav": "ljspeech-1",
    "people/alice/1.wav": "john-1",
    "people/bob.wav": "ljspeech-1",
}


@pytest.fixture
def _example_files(tmp_path, training_corpus, trial_set, get_small_model_path):
    """Create the files that the examples refer to."""
    for relative_path, clip_name in DEMO_CLIP_BY_PATH.items():
        write_file(tmp_path / relative_path, (DEMO_DIRECTORY / f"{clip_name}.opus").read_bytes())
    turns = [read_samples(DEMO_DIRECTORY / name) for name in ("ljspeech-2.opus", "john-2.opus")]
    write_file(tmp_path / "meeting.wav", encode_audio(np.concatenate(turns)))
    write_file(tmp_path / "silence.wav", encode_audio(np.zeros(32000)))
    np.savez(tmp_path / "embeddings.npz", **make_synthetic_embeddings(10))
    links = {"speakers": training_corpus, "my.safetensors": get_small_model_path("yin")}
    for link_name, target_path in (vars(trial_set) | links).items():
        (tmp_path / link_name).symlink_to(target_path)


@pytest.mark.usefixtures("_example_files")
@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_examples_run_without_error(page_path, run_cli, request):
    if page_path.stem in NEURAL_MODEL_PAGES:
        request.getfixturevalue("neural_model")
    environment = dict(os.environ)
    with ExitStack() as exit_stack:
        for language, code in CODE_BLOCK_PATTERN.findall(page_path.read_text()):
            if language == "python":
                exec(code, {})
                continue
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program != "earmark":
                    subprocess.run(line, shell=True, check=True, env=environment)
                elif arguments[:2] == ["serve", "--store"]:
                    server = exit_stack.enter_context(ServerProcess(*arguments[2:]))
                    environment |= {"URL": server.url, "KEY": API_KEY, "no_proxy": "*"}
                else:
                    run_cli(*arguments)
