"""What the kernels need to know about the CPU they are built for."""

from typing import NamedTuple

from tvm.target import Target, codegen


class Machine(NamedTuple):
    lanes: int
    """The float32 values in a vector register."""
    registers: int


def host_target() -> Target:
    """The llvm target of this machine, with all its instructions."""
    return Target({"kind": "llvm", "mcpu": codegen.llvm_get_system_cpu()})


def machine_of(target: Target) -> Machine:
    if codegen.target_has_features("avx512f", target):
        return Machine(lanes=16, registers=32)
    if codegen.target_has_features("avx", target):
        return Machine(lanes=8, registers=16)
    triple = str(dict(target.export()).get("mtriple", codegen.llvm_get_system_triple()))
    return Machine(lanes=4, registers=32 if triple.startswith(("aarch64", "arm64")) else 16)
