"""What can be wrong with a model file, whichever compiler it is meant for."""

from dataclasses import dataclass
from enum import Enum, auto

import onnx


class Kind(Enum):
    UNREADABLE = auto()
    LFS_POINTER = auto()
    INVALID_GRAPH = auto()
    UNSORTED = auto()
    INVALID_NODE = auto()
    INVALID_TENSOR = auto()
    TOO_NEW = auto()
    PAST_LIMIT = auto()
    OUTSIDE_FOLDER = auto()
    MISSING_WEIGHTS = auto()


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    help: str
    node: onnx.NodeProto | None = None


class ModelError(Exception):
    """A fault that keeps a model, or one of its tensors, from being read."""

    def __init__(self, kind: Kind, message: str, help: str, node: onnx.NodeProto | None = None) -> None:
        super().__init__(kind, message, help, node)
        self.fault = Fault(kind, message, help, node)

    def __str__(self) -> str:
        return self.fault.message
