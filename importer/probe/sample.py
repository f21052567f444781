"""One node with its inputs, and the models that put it before the importer in different ways."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...graph.node import find_schema, input_names
from .case import Case, Feeds

# The newest opset that ONNX Runtime, the reference, runs.
USUAL_OPSET = 28
OLDEST_OPSET = 7


@dataclass(frozen=True)
class Operand:
    array: np.ndarray
    form: str = "tensor"
    """One of the profile's forms; `sequence`; or `unshaped`, a tensor whose shape is unknown at import."""

    @classmethod
    def parse(cls, text: str, seed: int = 0) -> Operand | None:
        if not (match := re.fullmatch(r"(\w+)\[([\d,]*)\](?:([=~])(.*))?", text)):
            return None
        kind, shape = match[1], [int(size) for size in match[2].split(",") if size]
        if match[3]:
            listed = np.array(match[4].replace(",", " ").split(), float).reshape(shape).astype(dtype_of(kind))
            return cls(listed, "constant" if match[3] == "=" else "tensor")
        # Eighths from 1 to 4, exact in every float type and never 0 as integers.
        random = np.random.default_rng(seed)
        drawn = np.asarray(random.integers(8, 32, shape) / 8 * random.choice([-1, 1, 1], shape))
        return cls(drawn, "sequence").cast("float") if kind == "sequence" else cls(drawn).cast(kind)

    @property
    def is_float(self) -> bool:
        return "float" in self.array.dtype.name

    def cast(self, kind: str) -> Operand:
        array = self.array > 0 if kind == "bool" else abs(self.array) if kind.startswith("u") else self.array
        return replace(self, array=np.asarray(array).astype(dtype_of(kind)))


def dtype_number(kind: str) -> int:
    return onnx.TensorProto.DataType.Value(kind.upper())


def dtype_of(kind: str) -> np.dtype:
    return helper.tensor_dtype_to_np_dtype(dtype_number(kind))


