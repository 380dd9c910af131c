"""List, prepare and load the named models, and the segmenter that all models share.

The loaders take the record type to return, because `Model` itself depends on this module.
"""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earmark.errors import ModelError, UsageError
from earmark.models import networks
from earmark.models.encoders import load_float_encoder
from earmark.models.model_file import ModelRecord, read_model_file
from earmark.models.paths import BUILT_IN_MODEL_PATH, get_model_directory
from earmark.models.registry import (
    BUILT_IN_MODEL_NAME,
    DEFAULT_MODEL_NAME,
    MODELS,
    NETWORKS,
    SEGMENTATION_NETWORK_NAME,
    list_model_names,
)
from earmark.models.serializable_types import KINDS
from earmark.segmentation.pyannote import Segmenter
from earmark.serialization import decode_file, encode_file
from earmark.utils.files import PathLike

logger = logging.getLogger(__name__)

# The key includes the model directory, because a model caches the segmenter that it found there.
_loaded_models: dict[tuple[type, str, Path], Any] = {}


@dataclass(frozen=True)
class ModelStatus:
    """One row of `earmark models list`."""

    name: str
    ready: bool
    file: str


def list_statuses() -> list[ModelStatus]:
    """Return the status of each named model and each auxiliary network, without downloading."""
    paths = {name: _get_model_path(name) for name in list_model_names()}
    paths |= {name: networks.get_network_path(name) for name in _list_auxiliary_networks()}
    return [ModelStatus(name, os.path.isfile(path), str(path)) for name, path in paths.items()]


def load_named_model[Record: ModelRecord](record_type: type[Record], name: str) -> Record:
    """Return a named model, downloading it if necessary, even after a recent failure."""
    key = record_type, name, get_model_directory()
    if key not in _loaded_models:
        _loaded_models[key] = _load_model(record_type, name)
    return _loaded_models[key]


def load_segmenter() -> Segmenter | None:
    """Return the segmenter, or None if its network cannot be fetched. Both results are cached."""
    return _load_cached_segmenter(get_model_directory() / "segmentation-1.safetensors")


def download_models() -> None:
    """Fetch every network, even after a recent failure, and prepare every model."""
    auxiliary_names = _list_auxiliary_networks()
    _retry_downloads(auxiliary_names)
    for model_name in MODELS:
        load_named_model(ModelRecord, model_name)
    for network_name in auxiliary_names:
        networks.fetch_network(network_name)  # raises the recorded failure, if there is one


def add_network_files(paths: Iterable[PathLike]) -> None:
    """Copy networks into the model directory, and prepare each model whose encoder is there."""
    for path in paths:
        networks.copy_network_file(path)
    _retry_downloads([SEGMENTATION_NETWORK_NAME])
    for name, spec in MODELS.items():
        if networks.get_network_path(spec.network_name).exists():
            load_named_model(ModelRecord, name)


def _list_auxiliary_networks() -> list[str]:
    """Return the names in NETWORKS that are not a model's encoder."""
    encoder_names = {spec.network_name for spec in MODELS.values()}
    return [name for name in NETWORKS if name not in encoder_names]


def _get_model_path(name: str) -> Path:
    if name == BUILT_IN_MODEL_NAME:
        return BUILT_IN_MODEL_PATH
    return get_model_directory() / f"{name}-{MODELS[name].version}.safetensors"


def _retry_downloads(network_names: list[str]) -> None:
    """Fetch networks, and invalidate the cached objects that were loaded without them."""
    for name in network_names:
        with suppress(ModelError):  # the network's next use reports the failure
            networks.fetch_network(name, retry=True)
    _load_cached_segmenter.cache_clear()
    _loaded_models.clear()


def _load_model[Record: ModelRecord](record_type: type[Record], name: str) -> Record:
    path = _get_model_path(name)
    if name == BUILT_IN_MODEL_NAME:
        return read_model_file(record_type, path)
    try:
        model = read_model_file(record_type, path)
    except ModelError:  # the file is missing or corrupt
        try:
            _prepare_model_file(name)
        except ModelError as error:
            raise _create_unavailable_error(name, error) from error
        model = read_model_file(record_type, path)
    # A store copies its model, so embedding the segmenter makes results machine-independent.
    assert model.diarization
    return replace(model, diarization=replace(model.diarization, segmenter=load_segmenter()))


def _create_unavailable_error(name: str, cause: ModelError) -> ModelError:
    error = ModelError(f"the {name} model is not available ({cause})", about="models")
    # The remedy for Python callers: a traceback shows notes, and `str(error)` does not.
    error.add_note(
        "Run `earmark models add FILE` with a copy of its encoder, "
        f'or select the far less accurate model "{BUILT_IN_MODEL_NAME}".'
    )
    return error


def _prepare_model_file(name: str) -> None:
    encoder = load_float_encoder(name)
    with networks.lock_model_directory():
        with suppress(ModelError):  # succeeds if the lock's previous holder prepared the file
            read_model_file(ModelRecord, _get_model_path(name))
            return
        logger.warning("Preparing the %s model, once, in %s...", name, get_model_directory())
        from earmark.models.preparation import build_model_record
        from earmark.models.quantized_encoder import quantize_encoder

        spec = MODELS[name]
        if spec.quantizer:
            encoder = quantize_encoder(encoder, spec.quantizer)
        networks.write_file(_get_model_path(name), encode_file(build_model_record(spec, encoder)))


@cache
def _load_cached_segmenter(quantized_path: Path) -> Segmenter | None:
    with suppress(OSError, ModelError):  # the file is missing or corrupt
        return decode_file(Segmenter, quantized_path.read_bytes(), KINDS)
    try:
        network = networks.fetch_network(SEGMENTATION_NETWORK_NAME)
    except ModelError as error:
        # A machine with neither network is offline, and would warn on every command.
        if networks.get_network_path(MODELS[DEFAULT_MODEL_NAME].network_name).exists():
            logger.warning(
                "Diarizing without the segmentation network (%s). Run `earmark models download`, "
                "or `earmark models add FILE` with a copy of it.",
                error,
            )
        return None
    from earmark.quantization.generic import quantize_lstms

    try:
        segmenter = Segmenter(np.frombuffer(quantize_lstms(network), np.uint8))
    except OSError:  # no writable temporary directory; float32 is slower but works
        return Segmenter(np.frombuffer(network, np.uint8))
    with suppress(UsageError):  # a read-only model directory: each process quantizes again
        networks.write_file(quantized_path, encode_file(segmenter))
    return segmenter
