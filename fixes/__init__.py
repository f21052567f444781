"""Rewrites from ONNX to ONNX that make a model work in stock TVM."""
