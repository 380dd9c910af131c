"""Post-training int8 quantization of ONNX networks."""
