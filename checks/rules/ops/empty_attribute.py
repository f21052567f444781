from ....config.profile import Operator
from ...converter import ConverterRule, defect
from ...rule import Problem
from ...site import Site


class EmptyAttribute(ConverterRule):
    """An attribute is an empty list, which TVM cannot parse.

    ## Why it matters

    The importer tells an attribute's type by which of its fields has contents, so it stops at a list that
    has none.

    ## Example

    ```
    y = ReduceMean<axes: ints = []>(x)
    ```

    ## What to do

    Run with `--fix`, or leave the attribute out: an empty list mostly means the same as none.
    """

    code = "OPS008"

    def find(self, site: Site, operator: Operator) -> Problem | None:
        for name, value in site.node.attributes.items():
            if isinstance(value, list) and not value:
                message = f"TVM cannot parse {name}, an empty list, on {site.node.op}"
                return defect(site, "empty-list-attribute", message, f"leave {name} out")
        return None
