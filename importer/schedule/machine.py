"""What the rules need to know about the CPU they build for."""

from tvm.target import Target, codegen


def host_target() -> Target:
    """The llvm target of this machine, with all its instructions."""
    return Target({"kind": "llvm", "mcpu": codegen.llvm_get_system_cpu()})
