"""A team's own rule for onnxlint."""

from collections.abc import Mapping
from typing import Any, ClassVar

from onnxlint.checks.rule import NodeRule, Problem
from onnxlint.checks.site import Site


class LargeKernel(NodeRule):
    """A convolution's kernel is larger than the team's accelerator takes.

    ## Why it matters

    Such a convolution falls back to the CPU.

    ## What to do

    Stack smaller convolutions instead.
    """

    code = "TEAM001"
    severity = "warning"
    ops = ("Conv",)
    defaults: ClassVar[Mapping[str, Any]] = {"largest": 7}

    def check(self, site: Site) -> Problem | None:
        kernel = site.node.operand(1).dims[2:]
        if any(isinstance(size, int) and size > self.options["largest"] for size in kernel):
            return Problem(f"the kernel is {'×'.join(map(str, kernel))}", "stack smaller convolutions")
        return None
