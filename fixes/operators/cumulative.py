"""CumProd, and CumSum along an axis that is known only at run time."""

from collections.abc import Callable

from onnx import TensorProto

from ...checks.site import Site
from ...graph.node import Node, Value
from ...graph.sizes import Sizes
from ..builder import Builder
from ..rewrite import Results, rewrite
from .indexing import clamped, within


@rewrite("sum along every axis, and choose at run time", "CumSum", order=2)
def sum_along_any_axis(b: Builder, site: Site) -> Results:
    node = site.node
    return along_chosen_axis(b, node, lambda axis: b.again(node, {1: b.constant(axis)})[0])


@rewrite("multiply by ever further shifted copies", "CumProd")
def product_by_doubling(b: Builder, site: Site) -> Results:
    node = site.node
    direction = 1 if node.attribute("reverse") else -1

    def shifted(data: Value, axis: int, distance: int) -> Value:
        size = data.dims[axis]
        places = b.Add(b.arange(size), direction * distance)
        inside = b.along(within(b, places, size), axis, len(data.dims))
        return b.Where(inside, b.Gather(data, clamped(b, places, size), axis=axis), 1)

    def products(axis: int) -> Value:
        data = b.tensor(node.operand(0))
        longest = size if isinstance(size := data.dims[axis], int) else Sizes.LARGEST
        for power in range((longest - 1).bit_length()):
            data = b.Mul(data, shifted(data, axis, 2**power))
        return shifted(data, axis, 1) if node.attribute("exclusive") else data

    return along_chosen_axis(b, node, products)


def along_chosen_axis(b: Builder, node: Node, compute: Callable[[int], Value]) -> Value:
    rank, given = len(node.operand(0).dims), node.operand(1)
    if given.constant is not None:
        return compute(given.constant.item() % rank)
    chosen = b.Mod(b.cast(b.reshape(b.tensor(given), ()), TensorProto.INT64), rank)
    result = compute(0)
    for axis in range(1, rank):
        result = b.Where(b.Equal(chosen, axis), compute(axis), result)
    return result
