"""Times scheduled libraries beside ONNX Runtime and the stock build, and prints Markdown tables.

    python benchmarks/built_models.py [NAME ...]

Each engine is timed in a process of its own, so that the threads of one do not spin against the other's.
Every output is checked against ONNX Runtime's on the original model.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from models import MODELS, model_path

NEED_FIXING = ("unet", "distilgpt2")
THREADS = (1, 2)
SECONDS = 2.0

Timing = tuple[float, np.ndarray]
"""The shortest run, and its first output."""


def in_process(threads: int, function: Callable[..., Any], *arguments: Any) -> Any:
    os.environ["TVM_NUM_THREADS"] = str(threads)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def fastest(run: Callable[[], Any], seconds: float) -> float:
    # With one thread, CPU time is the same on a quiet machine, and holds up on a busy one.
    clock = time.thread_time if os.environ["TVM_NUM_THREADS"] == "1" else time.perf_counter
    times, end = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def build(model: Path, library: Path, scheduled: bool) -> float:
    """Writes the library. Returns the seconds from the imported module to machine code."""
    import onnx
    import tvm
    from onnxlint.importer.schedule import host_target, schedule
    from tvm.relax.frontend.onnx import from_onnx

    mod = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(model)))
    target, start = host_target() if scheduled else tvm.target.Target("llvm"), time.process_time()
    executable = tvm.compile(schedule(mod, target) if scheduled else mod, target=target)
    tvm.relax.VirtualMachine(executable, tvm.cpu())  # LLVM generates machine code on first use
    seconds = time.process_time() - start
    executable.export_library(str(library))
    return seconds


def time_library(name: str, library: Path, seconds: float) -> list[Timing]:
    import tvm
    import tvm.relax

    main = tvm.relax.VirtualMachine(tvm.runtime.load_module(str(library)), tvm.cpu())["main"]
    timings = []
    for size in MODELS[name].sizes:
        inputs, outputs = list(map(tvm.runtime.tensor, MODELS[name].feeds(*size).values())), {}
        best = fastest(lambda inputs=inputs, outputs=outputs: outputs.update(last=main(*inputs)), seconds)
        timings.append((best, outputs["last"].numpy()))
    return timings


def time_reference(name: str, threads: int) -> list[Timing]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(str(model_path(name)), options)
    timings = []
    for size in MODELS[name].sizes:
        feeds = MODELS[name].feeds(*size)
        best = fastest(lambda feeds=feeds: session.run(None, feeds), SECONDS)
        timings.append((best, session.run(None, feeds)[0]))
    return timings


def checked_error(got: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference, as a share of the largest output."""
    error = float(abs(got - expected).max() / abs(expected).max())
    if got.shape != expected.shape or not error < 1e-4:
        sys.exit(f"The output differs from ONNX Runtime's by {error:.1e} of its largest value")
    return error


def measure(name: str, folder: Path) -> tuple[list[list[str]], list[str]]:
    """A row of latencies for each size, and a row of build figures."""
    model, library, stock = model_path(name), folder / "scheduled.so", folder / "stock.so"
    if name in NEED_FIXING:
        fix = [
            sys.executable,
            "-m",
            "onnxlint",
            model,
            "--fix",
            "--until",
            "lint",
            "-o",
            folder / "fixed.onnx",
        ]
        subprocess.run(fix, check=True, stdout=subprocess.DEVNULL)
        model = folder / "fixed.onnx"
    seconds, stock_seconds = (in_process(1, build, model, each, each == library) for each in (library, stock))

    rows = [[name, "×".join(map(str, size))] for size in MODELS[name].sizes]
    for row, (slow, _) in zip(rows, in_process(1, time_library, name, stock, 0), strict=True):
        row.append(f"{slow * 1000:.0f}")
    errors = []
    for threads in THREADS:
        ours = in_process(threads, time_library, name, library, SECONDS)
        theirs = in_process(threads, time_reference, name, threads)
        for row, (own, got), (other, expected) in zip(rows, ours, theirs, strict=True):
            row += [f"{own * 1000:.1f}", f"{other * 1000:.1f}", f"**{own / other:.2f}**"]
            errors.append(checked_error(got, expected))
    megabytes = (f"{each.stat().st_size / 1e6:.0f}" for each in (library, stock))
    times = [f"{seconds:.1f}", f"{stock_seconds:.1f}", f"**{seconds / stock_seconds:.2f}**"]
    return rows, [name, *times, *megabytes, f"{max(errors):.0e}"]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    latencies, builds = [], []
    for name in sys.argv[1:] or MODELS:
        with TemporaryDirectory() as folder:
            rows, figures = measure(name, Path(folder))
        latencies += rows
        builds.append(figures)
    header = ["model", "input", "stock, ms"]
    for threads in THREADS:
        header += [f"{threads} thread{'s' * (threads > 1)}, ms", "ONNX Runtime, ms", "ratio"]
    print_table(header, latencies)
    print_table(["model", "build, s", "stock, s", "ratio", "library, MB", "stock, MB", "error"], builds)


if __name__ == "__main__":
    main()
