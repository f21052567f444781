"""A small model with the inputs to run it on, and the text format that such cases are kept in.

A case is ONNX's text syntax. Its metadata may hold JSON under `feeds` (input values), `dims` (sizes of
named dimensions, 2 by default), `keep_params_in_input`, and `expected` (the results, where ONNX Runtime
departs from the spec); other keys are the caller's.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Feeds = dict[str, Any]
"""Arrays, and lists of them for sequences."""


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    feeds: Sequence[Feeds]
    """Sets after the first count only if the reference takes them."""
    keep_params: bool = False
    original: onnx.ModelProto | None = None
    """The model that gives the expected results, where `model` is a rewrite of it."""
    expected: Sequence[np.ndarray] | None = None
    """The results for the first feeds, where they are known beforehand."""
    notes: Mapping[str, Any] = field(default_factory=dict)


def read_case(path: Path) -> Case:
    return parse_case(path.read_text(encoding="utf-8"))


def parse_case(text: str) -> Case:
    """Unless the case gives its feeds, it gets two random sets, the second with each dimension 3 larger."""
    model = onnx.parser.parse_model(text)
    notes = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    del model.metadata_props[:]
    growths = [0] if "feeds" in notes else [0, 3]
    feeds = [draw_feeds(model, notes.get("dims", {}), growth, notes.get("feeds", {})) for growth in growths]
    expected = [
        np.array(values, onnx.helper.tensor_dtype_to_np_dtype(output.type.tensor_type.elem_type))
        for output, values in zip(model.graph.output, notes.get("expected", ()), strict=False)
    ]
    return Case(model, feeds, bool(notes.get("keep_params_in_input")), expected=expected or None, notes=notes)


def fed_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    stored = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in stored]


def draw_feeds(
    model: onnx.ModelProto, dims: Mapping[str, int], growth: int = 0, given: Mapping[str, Any] | None = None
) -> Feeds:
    """Normal floats, and integers from 0 to 2, for each input that is not `given`."""
    random = np.random.default_rng(growth)
    feeds = {}
    for value in fed_inputs(model):
        kind = value.type.WhichOneof("value")
        tensor = (value.type if kind == "tensor_type" else getattr(value.type, kind).elem_type).tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [
            dim.dim_value
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else dims.get(dim.dim_param, 2) + growth
            for dim in tensor.shape.dim
        ]
        drawn = random.standard_normal(shape) if "float" in dtype.name else random.integers(0, 3, shape)
        array = np.asarray((given or {}).get(value.name, drawn)).astype(dtype)
        feeds[value.name] = [array] if kind == "sequence_type" else array
    return feeds
