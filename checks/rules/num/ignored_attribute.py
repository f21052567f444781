from ....config.profile import WRONG_RESULTS, Operator
from ....graph.node import Node
from ...converter import ConverterRule, attribute_fault, defect
from ...rule import Effect, Problem
from ...site import Site


class IgnoredAttribute(ConverterRule):
    """TVM accepts the attribute, but does not compute what it asks for.

    ## Why it matters

    The model imports and builds without a word, and gives other values than ONNX defines. `SpaceToDepth`
    ignores `mode`, `RoiAlign` takes another maximum, and `BatchNormalization` gets training mode wrong.

    ## Example

    ```
    y = SpaceToDepth<blocksize=2, mode="CRD">(x)
    ```

    ## What to do

    Run with `--fix`, or write the computation with simpler operators. Export PyTorch models after
    `model.eval()`.
    """

    code = "NUM001"
    ops = ("Reshape",)
    facts = ("attributes",)

    def find(self, site: Site, operator: Operator) -> Problem | None:
        if found := attribute_fault(site, operator, WRONG_RESULTS):
            message = f"TVM gives a wrong result for {site.node.op} with {found[0]}"
            return Problem(message, "express the same without that attribute", Effect.RESULT)
        if site.node.op == "Reshape" and site.node.attribute("allowzero") and _sets_a_size_to_zero(site.node):
            message = "TVM ignores allowzero on Reshape, and copies a size where the shape has 0"
            return defect(site, "reshape-ignores-allowzero", message, "write -1 in place of the 0", 1)
        return None


def _sets_a_size_to_zero(node: Node) -> bool:
    old = node.operand(0).dims
    return any(
        size == 0 and old[axis : axis + 1] != (0,) for axis, size in enumerate(node.argument("shape") or ())
    )
