"""Measures which element types TVM handles."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import onnx

from ...graph.node import find_schema
from .case import Case
from .outcomes import faults, outcome
from .sample import OLDEST_OPSET, Operand, Sample, dtype_number, dtype_of

ByFault = dict[str, list[str]]

HALVES = ("float16", "bfloat16")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
COMMON = (*HALVES, "float", "double", *INTEGERS, "bool")
RARE = tuple(kind for kind in map(str.lower, onnx.TensorProto.DataType.keys()[1:]) if kind not in COMMON)


def probe_storage(place: str) -> ByFault:
    """The types that an `input` or an `initializer` cannot have, even if it is only transposed."""
    found = {}
    for kind in RARE:
        array = np.array([[1, 1]]).astype(str if kind == "string" else int).astype(dtype_of(kind))
        sample = Sample("Transpose", (Operand(array, "tensor" if place == "input" else "constant"),))
        found[kind] = outcome(replace(sample.case(), expected=[array.T]))
    if place == "initializer":
        found["sparse"] = outcome(_sparse_case())
    return _by_fault({kind: fault for kind, fault in found.items() if fault != "ok"})


def _sparse_case() -> Case:
    """ONNX's text syntax has no sparse tensors, so this cannot be a defect file."""
    case = Sample("Relu", (Operand(np.ones(1, np.float32), "parameter"),)).case()
    graph, places = case.model.graph, onnx.numpy_helper.from_array(np.array([0]))
    graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(graph.initializer.pop(), places, [2]))
    return case


def probe_dtypes(sample: Sample, *, with_rare: bool, result_attribute: str | None) -> dict[str, ByFault]:
    """By the first input of each type variable, and by the output if an attribute sets its type."""
    kinds = [kind for kind in (*COMMON, *RARE * with_rare) if kind != "string"]
    leaders: dict[str, int] = {}
    for index, operand in sample.operands.items():
        leaders.setdefault("float" if operand.is_float else sample.type_variable(index), index)
    found = {sample.input_name(index): faults(_retyped(sample, index, kinds)) for index in leaders.values()}
    if result_attribute and sample.schema:
        bare = replace(sample, inputs=sample.inputs[: sample.schema.min_input])
        results = (
            (kind, bare.with_attribute(result_attribute, dtype_number(kind))) for kind in (*kinds, "string")
        )
        found[sample.schema.outputs[0].name] = faults(results)
    return {name: fact for name, outcomes in found.items() if (fact := _by_fault(outcomes))}


def probe_older_dtypes(older: Sample, known: Mapping[str, ByFault]) -> dict[str, ByFault]:
    """The first input's facts for an older version, if it handles fewer float types than is `known`."""
    if not older.operands or not older.operands[0].is_float:
        return {}
    name = older.input_name(0)
    before = {kind: fault for fault, kinds in known.get(name, {}).items() for kind in kinds}
    kinds = (kind for kind in ("float16", "double") if older.allows(0, kind) and kind not in before)
    more = faults((kind, older.with_dtype(0, kind)) for kind in kinds)
    return {name: _by_fault(before | more)} if _by_fault(more) else {}


def _retyped(sample: Sample, index: int, kinds: Iterable[str]) -> Iterator[tuple[str, Sample]]:
    """Each type in the newest version that allows it: a few versions took types away."""
    opsets = range(sample.opset, OLDEST_OPSET - 1, -1) if sample.schema else ()
    older = [sample.at_opset(opset) for opset in opsets if find_schema(sample.op, opset)]
    versions = [sample, *(version for version in older if index in version.operands)]
    for kind in kinds:
        version = next((version for version in versions if version.allows(index, kind)), None)
        if version and dtype_of(kind) != sample.operands[index].array.dtype:
            yield kind, version.with_dtype(index, kind)


def _by_fault(found: Mapping[str, str]) -> ByFault:
    # Half precision misses the tolerance by rounding alone, now and then, and differently on each CPU.
    found = {kind: fault for kind, fault in found.items() if not (kind in HALVES and fault == "values")}
    return {fault: [kind for kind in found if found[kind] == fault] for fault in sorted(set(found.values()))}
