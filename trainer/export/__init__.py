"""Networks to ONNX model files."""
