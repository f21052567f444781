"""Traces a blocker back to its cause, and tells by that cause what kind it is."""

from collections.abc import Mapping

from ...graph.node import Node, Value
from .held import Blocker, Form, Held, Trouble

_DATA_DEPENDENT = ("Compress", "NonMaxSuppression", "NonZero", "Unique")


def diagnose(blocker: Blocker, node: Node, held: Mapping[Value, Held]) -> Blocker:
    if blocker.trouble == Trouble.UNPROVABLE:
        _blame_size(blocker, node, held)
        return blocker
    value = node.operand(blocker.input)
    if blocker.trouble == Trouble.LOST_SHAPE:
        blocker.cause = held[value].lost_at
    elif blocker.trouble in (Trouble.FORM, Trouble.MIXED_CONCAT):
        blocker.cause = held[value].fell_out_at or value
        blocker.trouble = _kind_of_form(blocker, value, held)
    else:
        blocker.cause = held[value].diverged_at
    return blocker


def _kind_of_form(blocker: Blocker, value: Value, held: Mapping[Value, Held]) -> Trouble:
    form = held[value].form
    if blocker.cause and held[blocker.cause].form == Form.PARAMETER:
        return Trouble.UNFROZEN
    if blocker.trouble == Trouble.MIXED_CONCAT:
        return blocker.trouble
    if form == Form.SCALAR and not blocker.wanted.isdisjoint((Form.TENSOR, Form.SHAPE)):
        return Trouble.SCALAR_AS_TENSOR
    if form == Form.SHAPE and Form.TENSOR in blocker.wanted:
        return Trouble.SHAPE_AS_DATA
    if value.is_static:
        return Trouble.UNFOLDED
    if value.producer is None:
        return Trouble.GRAPH_INPUT
    return Trouble.TENSOR_AS_SHAPE if Form.SHAPE in blocker.wanted else Trouble.NOT_CONSTANT


def _blame_size(blocker: Blocker, node: Node, held: Mapping[Value, Held]) -> None:
    for index, value in enumerate(node.inputs):
        if value is None or (cause := held[value].diverged_at) is None:
            continue
        pairs = zip(reversed(held[value].shape or ()), reversed(value.shape or ()), strict=False)
        if any(seen != true and seen in blocker.sizes for seen, true in pairs):
            blocker.input, blocker.cause = index, cause
            op = cause.producer and cause.producer.op
            if op == "Range":
                blocker.trouble = Trouble.RANGE_LENGTH
            elif op in _DATA_DEPENDENT:
                blocker.trouble = Trouble.DATA_DEPENDENT
            return
