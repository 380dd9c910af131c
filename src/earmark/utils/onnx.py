"""Neural network inference with ONNX Runtime."""

import os
import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from earmark.errors import ModelError
from earmark.utils.arrays import Array

_SESSION_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class OnnxNetwork:
    """The base class of model components that contain an ONNX network with one input."""

    network: Array  # the content of the ONNX file, as uint8

    def run(self, batch: Array) -> Array:
        return run_session(self.session, batch)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the session, which cannot be pickled. Each worker process opens its own."""
        return {name: value for name, value in vars(self).items() if name != "session"}

    @cached_property
    def session(self) -> Any:
        return open_session(self.network.tobytes())


def import_onnxruntime() -> Any:
    """Return the `onnxruntime` module with telemetry disabled, which must precede the import."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(network_bytes: bytes) -> Any:
    """Return a cached, single-threaded inference session for the content of an ONNX file."""
    with _SESSION_LOCK:  # concurrent cache misses would each load the network
        return _create_session(network_bytes)


def run_session(session: Any, batch: Array) -> Array:
    """Return the network's first output for `batch`, as finite float32 values."""
    try:
        (output,) = session.run(
            [session.get_outputs()[0].name], {session.get_inputs()[0].name: batch}
        )
    except Exception as error:  # ONNX Runtime's exceptions have no common base class
        raise ModelError(
            f"the network failed on an input of shape {batch.shape} ({str(error).splitlines()[0]})"
        ) from error
    if not np.isfinite(output).all():
        raise ModelError("the network output contains NaN or infinity; use another network")
    return np.asarray(output, np.float32)


@lru_cache(maxsize=3)
def _create_session(network_bytes: bytes) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # parallelism is across recordings instead
    options.log_severity_level = 4  # fatal errors only
    # Without this option, int8 products overflow on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    try:
        return onnxruntime.InferenceSession(network_bytes, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise ModelError(
            f"the network is not a valid ONNX model ({str(error).splitlines()[0]})"
        ) from error
