"""Replaces the calls that a rule covers with kernels, and leaves the others to TVM."""

from typing import Any

import numpy as np
from tvm import relax

from .call import Call, Value, as_tensor, dtype_of, operator_name, shape_of
from .program import Program
from .rules import RULES
from .sharing import shared_values, variables_in
from .tensor import Tensor, Unfit, require
from .terms import Storage


def rewrite(program: Program, body: Any) -> Any:
    """Rewrites the body of a function or of a branch, one block at a time."""
    blocks, needed = [], set(variables_in(body.body))
    for block in reversed(list(body.blocks)):
        bindings = [_with_branches(program, binding) for binding in block.bindings]
        program.begin_block(relax.DataflowVar if isinstance(block, relax.DataflowBlock) else relax.Var)
        _Block(program).rewrite(bindings, needed)
        blocks.append(type(block)(program.bindings))
        needed |= {variable for binding in bindings for variable in variables_in(binding.value)}
    return relax.SeqExpr(blocks[::-1], body.body)


def _with_branches(program: Program, binding: Any) -> Any:
    if not isinstance(choice := binding.value, relax.If):
        return binding
    branches = (rewrite(program, branch) for branch in (choice.true_branch, choice.false_branch))
    return relax.VarBinding(binding.var, relax.If(choice.cond, *branches))


class _Block:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.values: dict[Any, Value] = {}
        self.unbound: set[Any] = set()  # variables that exist only in `values`

    def rewrite(self, bindings: list[Any], outputs: set[Any]) -> None:
        shared = shared_values(bindings, outputs)
        for binding in bindings:
            try:
                value = self.values[binding.var] = self._describe(binding)
            except Unfit:
                self._keep(binding)
                continue
            self.unbound.add(binding.var)
            if binding.var in outputs:
                self._bind(binding.var)
            elif binding.var in shared and isinstance(value, Tensor):
                value.load()

    def _describe(self, binding: Any) -> Value:
        require(isinstance(binding, relax.VarBinding))
        source, ty = binding.value, binding.var.ty
        if isinstance(source, relax.Var | relax.Tuple):
            return self._value(source)
        if isinstance(source, relax.TupleGetItem):
            if isinstance(parts := self.values.get(source.tuple_value), list):
                return parts[source.index]
            raise Unfit
        require((name := operator_name(source)) in RULES)
        shape = shape_of(self.program, ty) if isinstance(ty, relax.TensorType) else None
        value = RULES[name](Call(self.program, source, ty, self._value))
        if isinstance(value, Tensor):
            require(value.shape == shape and value.dtype == dtype_of(ty))
        return value

    def _value(self, expression: Any) -> Value:
        if isinstance(expression, relax.Tuple):
            return [as_tensor(self._value(field)) for field in expression.fields]
        if expression not in self.values:
            storage = Storage(shape_of(self.program, expression.ty), dtype_of(expression.ty), expression)
            if not isinstance(expression, relax.Var):
                require(not isinstance(expression, relax.Call | relax.TupleGetItem))
                # TVM 0.26 has a constant's elements in `data`.
                storage.source = np.from_dlpack(
                    expression.data if hasattr(expression, "data") else expression.value
                )
                self.program.constants[storage] = expression
            self.values[expression] = Tensor.whole(self.program, storage)
        return self.values[expression]

    def _keep(self, binding: Any) -> None:
        source = binding.value
        if operator_name(source) == "shape_of" and source.args[0] in self.unbound:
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
