"""What stock TVM does with a case. It runs in a forked child, since a built model can crash or hang."""

import faulthandler
import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Literal, NamedTuple, cast

import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.target import Target

from .case import Case, fed_inputs
from .reference import difference, flatten, trials

Stage = Literal["ok", "reference", "import", "build", "run", "mismatch"]

PATIENCE_SECONDS = 120


class Verdict(NamedTuple):
    stage: Stage
    """Where it went wrong. `reference` says nothing of TVM: no runtime could give the expected results."""
    detail: str = ""
    """For a mismatch it starts with `shape`, `dtype` or `values`."""


def run_stock(case: Case, *, import_only: bool = False) -> Verdict:
    """Imports the model, builds it for llvm, runs it on each set of feeds and compares with the reference."""
    child = _children.pop(os.getpid(), None) or _Child()
    verdict, is_alive = child.judge(case, import_only)
    # A kernel that went wrong may have written out of bounds, so its process is not used again.
    if is_alive and verdict.stage not in ("run", "mismatch"):
        _children[os.getpid()] = child
    else:
        child.end()
    return verdict


class _Child:
    def __init__(self) -> None:
        self.connection, far_end = Pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.pid = os.fork()
        if self.pid == 0:
            try:
                self.connection.close()
                _silence()
                while True:
                    case, import_only = far_end.recv()
                    far_end.send(_judge(case, import_only, far_end.send))
            finally:
                os._exit(0)
        far_end.close()

    def judge(self, case: Case, import_only: bool) -> tuple[Verdict, bool]:
        """The verdict, and whether the child outlived the case."""
        self.connection.send((case, import_only))
        stage: Stage = "reference"
        with suppress(EOFError):
            while self.connection.poll(PATIENCE_SECONDS):
                if isinstance(message := self.connection.recv(), Verdict):
                    return message, True
                stage = message
            return Verdict(stage, "timed out"), False
        return Verdict(stage, "crashed"), False

    def end(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.connection.close()


# By the parent's id, so that a fork of the caller does not share its child.
_children: dict[int, _Child] = {}


def _silence() -> None:
    os.environ["TVM_NUM_THREADS"] = "1"
    faulthandler.disable()
    warnings.simplefilter("ignore")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)


def _judge(case: Case, import_only: bool, announce: Callable[[Stage], None]) -> Verdict:
    stage: Stage = "reference"
    try:
        expectations = [] if import_only else trials(case)
        announce(stage := "import")
        # TVM's annotations for the model and the device are wrong.
        module = from_onnx(cast(Any, case.model), keep_params_in_input=case.keep_params)
        if import_only:
            return Verdict("ok")
        announce(stage := "build")
        module, params = relax.frontend.detach_params(relax.transform.DecomposeOpsForInference()(module))
        executable = tvm.compile(module, target=Target("llvm"))
        announce(stage := "run")
        main = relax.VirtualMachine(executable, cast(Any, tvm.cpu()))["main"]
        for feeds, expected in expectations:
            arguments = [tvm.runtime.tensor(feeds[value.name]) for value in fed_inputs(case.model)]
            if why := difference(list(flatten(main(*arguments, *params.get("main", [])))), expected):
                return Verdict("mismatch", why)
    except Exception as error:
        return Verdict(stage, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")
    return Verdict("ok")
