"""The shipped ONNX models."""
