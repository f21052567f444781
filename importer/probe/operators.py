"""Measures one operator: its sample is varied in one respect at a time, and each fault is a fact."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import yaml

from ...config.profile import ANY_VALUE, USUAL_FORMS
from ...graph.node import find_schema
from .case import Case
from .sample import USUAL_OPSET, Operand, Sample, dtype_of
from .stock import run_stock

Facts = dict[str, Any]
Key = TypeVar("Key")

OLDEST_OPSET = 7
FLOATS = ("float16", "bfloat16", "float", "double")
DTYPES = (*FLOATS, "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool")
RARE_DTYPES = tuple(
    name.lower() for name in onnx.TensorProto.DataType.keys()[1:] if name.lower() not in DTYPES
)
WRONG = ("shape", "dtype", "values")


class ProbeError(Exception):
    """The probe cannot measure something, so a maintainer has to mend a sample or a defect."""


@cache
def entries() -> dict[str, Mapping[str, Any]]:
    listed = yaml.safe_load(Path(__file__).with_name("samples.yaml").read_bytes())
    return {op: entry for ops, entry in listed.items() for op in ops.split()}


def outcome(case: Case, *, import_only: bool = False) -> str:
    """`ok`, a `Fault`, or `reference` for a model that no runtime takes."""
    stage, detail = run_stock(case, import_only=import_only)
    return detail.split()[0] if stage == "mismatch" else stage


def faults(variants: Iterable[tuple[Key, Sample]]) -> dict[Key, str]:
    outcomes = ((key, outcome(sample.case())) for key, sample in variants)
    return {key: found for key, found in outcomes if found not in ("ok", "reference")}


def by_fault(found: Mapping[str, str]) -> dict[str, list[str]]:
    return {fault: [key for key in found if found[key] == fault] for fault in sorted(set(found.values()))}


def base_sample(op: str) -> Sample:
    schema = find_schema(op, USUAL_OPSET)
    return Sample(op, outputs=max(schema.min_output, 1) if schema else 1).amended(entries()[op])


def probe_operator(op: str) -> Facts:
    if op not in entries():
        return {}
    entry, sample = entries()[op], base_sample(op)
    if (verdict := run_stock(sample.case())).stage != "ok":
        raise ProbeError(f"the sample of {op} must work as it is, but gave {verdict.stage}: {verdict.detail}")
    others = [sample.amended(changes) for changes in entry.get("ranks", ())]
    extras = dict(_with_extras(sample, entry.get("extra", {})))
    given = faults(extras.items())
    forms = _forms(sample, others, [(index, extra) for index, extra in extras.items() if index not in given])
    facts = {
        "domain": sample.domain,
        "opsets": _opsets(sample),
        "dtypes": _dtypes(sample),
        "ranks": faults((other.operands[0].array.ndim, _newest(other)) for other in others),
        "attributes": _attributes(sample, entry.get("try", ())),
        "given": {sample.input_name(index): fault for index, fault in given.items()},
        "omitted": faults(_omissions(sample, entry.get("optional", ()))),
        "outputs": faults(_with_outputs(sample, entry.get("most_outputs"))),
        "accepts": {
            name: good
            for name, found in forms.items()
            if (good := _forms_giving(found, ["ok"])) != list(USUAL_FORMS)
        },
        "misreads": {name: bad for name, found in forms.items() if (bad := _forms_giving(found, WRONG))},
        "shaped": _shaped(sample),
        "static": _static(sample),
    }
    return {name: fact for name, fact in facts.items() if fact}


def probe_dtypes(place: str) -> Facts:
    """The element types that an `input` or an `initializer` cannot have, even if it is only transposed."""
    found = {}
    for kind in RARE_DTYPES:
        array = np.array([[1, 1]]).astype(str if kind == "string" else int).astype(dtype_of(kind))
        sample = Sample("Transpose", (Operand(array, "tensor" if place == "input" else "constant"),))
        found[kind] = outcome(replace(sample.case(), expected=[array.T]))
    return by_fault({kind: fault for kind, fault in found.items() if fault != "ok"})


def _newest(sample: Sample) -> Sample:
    """In the newest opset, which may allow more, unless the sample is of a retired operator."""
    return (
        replace(sample, opset=onnx.defs.onnx_opset_version())
        if sample.opset == USUAL_OPSET
        and sample.schema
        and find_schema(sample.op, onnx.defs.onnx_opset_version()).since_version > USUAL_OPSET
        else sample
    )


def _opsets(sample: Sample) -> dict[int, str]:
    """Neighbouring versions with the same inputs and attributes are probed once."""
    if sample.domain:
        return {}
    schemas = (find_schema(sample.op, opset) for opset in range(OLDEST_OPSET, USUAL_OPSET + 1))
    found = {}
    for signature, alike in groupby(filter(None, schemas), _signature):
        versions = sorted({schema.since_version for schema in alike})
        if signature != _signature(sample.schema):
            variant = sample.at_opset(max(versions[0], OLDEST_OPSET))
            found |= faults((version, variant) for version in versions[:1])
            found |= dict.fromkeys(versions, found[versions[0]]) if versions[0] in found else {}
    return found


def _signature(schema: Any) -> tuple:
    return [(formal.name, formal.option) for formal in schema.inputs], sorted(schema.attributes)


def _allowed(sample: Sample, index: int) -> tuple[str, Iterable[str]]:
    """An input's type variable and the element types that it stands for."""
    if (schema := sample.schema) is None:
        return sample.operands[index].array.dtype.name, ["float16"] * (
            sample.operands[index].array.dtype.kind == "f"
        )
    formal = schema.inputs[min(index, len(schema.inputs) - 1)]
    return formal.type_str, [kind for kind in DTYPES if f"tensor({kind})" in formal.types]


