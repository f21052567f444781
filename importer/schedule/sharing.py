"""Follows the uses of values, to find those that must be stored and not fused into their users."""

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
    if isinstance(value, relax.If | relax.Function):
        return list(relax.analysis.free_vars(value))
    return [value] if isinstance(value, relax.Var) else []


def shared_values(bindings: Sequence[Any], outputs: set[Any]) -> set[Any]:
    """The variables that more than one kernel would otherwise compute."""
    sources = _sources(bindings)
    kernels: dict[Any, set[Any]] = defaultdict(set)  # for each variable, the kernels that use it
    for binding in reversed(bindings):
        variable, source = binding.var, sources[binding.var]
        users = kernels[variable]
        if variable in outputs or len(users) > 1:
            users = {variable}
        passes_on = _passes_on(source, variable.ty)
        for operand in variables_in(source) if users else ():
            kernels[operand] |= users if passes_on else {(variable, operand)}
    return {variable for variable, users in kernels.items() if len(users) > 1}


def _sources(bindings: Sequence[Any]) -> dict[Any, Any]:
    """What each variable is bound to, seeing through the tuples that normalisations come in."""
    sources = {}
    for binding in bindings:
        source = binding.value
        if isinstance(source, relax.TupleGetItem):
            whole: Any = sources.get(source.tuple_value)
            source = whole.fields[source.index] if isinstance(whole, relax.Tuple) else source
        sources[binding.var] = sources.get(source) if isinstance(sources.get(source), relax.Tuple) else source
    return sources


def _passes_on(source: Any, ty: Any) -> bool:
    name = operator_name(source)
    is_copy = isinstance(source, relax.Var) or (name == "broadcast_to" and source.args[0].ty == ty)
    return is_copy or name in FUSING
