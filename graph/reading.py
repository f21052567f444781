"""Reads a model in any of ONNX's formats."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from .faults import Kind, ModelError
from .model import Model
from .skeleton import parse_skeleton

__all__ = ["ModelError", "read_model"]


def read_model(source: Path | onnx.ModelProto) -> Model:
    """Raises `ModelError` if the file holds no model. The model is not validated."""
    if isinstance(source, onnx.ModelProto):
        return Model(source)
    try:
        if source.suffix == ".onnxtxt":
            return Model(onnx.parser.parse_model(source.read_text()), source)
        with source.open("rb") as file:
            return Model(parse_skeleton(file), source)
    except (OSError, DecodeError, onnx.parser.ParseError) as error:
        raise ModelError(Kind.UNREADABLE, f"cannot read the model: {error}", "export it again") from error