def _retyped(sample: Sample, indices: Iterable[int], kind: str) -> Sample:
    return sample.with_inputs({index: sample.operands[index].cast(kind) for index in indices})


def _with_dtype(sample: Sample, index: int, kind: str) -> Sample:
    """Inputs of one type variable change together, and so do all floats: mixtures are probed as defects."""
    floats = [at for at, operand in sample.operands.items() if operand.array.dtype.kind == "f"]
    peers = [
        at
        for at in sample.operands
        if _allowed(sample, at)[0] == _allowed(sample, index)[0]
        or (index in floats and at in floats and kind in _allowed(sample, at)[1])
    ]
    return _retyped(sample, peers, kind)


def _dtypes(sample: Sample) -> Facts:
    sample = _newest(sample)
    leaders: dict[str, int] = {}
    for index, operand in sample.operands.items():
        leaders.setdefault("float" if operand.array.dtype.kind == "f" else _allowed(sample, index)[0], index)
    found = {}
    for index in leaders.values():
        kinds = [
            kind
            for kind in _allowed(sample, index)[1]
            if dtype_of(kind) != sample.operands[index].array.dtype
        ]
        found[sample.input_name(index)] = by_fault(
            faults((kind, _with_dtype(sample, index, kind)) for kind in kinds)
        )
    return {name: fact for name, fact in found.items() if fact}


def _attributes(sample: Sample, attempts: Iterable[Mapping[str, Any]]) -> Facts:
    found = {}
    for attempt in attempts:
        name, values = next(iter(attempt.items()))
        start = sample.amended(attempt)
        is_choice = isinstance(values, list) and isinstance(values[0], str)
        choices = {value: value for value in values} if is_choice else {ANY_VALUE: values}
        found[name] = faults(
            (key, _newest(replace(start, attributes={**start.attributes, name: value})))
            for key, value in choices.items()
        )
    return {name: fact for name, fact in found.items() if fact}


def _with_extras(sample: Sample, extras: Mapping[int, Any]) -> Iterator[tuple[int, Sample]]:
    for index, extra in extras.items():
        yield (
            index,
            sample.with_inputs({index: Operand.parse(extra)})
            if isinstance(extra, str)
            else sample.amended(extra),
        )


