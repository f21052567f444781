"""Replaces the calls that a rule covers with kernels, and leaves the others to TVM."""

from contextlib import suppress
from typing import Any

import numpy as np
from tvm import relax

from .call import Call, Value, as_tensor, dtype_of, operator_name, shape_of
from .program import Program
from .rules import RULES
from .sharing import stored_early, variables_in
from .tensor import Tensor, Unfit, require
from .terms import Storage


def rewrite(program: Program, body: Any) -> Any:
    """Rewrites each dataflow block of a function's body, and of its branches."""
    blocks = []
    for block in body.blocks:
        if isinstance(block, relax.DataflowBlock):
            blocks.append(_Block(program).rewrite(list(block.bindings)))
        else:
            blocks.append(relax.BindingBlock([_branches(program, binding) for binding in block.bindings]))
    return relax.SeqExpr(blocks, body.body)


def _branches(program: Program, binding: Any) -> Any:
    if not isinstance(choice := binding.value, relax.If):
        return binding
    branches = (rewrite(program, branch) for branch in (choice.true_branch, choice.false_branch))
    return relax.VarBinding(binding.var, relax.If(choice.cond, *branches))


class _Block:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.values: dict[Any, Value] = {}
        self.unbound: set[Any] = set()  # variables that exist only in `values`

    def rewrite(self, bindings: list[Any]) -> Any:
        self.program.begin_block()
        early = stored_early(bindings)
        for binding in bindings:
            try:
                value = self.values[binding.var] = self._describe(binding)
            except Unfit:
                self._keep(binding)
                continue
            self.unbound.add(binding.var)
            if not isinstance(binding.var, relax.DataflowVar):
                self._bind(binding.var)
            elif binding.var in early and isinstance(value, Tensor):
                value.load()
        return relax.DataflowBlock(self.program.bindings)

    def _describe(self, binding: Any) -> Value:
        require(isinstance(binding, relax.VarBinding))
        source, ty = binding.value, binding.var.ty
        if isinstance(source, relax.TupleGetItem) and isinstance(
            parts := self.values.get(source.tuple_value), list
        ):
            return parts[source.index]
        if isinstance(source, relax.Var):
            return self._value(source)
        require((name := operator_name(source)) in RULES)
        shape = None if name == "split" else shape_of(self.program, ty)
        value = RULES[name](Call(self.program, source, ty, self._value))
        if isinstance(value, Tensor):
            require(value.shape == shape and value.dtype == dtype_of(ty))
        return value

    def _value(self, expression: Any) -> Value:
        if expression not in self.values:
            shape, dtype = shape_of(self.program, expression.ty), dtype_of(expression.ty)
            if isinstance(expression, relax.Var):
                storage = Storage(shape, dtype, expression)
            else:
                # TVM 0.26 has a constant's elements in `data`.
                array = expression.data if hasattr(expression, "data") else expression.value
                storage = Storage(shape, dtype, np.from_dlpack(array))
                self.program.constants[storage] = expression
            self.values[expression] = Tensor.whole(self.program, storage)
        return self.values[expression]

    def _keep(self, binding: Any) -> None:
        source = binding.value
        if operator_name(source) == "shape_of" and source.args[0] in self.unbound:
            with suppress(Unfit):
                shape_of(self.program, source.args[0].ty)
                binding = relax.VarBinding(binding.var, source.args[0].ty.shape)
        for variable in variables_in(binding.value):
            self._bind(variable)
        self.program.bindings.append(binding)

    def _bind(self, variable: Any) -> None:
        if variable in self.unbound:
            self.unbound.remove(variable)
            if isinstance(value := self.values[variable], list):
                exported = relax.Tuple([self.program.export(part) for part in value])
            else:
                exported = self.program.export(as_tensor(value))
            self.program.bindings.append(relax.VarBinding(variable, exported))
