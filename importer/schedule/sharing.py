"""Decides which values are stored as soon as they are defined, and not fused into their users."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tvm import relax

from .call import operator_name
from .rules import FUSING


def variables_in(value: Any) -> list[Any]:
    if isinstance(value, relax.Call):
        return [variable for argument in (value.op, *value.args) for variable in variables_in(argument)]
    if isinstance(value, relax.Tuple):
        return [variable for field in value.fields for variable in variables_in(field)]
    if isinstance(value, relax.TupleGetItem):
        return variables_in(value.tuple_value)
    return [value] if isinstance(value, relax.Var) else []


def stored_early(bindings: Sequence[Any]) -> set[Any]:
    """The values that more than one kernel would compute."""
    kernels: dict[Any, set[Any]] = defaultdict(set)  # the values whose kernels use a value
    stored = set()
    for binding in reversed(bindings):
        variable, name = binding.var, operator_name(binding.value)
        if len(kernels[variable]) > 1:
            stored.add(variable)
        passes_on = name in FUSING or (name == "broadcast_to" and _same_type(binding))
        joins = passes_on and variable not in stored and isinstance(variable, relax.DataflowVar)
        for operand in variables_in(binding.value):
            kernels[operand] |= kernels[variable] if joins else {variable}
    return stored


def _same_type(binding: Any) -> bool:
    return binding.value.args[0].ty == binding.var.ty