def _omissions(sample: Sample, optional: Iterable[int]) -> Iterator[tuple[str, Sample]]:
    if sample.schema and not sample.domain:
        optional = (at for at, formal in enumerate(sample.schema.inputs) if formal.option.name == "Optional")
    for index in sample.operands.keys() & optional:
        yield sample.input_name(index), sample.with_inputs({index: None})


def _with_outputs(sample: Sample, most: int | None) -> Iterator[tuple[str, Sample]]:
    names = [formal.name for formal in sample.schema.outputs] if sample.schema else []
    for index in range(sample.outputs, most or len(names)):
        yield names[index] if names else f"output {index}", replace(sample, outputs=index + 1, returned=index)


def _forms(
    sample: Sample, others: list[Sample], extras: list[tuple[int, Sample]]
) -> dict[str, dict[str, str]]:
    """For each input, the outcome in each form."""
    indices = [index for index, operand in sample.operands.items() if operand.form != "sequence"]
    holders = {index: sample for index in indices} | dict(extras)
    found: dict[int, dict[str, str]] = {index: {} for index in holders}
    for form in USUAL_FORMS:
        changed = [index for index in indices if sample.operands[index].form != form]
        all_work = len(changed) > 1 and outcome(sample.with_form(form, changed).case()) == "ok"
        for index, holder in holders.items():
            is_known = holder.operands[index].form == form or (all_work and index in changed)
            found[index][form] = "ok" if is_known else outcome(holder.with_form(form, [index]).case())
    for form, rank in (("shape", 1), ("scalar", 0)):
        for index, holder in holders.items():
            fitting = (
                s for s in (holder, *others) if index in s.operands and s.operands[index].array.ndim == rank
            )
            if variant := next(fitting, None):
                if form == "shape" and "int64" in _allowed(variant, index)[1]:
                    variant = _with_dtype(variant, index, "int64")
                if form == "scalar" or variant.operands[index].array.dtype == "int64":
                    found[index][form] = outcome(variant.with_form(form, [index]).case())
    return {
        sample.input_name(index): found[index]
        for index in sorted(found)
        if sample.input_name(index) != sample.input_name(index - 1) or not index
    }


def _forms_giving(outcomes: Mapping[str, str], wanted: Iterable[str]) -> list[str]:
    return [form for form, found in outcomes.items() if found in wanted]


def _shaped(sample: Sample) -> list[str]:
    names = (
        sample.input_name(index)
        for index, operand in sample.operands.items()
        if operand.array.ndim
        and operand.form != "sequence"
        and outcome(sample.with_form("tensor", [index]).case(), import_only=True) == "ok"
        and outcome(sample.with_form("unshaped", [index]).case(), import_only=True) != "ok"
    )
    return list(dict.fromkeys(names))


def _static(sample: Sample) -> Facts:
    shapes = {
        index: operand.array.shape for index, operand in sample.operands.items() if operand.form == "tensor"
    }
    sizes = {size for shape in shapes.values() for size in shape} - {1}
    if not sizes or outcome(replace(sample, symbolic=sizes).case()) == "ok":
        return {}
    needed = faults((size, replace(sample, symbolic=[size])) for size in sizes)
    found = {
        sample.input_name(index): _axes([size in needed for size in shape]) for index, shape in shapes.items()
    }
    return {name: axes for name, axes in found.items() if axes}


def _axes(is_needed: list[bool]) -> list[int | str]:
    """Spelled so as to carry over to other ranks: a run up to the last axis is open-ended, or counts from the end."""
    rank = len(is_needed)
    start = max((axis + 1 for axis in range(rank) if not is_needed[axis]), default=0)
    tail = [] if start == rank else [-1] if 0 < start == rank - 1 else [f"{start}:"]
    return [*(axis for axis in range(start) if is_needed[axis]), *tail]
