"""Load a float32 speaker encoder: a named model's, or one that the user selects."""

import os
import re
from pathlib import Path

from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.errors import ModelError
from earmark.frontend.encoder_families import Family
from earmark.models.download import download_file
from earmark.models.networks import fetch_network
from earmark.models.registry import DEFAULT_MODEL_NAME, KNOWN_REPOSITORIES, MODELS
from earmark.utils.files import PathLike

_HUB_NAME_PATTERN = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file_name>.+\.onnx))?")


def load_float_encoder(model_name: str = DEFAULT_MODEL_NAME) -> OnnxEncoder:
    """Return a named model's encoder as published, even after a recent failed download."""
    spec = MODELS[model_name]
    network = fetch_network(spec.network_name, retry=True)
    return OnnxEncoder.from_bytes(network, spec.encoder_name, spec.family)


def load_encoder(source: PathLike, family: Family | None = None) -> OnnxEncoder:
    """Read an ONNX file, or download `owner/repository` or `owner/repository/file.onnx`."""
    path = Path(source)
    if path.is_file():
        return OnnxEncoder.from_bytes(path.read_bytes(), path.name, family)
    match = _HUB_NAME_PATTERN.fullmatch(os.fspath(source))
    if not match or match["repository"].endswith(".onnx"):
        raise ModelError(f"{source}: no such file; expected an ONNX file or a Hugging Face name")
    repository = match["repository"]
    known_file_name, known_family = KNOWN_REPOSITORIES.get(repository.lower(), (None, None))
    network = download_file(repository, match["file_name"] or known_file_name)
    return OnnxEncoder.from_bytes(network, match[0], family or known_family)
