"""Where a tensor's data is, when it is not in the tensor: in the model's own file, or in one beside it."""

import os
import stat
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import onnx
from onnx import TensorProto

from .faults import Kind, ModelError

LARGE = 4096
"""Data of this many bytes or more stays on disk."""

RAW_DATA = TensorProto.RAW_DATA_FIELD_NUMBER
# onnx.checker does not look for a file whose name starts with "#".
OWN_FILE = {
    field: f"#own file, field {field}"
    for field in (
        RAW_DATA,
        TensorProto.FLOAT_DATA_FIELD_NUMBER,
        TensorProto.DOUBLE_DATA_FIELD_NUMBER,
        TensorProto.INT32_DATA_FIELD_NUMBER,
        TensorProto.INT64_DATA_FIELD_NUMBER,
        TensorProto.UINT64_DATA_FIELD_NUMBER,
    )
}
"""The location that stands for a field of a tensor in the model's own file."""
_OWN_FIELDS = {location: field for field, location in OWN_FILE.items()}


class Span(NamedTuple):
    """Bytes on disk, which are the contents of one of TensorProto's fields."""

    file: Path
    offset: int
    length: int
    field: int = RAW_DATA

    def read(self) -> bytes:
        with self.file.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.length)


def is_on_disk(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def is_external(tensor: TensorProto) -> bool:
    """Whether its data is in another file than the model's."""
    return is_on_disk(tensor) and location_of(tensor) not in _OWN_FIELDS


def location_of(tensor: TensorProto) -> str:
    return _entries(tensor).get("location", "")


def refer(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    """Makes a tensor without data refer to a stretch of a file."""
    del tensor.external_data[:]
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def detach(tensor: TensorProto) -> None:
    """Drops a tensor's reference to a file."""
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")


def locate(tensor: onnx.TensorProto, model_path: Path | None) -> Span:
    """Where the data of a tensor on disk is. Raises `ModelError` if it is not there, or may not be read."""
    entries = _entries(tensor)
    location = entries.get("location", "")
    if model_path is None:
        raise ModelError(
            Kind.MISSING_WEIGHTS,
            f"the weights in {location} cannot be found, as the model was not given as a file",
            "pass the model's path, or load it with its external data",
        )
    if not location or not all(_is_count(entries.get(key, "0")) for key in ("offset", "length")):
        raise ModelError(
            Kind.INVALID_TENSOR,
            f"tensor {tensor.name} has external data without a valid location, offset and length",
            "export the model again",
        )
    file = model_path if location in _OWN_FIELDS else data_file(location, model_path)
    size = _size_of(file, location)
    offset = int(entries.get("offset", 0))
    length = int(entries.get("length", max(size - offset, 0)))
    if offset + length > size:
        raise _incomplete(file, location, size)
    return Span(file, offset, length, _OWN_FIELDS.get(location, RAW_DATA))


def data_file(location: str, model_path: Path) -> Path:
    """The real file behind a location: in the model's folder, or in the one that its own link leads to."""
    written = PureWindowsPath(location)
    if not ("\0" in location or written.anchor or os.path.normpath(written.as_posix()).split("/")[0] == ".."):
        file = _real(model_path.parent / location)
        if file.is_relative_to(_real(model_path.parent)) or file.is_relative_to(_real(model_path).parent):
            return file
    raise ModelError(
        Kind.OUTSIDE_FOLDER,
        f"the external data {location} is outside the model's folder, and was not read",
        "if you trust the model, copy the data into its folder and save it with a relative location",
    )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _entries(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: str(entry.value) for entry in tensor.external_data}


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def _size_of(file: Path, location: str) -> int:
    try:
        status = file.stat()
    except OSError as error:
        reason = error.strerror
    else:
        if stat.S_ISREG(status.st_mode) and os.access(file, os.R_OK):
            return status.st_size
        reason = "not a readable file"
    raise ModelError(
        Kind.MISSING_WEIGHTS,
        f"the weights in {location} are missing: {reason}",
        f"put {location} beside the model; it was written together with it",
    )


def _incomplete(file: Path, location: str, size: int) -> ModelError:
    return ModelError(
        Kind.MISSING_WEIGHTS,
        f"the weights in {location} are cut short: the file has only {size:,} bytes",
        f"copy or download {location} again",
    )
