from ....config.profile import Operator
from ...converter import ConverterRule, effect_of
from ...rule import Problem
from ...site import Site


class UnsupportedOpset(ConverterRule):
    """TVM's converter does not know this version of the operator.

    ## Why it matters

    When an operator changes, attributes become inputs and inputs move. Some converters read only one of
    those spellings, whatever the model's opset, so they fail on the other or use a default in its place.

    ## Example

    ```
    <opset_import: ["" : 9]>
    y = Slice<starts=[1], ends=[3]>(x)
    ```

    ## What to do

    Run with `--fix`, or export at opset 17 or later.
    """

    code = "OPS003"
    ops = ()
    facts = ("opsets",)

    def find(self, site: Site, operator: Operator) -> Problem | None:
        node = site.node
        fault = operator.opsets.get(node.schema.since_version) if node.schema else None
        return fault and Problem(
            f"TVM cannot read {node.op} as opset {node.opset} spells it",
            "export at opset 17 or later",
            effect_of(fault),
        )
