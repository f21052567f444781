"""What ONNX says each value is: its type, its symbolic shape and, if it is small, its contents."""

from .scope import Scope, infer

__all__ = ["Scope", "infer"]
