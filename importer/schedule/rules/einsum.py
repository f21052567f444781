"""Einsum of two operands, whose equation is read back from the loops that the importer wrote for it."""

from typing import Any

from tvm import tirx

from ..call import Call
from ..contraction import contract
from ..tensor import Tensor, Unfit, require
from ..views import along, remap, resized
from .topi import block_of


def einsum(call: Call) -> Tensor:
    block, rank = block_of(call), len(call.shape)
    update = block.body.value
    product = update.b if isinstance(update, tirx.Add) else None
    if not (rank and len(call.args) > 1 and isinstance(product, tirx.Mul)):
        raise Unfit
    variables = [each.var for each in block.iter_vars]
    summed = len(variables) - rank
    axes = {
        variable: axis for axis, variable in enumerate(variables[rank:] + variables[:rank], -len(variables))
    }
    left, right = (_aligned(call.floats(n), load, axes) for n, load in enumerate((product.a, product.b)))
    require(left.shape[:summed] == right.shape[:summed])
    return contract(*((left, right) if left.shape[-1] == 1 else (right, left)), summed, column=-1)


def _aligned(operand: Tensor, load: Any, axes: dict[Any, int]) -> Tensor:
    """The operand with an axis for every letter of the equation."""
    require(hasattr(load, "indices"))
    moves = {}
    for old, index in enumerate(load.indices, -operand.rank):
        if operand.shape[old] != 1:
            require(index in axes)
            moves[old] = axes[index]
    shape = resized((1,) * len(axes), {new: operand.shape[old] for old, new in moves.items()})
    return remap(operand, shape, {old: along(new) for old, new in moves.items()})


RULES = {"topi.einsum": einsum}
