"""Writes the models of lint_speed.py into a folder: python benchmarks/lint_speed_models.py FOLDER"""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from models import model_path
from onnx import TensorProto, helper

WIDTH = 1024
TABLE_ROWS = 24_414
"""A table of floats with so many rows takes 100 MB."""


def parse(signature: str, lines: list[str]) -> onnx.ModelProto:
    body = "\n".join(lines)
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> main {signature} {{ {body} }}')


def blocks(count: int, broken: int) -> onnx.ModelProto:
    """Blocks of ten nodes with a shape chain, as in a transformer. Some have an error that has a fix."""
    lines = []
    for n in range(count):
        half = "value_float = 0.5" if n < broken else "value = float {0.5}"
        lines += [
            f"shape{n} = Shape(x{n})",
            f"batch{n} = Gather(shape{n}, zero)",
            f"rows{n} = Unsqueeze(batch{n}, axes)",
            f"target{n} = Concat <axis = 0> (rows{n}, heads)",
            f"split{n} = Reshape(x{n}, target{n})",
            f"soft{n} = Softmax(split{n})",
            f"merged{n} = Reshape(soft{n}, shape{n})",
            f"half{n} = Constant <{half}> ()",
            f"scaled{n} = Mul(x{n}, half{n})",
            f"x{n + 1} = Add(merged{n}, scaled{n})",
        ]
    constants = "<int64 zero = {0}, int64[1] axes = {0}, int64[2] heads = {2, 4}>"
    return parse(f"(float[B,8] x0) => (float[B,8] x{count}) {constants}", lines)


def tables(count: int) -> onnx.ModelProto:
    """Embedding tables without their data, and one error that has a fix."""
    lines = [f"row{n} = Gather(table{n}, ids)" for n in range(count)]
    lines += [f"total = Sum({', '.join(f'row{n}' for n in range(count))})"]
    lines += ["half = Constant <value_float = 0.5> ()", "y = Mul(total, half)"]
    model = parse(f"(int64[B] ids) => (float[B,{WIDTH}] y)", lines)
    for n in range(count):
        model.graph.initializer.add(name=f"table{n}", data_type=TensorProto.FLOAT, dims=[TABLE_ROWS, WIDTH])
    return model


def table_data() -> bytes:
    return np.random.default_rng(0).random((TABLE_ROWS, WIDTH), np.float32).tobytes()


def embedded(path: Path) -> None:
    model, data = tables(16), table_data()
    for tensor in model.graph.initializer:
        tensor.raw_data = data
    onnx.save(model, path, "protobuf")


def external(path: Path) -> None:
    """All but the first table are a hole in the file, which reads as zeros and takes no disk."""
    model, data = tables(100), table_data()
    (weights := path.with_name("external.data")).write_bytes(data)
    os.truncate(weights, 100 * len(data))
    for n, tensor in enumerate(model.graph.initializer):
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": weights.name, "offset": n * len(data), "length": len(data)}.items():
            tensor.external_data.add(key=key, value=str(value))
    onnx.save(model, path, "protobuf")


def many(path: Path) -> None:
    path.mkdir(exist_ok=True)
    for n in range(1000):
        model = blocks(3, broken=0)
        helper.set_model_props(model, {"number": str(n)})
        onnx.save(model, path / f"{n}.onnx")


def of_blocks(count: int, broken: int) -> Callable[[Path], None]:
    return lambda path: onnx.save(blocks(count, broken), path, "protobuf")


WRITERS: dict[str, Callable[[Path], object]] = {
    "minilm.onnx": lambda path: shutil.copyfile(model_path("minilm"), path),
    "resnet50.onnx": lambda path: shutil.copyfile(model_path("resnet50"), path),
    "tiny.onnx": of_blocks(3, broken=0),
    "embedded.onnx": embedded,
    "external.onnx": external,
    "healthy-5000.onnx": of_blocks(500, broken=0),
    "healthy-50000.onnx": of_blocks(5000, broken=0),
    "nodes-5000.onnx": of_blocks(500, broken=1),
    "nodes-50000.onnx": of_blocks(5000, broken=1),
    "findings-500.onnx": of_blocks(500, broken=500),
    "findings-5000.onnx": of_blocks(5000, broken=5000),
    "many": many,
}

if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name, write in WRITERS.items():
        if not (folder / name).exists():
            write(partial := folder / f"{name}.partial")
            partial.rename(folder / name)
