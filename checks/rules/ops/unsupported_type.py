from ....config.profile import FAILURES, Operator
from ...converter import ConverterRule, dtype_name, effect_of, is_folded, output_name
from ...rule import Problem
from ...site import Site


class UnsupportedType(ConverterRule):
    """TVM cannot compile the operator for this element type.

    ## Why it matters

    ONNX allows the type, but the converter refuses it, or TVM has no kernel for it. Common ones are `Pow`
    of integers, `Equal` of booleans, and `Elu` or `LRN` in half precision.

    ## Example

    ```
    y = Pow(x, n)  # both int64
    ```

    ## What to do

    `Cast` the inputs to a type that works, such as `float` or `int32`, and `Cast` the result back.
    """

    code = "OPS004"

    def find(self, site: Site, operator: Operator) -> Problem | None:
        if not operator.dtypes:
            return None
        node = site.node
        places = [(index, node.input_name(index), value) for index, value in enumerate(node.inputs) if value]
        for index, name, value in (*places, (None, output_name(node, 0), node.outputs[0])):
            fault = operator.dtype_fault(name, dtype := dtype_name(value.dtype))
            if fault in FAILURES and (fault == "import" or not is_folded(site)):
                return Problem(
                    f"TVM cannot compile {node.op} with {name} of type {dtype}",
                    "compute it in another type, with a Cast on either side",
                    effect_of(fault),
                    index,
                )
        return None