@dataclass(frozen=True)
class Sample:
    op: str
    inputs: tuple[Operand | None, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int = USUAL_OPSET
    domain: str = ""
    symbolic: Collection[int] = ()
    """The sizes that run-time inputs declare by name."""
    returned: int | None = None
    """The one output that the model returns; by default all."""

    @property
    def schema(self) -> onnx.defs.OpSchema | None:
        return find_schema(self.op, self.opset, self.domain)

    @property
    def operands(self) -> dict[int, Operand]:
        return {index: operand for index, operand in enumerate(self.inputs) if operand}

    def input_name(self, index: int) -> str:
        names = input_names(self.op, self.opset, self.domain)
        return names[min(index, len(names) - 1)] if names else f"input {index}"

    def type_variable(self, index: int) -> str:
        formals = self.schema.inputs if self.schema else []
        return formals[min(index, len(formals) - 1)].type_str if formals else self.input_name(index)

    def allows(self, index: int, kind: str) -> bool:
        """Whether the spec lets an input have an element type. Without a schema, floats may be halved."""
        if self.schema is None:
            return kind == "float16" and self.operands[index].is_float
        return f"tensor({kind})" in self.schema.inputs[min(index, len(self.schema.inputs) - 1)].types

    def amended(self, changes: str | Mapping[str, Any]) -> Sample:
        """With the fields that an entry of samples.yaml gives; a string gives the inputs."""
        changes = {"inputs": changes} if isinstance(changes, str) else changes
        fields = {key: changes[key] for key in ("attributes", "outputs", "opset", "domain") if key in changes}
        if "inputs" in changes:
            texts = changes["inputs"].split()
            fields["inputs"] = tuple(Operand.parse(text, seed) for seed, text in enumerate(texts))
        return replace(self, **fields)

    def with_inputs(self, changes: Mapping[int, Operand | None]) -> Sample:
        inputs = {**self.operands, **changes}
        count = max((index + 1 for index, operand in inputs.items() if operand), default=0)
        return replace(self, inputs=tuple(inputs.get(index) for index in range(count)))

    def with_blank(self, index: int) -> Sample:
        return replace(self, inputs=(*self.inputs[:index], None, *self.inputs[index + 1 :]))

    def with_form(self, form: str, indices: Collection[int]) -> Sample:
        return self.with_inputs({index: replace(self.operands[index], form=form) for index in indices})

    def with_attribute(self, name: str, value: Any) -> Sample:
        return replace(self, attributes={**self.attributes, name: value})

    def with_dtype(self, index: int, kind: str) -> Sample:
        """Inputs of one type variable change together, and so do floats: mixtures are probed as defects."""
        leader = self.operands[index]
        return self.with_inputs(
            {
                at: operand.cast(kind)
                for at, operand in self.operands.items()
                if self.type_variable(at) == self.type_variable(index)
                or (leader.is_float and operand.is_float and self.allows(at, kind))
            }
        )

    def at_newest_version(self) -> Sample:
        """The operator may since have gained types and attributes; a retired one stays where it is."""
        newest = find_schema(self.op, onnx.defs.onnx_opset_version(), self.domain)
        return (
            replace(self, opset=newest.since_version)
            if newest and newest.since_version > USUAL_OPSET
            else self
        )

    def at_opset(self, opset: int) -> Sample:
        """Respelled for another version of the operator, where an input may be an attribute or move."""
        schema = find_schema(self.op, opset)
        assert schema is not None
        names = input_names(self.op, opset)
        attributes = {name: value for name, value in self.attributes.items() if name in schema.attributes}
        inputs = {
            names.index(name): Operand(np.array(value, np.float32), "constant")
            for name, value in self.attributes.items()
            if name in names
        }
        for index, operand in self.operands.items():
            name = self.input_name(index)
            if formal := schema.attributes.get(name.lower().removeprefix("constant_")):
                is_list = formal.type in (schema.AttrType.INTS, schema.AttrType.FLOATS)
                attributes[formal.name] = operand.array.tolist() if is_list else operand.array.item()
            elif name in names and self.input_name(index - 1) != name:
                inputs[names.index(name)] = operand
            elif index < schema.max_input:
                inputs[index] = operand
        if self.op == "Resize" and opset in (11, 12):
            inputs.setdefault(1, Operand(np.zeros(0, np.float32), "constant"))
        return replace(self, inputs=(), attributes=attributes, opset=opset).with_inputs(inputs)

    def case(self) -> Case:
        graph = _Graph(self.symbolic)
        inputs = [
            graph.supply(f"x{at}", operand) if operand else "" for at, operand in enumerate(self.inputs)
        ]
        outputs = [f"y{index}" for index in range(self.outputs)]
        attributes = {name: _attribute(value) for name, value in self.attributes.items()}
        graph.nodes.append(helper.make_node(self.op, inputs, outputs, domain=self.domain, **attributes))
        returned = outputs if self.returned is None else [outputs[self.returned]]
        results = [helper.make_empty_tensor_value_info(name) for name in returned]
        opsets = [
            helper.make_opsetid("", self.opset),
            *[helper.make_opsetid(self.domain, 1)] * bool(self.domain),
        ]
        proto = helper.make_graph(graph.nodes, self.op, graph.inputs, results, graph.initializers)
        model = helper.make_model(proto, opset_imports=opsets, ir_version=10)
        return Case(model, [graph.feeds], keep_params=bool(graph.initializers))


def _attribute(value: Any) -> Any:
    operand = Operand.parse(value) if isinstance(value, str) else None
    return numpy_helper.from_array(operand.array) if operand else value


@dataclass
class _Graph:
    symbolic: Collection[int]
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    inputs: list[onnx.ValueInfoProto] = field(default_factory=list)
    initializers: list[onnx.TensorProto] = field(default_factory=list)
    feeds: Feeds = field(default_factory=dict)

    def supply(self, name: str, operand: Operand) -> str:
        """Adds what it takes for a value to reach the importer in its form."""
        array = operand.array
        match operand.form:
            case "constant":
                return self.constant(name, array)
            case "parameter":
                self.initializers.append(numpy_helper.from_array(array, name))
                return name
            case "sequence":
                parts = [self.feed(f"{name}_{index}", array + index) for index in range(3)]
                return self.add("SequenceConstruct", parts, name)
            case "shape":
                return self.add(
                    "Shape", [self.feed(f"{name}_source", np.zeros(abs(array).tolist(), bool))], name
                )
            case "scalar":
                source = self.feed(f"{name}_source", np.zeros(abs(int(array.item())), bool), [name])
                picked = [
                    self.add("Shape", [source], f"{name}_shape"),
                    self.constant(f"{name}_at", np.array(0)),
                ]
                to = helper.np_dtype_to_tensor_dtype(array.dtype)
                return self.add("Cast", [self.add("Gather", picked, f"{name}_size")], name, to=to)
            case "unshaped":
                bounds = [self.feed(f"{name}_{at}", np.array([at])) for at in (0, len(array))]
                return self.add("Slice", [self.feed(f"{name}_whole", array), *bounds], name)
        return self.feed(name, array)

    def feed(self, name: str, array: np.ndarray, shape: list[str] | None = None) -> str:
        sizes = shape or [f"n{size}" if size in self.symbolic else size for size in array.shape]
        self.inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), sizes)
        )
        self.feeds[name] = array
        return name

    def constant(self, name: str, array: np.ndarray) -> str:
        return self.add("Constant", [], name, value=numpy_helper.from_array(array))

    def add(self, op: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output
