"""Protobuf's wire format, as far as it takes to step over a model's weights or to splice them in."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import onnx
from google.protobuf.message import DecodeError

LENGTH_DELIMITED = 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10

TENSOR = onnx.TensorProto.DESCRIPTOR.name
_HOLDERS = (
    onnx.ModelProto,
    onnx.TrainingInfoProto,
    onnx.FunctionProto,
    onnx.GraphProto,
    onnx.NodeProto,
    onnx.AttributeProto,
    onnx.SparseTensorProto,
)
_ON_THE_WAY = {TENSOR, *(holder.DESCRIPTOR.name for holder in _HOLDERS)}
ROUTES: dict[str, dict[int, str]] = {
    holder.DESCRIPTOR.name: {
        field.number: field.message_type.name
        for field in holder.DESCRIPTOR.fields
        if field.message_type and field.message_type.name in _ON_THE_WAY
    }
    for holder in _HOLDERS
}
"""For each message that can hold a tensor, the fields that lead to one, and their types."""


class TruncatedError(DecodeError):
    """A field ends after the message that it is in."""

    def __init__(self, end: int) -> None:
        super().__init__(f"a field runs on to byte {end}")
        self.end = end


class Field(NamedTuple):
    """A length-delimited field: its number, and the offsets of its tag, its contents and its end."""

    number: int
    tag: int
    start: int
    end: int


def fields(file: BinaryIO, start: int, end: int, at_least: int = 0) -> Iterator[Field]:
    """The length-delimited fields of the message at `start`, whose contents are not read."""
    position = start
    while position < end:
        file.seek(position)
        head = file.read(2 * _LONGEST_VARINT)
        tag, used = _read_varint(head, 0)
        number, wire_type, size = tag >> 3, tag & 7, 0
        if number == 0:
            raise DecodeError(f"no field starts at byte {position}")
        if wire_type == LENGTH_DELIMITED:
            size, used = _read_varint(head, used)
        elif wire_type == 0:
            _, used = _read_varint(head, used)
        elif wire_type in _FIXED_SIZES:
            used += _FIXED_SIZES[wire_type]
        else:
            raise DecodeError(f"no field starts at byte {position}")
        after = position + used + size
        if after > end:
            raise TruncatedError(after)
        if wire_type == LENGTH_DELIMITED and size >= at_least:
            yield Field(number, position, position + used, after)
        position = after


def header(number: int, size: int) -> bytes:
    """What goes before the contents of a length-delimited field."""
    return _varint(number << 3 | LENGTH_DELIMITED) + _varint(size)


def read_range(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _read_varint(data: bytes, index: int) -> tuple[int, int]:
    value = shift = 0
    for byte in data[index : index + _LONGEST_VARINT]:
        value |= (byte & 0x7F) << shift
        index += 1
        if byte < 0x80:
            return value, index
        shift += 7
    raise DecodeError("a number does not end")


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
