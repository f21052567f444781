from ....config.profile import WRONG_RESULTS, Operator
from ...converter import ConverterRule, dtype_name, is_folded, is_only_cast
from ...rule import Effect, Problem
from ...site import Site


class WrongResultType(ConverterRule):
    """For this element type, TVM's result has another type or value than ONNX defines.

    ## Why it matters

    `OneHot` always gives 64-bit values, and `ReduceMean` widens integers. The model then returns the wrong
    type, or stops at the next operator that needs two types to match.

    ## Example

    ```
    y = OneHot(indices, depth, values)  # values is float; TVM gives double
    ```

    ## What to do

    Run with `--fix`, or `Cast` the result to the type that it should have. ONNX sees a no-op, and TVM
    converts.
    """

    code = "NUM003"

    def find(self, site: Site, operator: Operator) -> Problem | None:
        node, result = site.node, site.node.outputs[0]
        for index, value in enumerate(node.inputs if operator.dtypes else ()):
            fault = value and operator.dtype_fault(node.input_name(index), dtype_name(value.dtype))
            if (
                value
                and fault in WRONG_RESULTS
                and not is_folded(site)
                and not (fault == "dtype" and is_only_cast(result))
            ):
                subject = f"{node.op} with {node.input_name(index)} of type {dtype_name(value.dtype)}"
                if fault == "dtype":
                    message, help = (
                        f"TVM gives another type than {dtype_name(result.dtype)} for {subject}",
                        "Cast the result to that type",
                    )
                else:
                    message, help = f"TVM gives wrong values for {subject}", "compute it in another type"
                return Problem(message, help, Effect.RESULT, index)
        return None
