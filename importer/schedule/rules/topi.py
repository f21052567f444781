"""Reads the few operators that the importer writes as TIR functions, and not as Relax calls."""

from typing import Any

from tvm import tirx

from ..call import Call
from ..tensor import require


def element_of(call: Call) -> Any:
    """What the called function stores, if it is a single nest of loops."""
    statement = call.function.body
    while (inside := getattr(statement, "body", getattr(statement, "block", None))) is not None:
        statement = inside
    require(isinstance(statement, tirx.BufferStore))
    return statement.value
