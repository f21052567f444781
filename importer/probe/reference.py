"""The results that a model should give, and how others differ from them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from .case import Case, Feeds

Trial = tuple[Feeds, Sequence[np.ndarray]]


def trials(case: Case) -> list[Trial]:
    """Each set of feeds with its expected results. Raises if there are none for the first set."""
    first, *others = case.feeds
    if case.expected is not None:
        return [(first, case.expected)]
    run = _runner(case.original or case.model)
    found: list[Trial] = [(first, run(first))]
    for feeds in others:
        with suppress(Exception):
            found.append((feeds, run(feeds)))
    return found


def runtime_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession | None:
    """None if ONNX Runtime refuses the model, or cannot exchange its types with NumPy."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    with suppress(Exception):
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        ends = [*session.get_inputs(), *session.get_outputs()]
        if not any(re.search(r"bfloat|float[468]e|int[24]\b", end.type) for end in ends):
            return session
    return None


def _runner(model: onnx.ModelProto) -> Callable[[Feeds], list[np.ndarray]]:
    """ONNX Runtime, or onnx's own evaluator for a valid model whose types or opset it lacks."""
    if session := runtime_session(model):
        return lambda feeds: list(flatten(session.run(None, feeds)))
    outputs = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph.output
    evaluator = ReferenceEvaluator(model)

    def evaluate(feeds: Feeds) -> list[np.ndarray]:
        # The evaluator lets NumPy widen some results.
        return [
            array.astype(onnx.helper.tensor_dtype_to_np_dtype(kind)) if kind else array
            for output, result in zip(outputs, evaluator.run(None, feeds), strict=True)
            for kind in [output.type.tensor_type.elem_type]
            for array in flatten(result)
        ]

    return evaluate


def flatten(value: Any) -> Iterator[np.ndarray]:
    """The arrays in a result of either runtime."""
    if hasattr(value, "numpy"):
        yield value.numpy()
    elif isinstance(value, np.ndarray | np.generic | int | float):
        yield np.asarray(value)
    elif type(value).__name__.startswith("Shape"):
        yield np.array(list(value), np.int64)
    else:
        for item in value:
            yield from flatten(item)


def difference(got: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> str | None:
    """Starts with what differs: `shape`, `dtype` or `values`."""
    if len(got) != len(expected):
        return f"shape of the result is {len(got)} tensors, expected {len(expected)}"
    for ours, theirs in zip(got, expected, strict=True):
        if ours.shape != theirs.shape:
            return f"shape {ours.shape}, expected {theirs.shape}"
        if ours.dtype != theirs.dtype:
            return f"dtype {ours.dtype}, expected {theirs.dtype}"
        if not _close(ours, theirs):
            return "values differ"
    return None


def _close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if "float" not in theirs.dtype.name:
        return np.array_equal(ours, theirs)
    tolerance = 2e-2 if theirs.dtype.itemsize <= 2 else 1e-3
    return np.allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance / 5, equal_nan=True)
