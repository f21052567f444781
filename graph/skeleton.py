"""Parses a binary model without reading its weights: each becomes a reference into the file."""

import os
from typing import BinaryIO

import onnx
from google.protobuf.message import DecodeError

from . import storage, wire

DEEPEST_MESSAGE = 100
"""Protobuf's own limit."""


def parse_skeleton(file: BinaryIO) -> onnx.ModelProto:
    """Raises `DecodeError`."""
    size = file.seek(0, os.SEEK_END)
    return onnx.ModelProto.FromString(_message(file, onnx.ModelProto.DESCRIPTOR.name, 0, size, 0))


def _message(file: BinaryIO, kind: str, start: int, end: int, depth: int) -> bytes:
    if depth > DEEPEST_MESSAGE:
        raise DecodeError("Exceeded upb_DecodeOptions_MaxDepth")
    if kind == wire.TENSOR:
        return _tensor(file, start, end)
    parts = []
    for field in wire.fields(file, start, end, at_least=storage.LARGE):
        if inner := wire.ROUTES[kind].get(field.number):
            slim = _message(file, inner, field.start, field.end, depth + 1)
            parts += [wire.read_range(file, start, field.tag), wire.header(field.number, len(slim)), slim]
            start = field.end
    return b"".join([*parts, wire.read_range(file, start, end)])


def _tensor(file: BinaryIO, start: int, end: int) -> bytes:
    payloads = [field for field in wire.fields(file, start, end) if field.number in storage.OWN_FILE]
    if len(payloads) == 1 and (data := payloads[0]).end - data.start >= storage.LARGE:
        rest = wire.read_range(file, start, data.tag) + wire.read_range(file, data.end, end)
        tensor = onnx.TensorProto.FromString(rest)
        if not storage.is_on_disk(tensor):
            storage.refer(tensor, storage.OWN_FILE[data.number], data.start, data.end - data.start)
            return tensor.SerializeToString()
    return wire.read_range(file, start, end)
