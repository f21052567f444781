"""Measures one operator: its sample is varied in one respect at a time, and each fault is a fact."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import onnx
import yaml

from ...config.profile import ANY_VALUE
from ...graph.node import find_schema
from .dtypes import probe_dtypes, probe_older_dtypes
from .forms import probe_forms, probe_shaped, probe_static
from .outcomes import ProbeError, faults, outcome, works
from .sample import OLDEST_OPSET, USUAL_OPSET, Operand, Sample
from .stock import run_stock

CONTRIB = "com.microsoft"
_OPTIONAL = onnx.defs.OpSchema.FormalParameterOption.Optional


@cache
def entries() -> dict[str, Mapping[str, Any]]:
    listed = yaml.safe_load(Path(__file__).with_name("samples.yaml").read_bytes())
    return {op: entry for ops, entry in listed.items() for op in ops.split()}


def base_sample(op: str) -> Sample:
    schema = find_schema(op, USUAL_OPSET)
    return Sample(op, outputs=max(schema.min_output, 1) if schema else 1).amended(entries()[op])


def probe_operator(op: str) -> dict[str, Any]:
    """The fields of its `Operator` that are not empty."""
    if op not in entries():
        raise ProbeError(f"TVM converts {op}, so samples.yaml needs a sample of it")
    if (entry := entries()[op]) is None:
        return {}
    sample = base_sample(op)
    if (verdict := run_stock(sample.case())).stage != "ok":
        raise ProbeError(f"the sample of {op} must work as it is, but gave {verdict.stage}: {verdict.detail}")
    newest = sample.at_newest_version()
    others = [newest.amended(changes) for changes in entry.get("ranks", ())]
    extras = {index: _with_extra(sample, index, extra) for index, extra in entry.get("extra", {}).items()}
    given = faults(extras.items())
    optional = _optional_inputs(sample) if sample.schema else entry.get("optional", ())
    dtypes = probe_dtypes(newest, with_rare="rare" in entry, result_attribute=entry.get("typed_by"))
    facts = {
        "domains": _domains(sample),
        "dtypes": dtypes,
        **_probe_versions(sample, dtypes),
        "ranks": _ranks(others),
        "attributes": _attributes(newest, entry.get("try", ())),
        "given": {sample.input_name(index): fault for index, fault in given.items()},
        "omitted": faults(
            (sample.input_name(at), replace(sample, inputs=sample.inputs[:at])) for at in optional
        ),
        "blank": faults((sample.input_name(at), sample.with_blank(at)) for at in optional),
        "outputs": faults(_with_outputs(sample, entry.get("most_outputs"))),
        **probe_forms(sample, others, {index: extras[index] for index in extras.keys() - given}),
        "shaped": probe_shaped(sample),
        "static": {} if "static_by_rule" in entry else probe_static(sample),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _domains(sample: Sample) -> list[str]:
    """ONNX Runtime's own domain has twins of some standard operators."""
    if sample.domain:
        return [sample.domain]
    return ["", CONTRIB] if works(replace(sample, domain=CONTRIB)) else []


def _ranks(samples: Iterable[Sample]) -> dict[int, str]:
    """The spec allows these ranks, so a refusal counts even where no reference implements them."""
    found = {}
    for sample in samples:
        if (fault := outcome(sample.case())) == "reference":
            fault = outcome(sample.case(), import_only=True)
        found[sample.operands[0].array.ndim] = fault
    return {rank: fault for rank, fault in found.items() if fault != "ok"}


def _older_versions(sample: Sample) -> Iterator[tuple[list[int], Sample]]:
    """Neighbouring versions with the same inputs and attributes share one sample."""
    schemas = (find_schema(sample.op, opset) for opset in range(OLDEST_OPSET, USUAL_OPSET + 1))
    for signature, alike in groupby(filter(None, schemas), _signature) if sample.schema else ():
        versions = sorted({schema.since_version for schema in alike})
        if sample.schema and signature != _signature(sample.schema):
            yield versions, sample.at_opset(max(versions[0], OLDEST_OPSET))


def _probe_versions(sample: Sample, dtypes: Mapping[str, Any]) -> dict[str, Any]:
    opsets, older_dtypes = {}, {}
    for versions, older in _older_versions(sample):
        if (fault := outcome(older.case())) not in ("ok", "reference"):
            opsets |= dict.fromkeys(versions, fault)
        elif more := probe_older_dtypes(older, dtypes):
            older_dtypes |= dict.fromkeys(versions, more)
    return {"opsets": opsets, "older_dtypes": older_dtypes}


def _signature(schema: onnx.defs.OpSchema) -> tuple:
    return [(formal.name, formal.option) for formal in schema.inputs], sorted(schema.attributes)


def _attributes(sample: Sample, attempts: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, str]]:
    found = {}
    for attempt in attempts:
        name, values = next(iter(attempt.items()))
        is_choice = isinstance(values, list) and isinstance(values[0], str)
        choices = {value: value for value in values} if is_choice else {ANY_VALUE: values}
        start = sample.amended(attempt)
        found[name] = faults((key, start.with_attribute(name, value)) for key, value in choices.items())
    return {name: fact for name, fact in found.items() if fact}


def _with_extra(sample: Sample, index: int, extra: str | Mapping[str, Any]) -> Sample:
    if isinstance(extra, str):
        return sample.with_inputs({index: Operand.parse(extra)})
    return sample.amended(extra)


def _optional_inputs(sample: Sample) -> list[int]:
    formals = sample.schema.inputs if sample.schema else []
    return [at for at, formal in enumerate(formals) if formal.option == _OPTIONAL and at in sample.operands]


def _with_outputs(sample: Sample, most: int | None) -> Iterator[tuple[str, Sample]]:
    names = [formal.name for formal in sample.schema.outputs] if sample.schema else []
    for index in range(sample.outputs, most or len(names)):
        yield names[index] if names else f"output {index}", replace(sample, outputs=index + 1, returned=index)
