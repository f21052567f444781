"""The order in which the rules run."""

from tvm import IRModule, relax
from tvm.target import Target


def schedule(mod: IRModule, target: Target) -> IRModule:
    """Returns a module that computes what `mod` does, ready for `tvm.compile(..., target=target)`."""
    with target:
        return relax.transform.CanonicalizeBindings()(mod)
