"""Tells you, before import, whether Apache TVM will compile an ONNX model correctly."""
