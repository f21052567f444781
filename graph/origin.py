"""Traces a node back to the Python that it was exported from, by what PyTorch's exporters leave in it."""

from dataclasses import dataclass

import onnx


@dataclass(frozen=True)
class Origin:
    """The Python that a node was exported from."""

    module: str | None = None
    file: str | None = None
    line: int | None = None
    function: str | None = None


def origin_of(node: onnx.NodeProto) -> Origin | None:
    scopes = node.name.split("/")
    return Origin(module=".".join(scopes[1:-1])) if len(scopes) > 2 and not scopes[0] else None
