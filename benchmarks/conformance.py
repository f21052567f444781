"""Compares the static verdict, or the fixed models, with real TVM on ONNX's operator conformance suite.

    python benchmarks/conformance.py [--fix]

It takes the cases whose inputs and outputs are plain tensors, as they are and then frozen: with all inputs
but the first turned into initializers, as exporters write them. Cases that feed NaN or infinity are left out.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import onnx
from agreement import compare
from cases import is_finite
from mending import mend
from onnx.backend.test.case.node import collect_testcases
from onnxlint.importer.probe.case import Case


def is_plain(value: object) -> bool:
    return (
        isinstance(value, np.ndarray | np.generic)
        and value.dtype.kind in "fiub"
        and value.dtype.isbuiltin == 1
    )


def suite() -> Iterator[tuple[str, Case]]:
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    for test in tests:
        inputs, outputs = test.data_sets[0]
        if all(map(is_plain, (*inputs, *outputs))):
            feeds = {
                value.name: np.asarray(array)
                for value, array in zip(test.model.graph.input, inputs, strict=True)
            }
            yield test.name, Case(test.model, [feeds], expected=[np.asarray(array) for array in outputs])


def frozen(case: Case) -> Case:
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    first, *others = case.feeds[0].items()
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in others)
    del model.graph.input[1:]
    return replace(case, model=model, feeds=[dict([first])])


def main() -> None:
    as_is = dict(suite())
    freezable = (name for name, case in as_is.items() if len(case.feeds[0]) > 1 and "expanded" not in name)
    suites = {"as is": as_is, "frozen": {name: frozen(as_is[name]) for name in freezable}}
    for title in ["frozen"] if "--fix" in sys.argv else suites:
        finite = (item for item in suites[title].items() if is_finite(item[1]))
        print(f"{title}, {mend(finite) if '--fix' in sys.argv else compare(finite)}")


if __name__ == "__main__":
    main()
