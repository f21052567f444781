"""Concatenation, where each part is computed straight into its place."""

from collections.abc import Sequence

from .program import array_shape
from .tensor import Tensor, require
from .terms import Affine, Load, extents_of
from .views import resized


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    lead = max(parts, key=lambda part: len(part.layout.strides))
    axis = lead.axis(axis)
    shape = resized(lead.shape, {axis: sum(part.shape[axis] for part in parts)})
    require(all(resized(part.shape, {axis: shape[axis]}) == shape for part in parts))
    order = lead.in_order(extents_of(shape))
    address, start, places = Affine.dense(order), 0, []
    for part in parts:
        strides = {each: address.stride(each) for each in extents_of(part.shape)}
        places.append((part, Affine.of(strides, start * address.stride(axis))))
        start += part.shape[axis]
    return Tensor.view(
        lead.program, shape, Load(lead.program.run(array_shape(shape, order), places), address)
    )
