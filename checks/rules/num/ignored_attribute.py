from ....config.profile import WRONG_RESULTS, Operator
from ...converter import ConverterRule, attribute_fault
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

    def find(self, site: Site, operator: Operator) -> Problem | None:
        if found := attribute_fault(site, operator, WRONG_RESULTS):
            message = f"TVM gives a wrong result for {site.node.op} with {found[0]}"
            return Problem(message, "express the same without that attribute", Effect.RESULT)
        return None
