"""Reading and writing models, and what ONNX says about their values."""
