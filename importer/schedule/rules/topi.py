"""Reads the few operators that the importer writes as TIR functions, and not as Relax calls."""

from typing import Any

from tvm import tirx

from ..call import Call
from ..tensor import require


def block_of(call: Call) -> Any:
    """The called function's innermost block, if it is a single nest of loops around one store."""
    outer, statement = None, call.function.body
    while (inside := getattr(statement, "body", getattr(statement, "block", None))) is not None:
        outer, statement = statement, inside
    require(isinstance(statement, tirx.BufferStore))
    return outer
