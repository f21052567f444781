"""Sequences and optionals of known length, rebuilt from the tensors in them."""

from collections.abc import Sequence

from ...checks.site import Site
from ...graph.inference.sequences import chunk_lengths, elements, position
from ...graph.node import Value
from ..builder import Builder
from ..rewrite import Results, require, rewrite


def members(b: Builder, sequence: Value) -> list[Value]:
    if (maker := sequence.producer) and maker.op == "SequenceConstruct":
        return maker.operands
    return [b.SequenceAt(sequence, index) for index in range(len(elements(sequence)))]


def sequence_of(b: Builder, values: Sequence[Value], dtype: int) -> Value:
    return b.SequenceConstruct(*map(b.tensor, values)) if values else b.SequenceEmpty(dtype=dtype)


@rewrite("build the sequence from its tensors", "SequenceInsert SequenceErase")
def rebuild_sequence(b: Builder, site: Site) -> Results:
    node = site.node
    values = members(b, node.operand(0))
    if node.op == "SequenceInsert":
        values.insert(position(node, len(values)), node.operand(1))
    else:
        del values[position(node, -1)]
    return sequence_of(b, values, node.operand(0).dtype)


@rewrite("build the sequence from the parts of a Split", "SplitToSequence")
def split_then_collect(b: Builder, site: Site) -> Results:
    node, data = site.node, b.tensor(site.node.operand(0))
    axis, lengths = node.attribute("axis") % len(data.dims), chunk_lengths(node)
    parts = b.outputs("Split", len(lengths), data, split=lengths, axis=axis) if lengths[1:] else [data]
    if not node.input(1) and not node.attribute("keepdims"):
        parts = [b.Squeeze(part, axes=[axis]) for part in parts]
    return sequence_of(b, parts, data.dtype)


@rewrite("take the tensor itself, or gather it from all of them", "SequenceAt")
def pick_member(b: Builder, site: Site) -> Results:
    values, index = members(b, site.node.operand(0)), site.node.operand(1)
    if index.constant is not None:
        return values[position(site.node, 0)]
    require(len({value.dims for value in values}) == 1, "the tensors differ in shape")
    return b.Gather(b.stack(values), b.reshape(b.tensor(index), ()))


@rewrite("concatenate the tensors themselves", "ConcatFromSequence")
def concatenate_members(b: Builder, site: Site) -> Results:
    values, axis = members(b, site.node.operand(0)), site.node.attribute("axis")
    return b.stack(values, axis) if site.node.attribute("new_axis") else b.join(values, axis)
