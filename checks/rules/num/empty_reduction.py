from ....config.profile import Operator
from ...converter import ConverterRule, defect
from ...rule import Problem
from ...site import Site
from ...sums import summed_dims

_NOT_ZERO = ("ReduceProd", "ReduceMin", "ReduceMax", "ReduceLogSum", "ReduceLogSumExp")


class EmptyReduction(ConverterRule):
    """A reduction or a matrix product runs over an axis of size 0.

    ## Why it matters

    ONNX defines the result: 0 for a sum, 1 for a product, minus infinity for a maximum. TVM sets the
    starting value in the first step of the loop, so with no steps the result is whatever the memory held.

    Fresh memory is often zero, so for sums this is a warning: such a model may pass a test and still fail
    later.

    ## Example

    ```
    y = ReduceProd(x, one)  # x is [2,0]
    ```

    ## What to do

    Replace the node with a constant of the defined result.
    """

    code = "NUM011"
    ops = (
        *_NOT_ZERO,
        "ReduceSum",
        "ReduceSumSquare",
        "ReduceL1",
        "ReduceL2",
        "ReduceMean",
        "MatMul",
        "MatMulInteger",
        "Gemm",
    )

    def find(self, site: Site, operator: Operator) -> Problem | None:
        node = site.node
        if 0 not in summed_dims(node) or 0 in node.outputs[0].dims:
            return None
        return defect(
            site,
            "empty-reduction-is-uninitialised",
            f"{node.op} runs over an empty axis, so TVM leaves its result uninitialised",
            "replace it with a constant",
            severity="error" if node.op in _NOT_ZERO else "warning",
        )
