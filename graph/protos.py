"""Walks over ONNX's protobuf messages."""

from collections.abc import Iterator

import onnx

Body = onnx.GraphProto | onnx.FunctionProto

_GRAPH_TYPES = (onnx.AttributeProto.GRAPH, onnx.AttributeProto.GRAPHS)


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.type in _GRAPH_TYPES:
            yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def bodies(model: onnx.ModelProto) -> Iterator[Body]:
    """The main graph, the local functions, and every subgraph in them."""
    pending: list[Body] = [*reversed(model.functions), model.graph]
    while pending:
        yield (body := pending.pop())
        pending.extend(graph for node in body.node if node.attribute for graph in subgraphs(node))


def tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    """Every stored tensor: initializers and attributes, dense and sparse, at any depth."""
    for body in bodies(model):
        attributes = [attribute for node in body.node for attribute in node.attribute]
        sparse: list[onnx.SparseTensorProto] = []
        if isinstance(body, onnx.GraphProto):
            yield from body.initializer
            sparse += body.sparse_initializer
        else:
            attributes += body.attribute_proto
        for attribute in attributes:
            if attribute.HasField("t"):
                yield attribute.t
            elif attribute.HasField("sparse_tensor"):
                sparse.append(attribute.sparse_tensor)
            elif attribute.type in (attribute.TENSORS, attribute.SPARSE_TENSORS):
                yield from attribute.tensors
                sparse += attribute.sparse_tensors
        for tensor in sparse:
            yield from (tensor.values, tensor.indices)


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy
