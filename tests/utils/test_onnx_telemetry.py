"""ONNX Runtime's telemetry setting, which it reads when it is first imported."""

import os
import subprocess
import sys

SCRIPT = """
import os, sys

def print_setting_on_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(print_setting_on_import)
import earmark.models.quantized_encoder, earmark.training.recipes.neural
earmark.utils.onnx.import_onnxruntime()
"""


def test_first_import_of_onnxruntime_has_telemetry_disabled():
    environment = dict(os.environ)
    environment.pop("ORT_DISABLE_TELEMETRY", None)

    stdout = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)

    assert stdout.splitlines()[0] == "1"
