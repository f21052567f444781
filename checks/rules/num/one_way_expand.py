from ....graph.inference import shapes
from ...forecast.held import Form
from ...rule import Effect, NodeRule, Problem
from ...site import Site


class OneWayExpand(NodeRule):
    """Expand takes its target as it is, instead of broadcasting it against the input.

    ## Why it matters
    In ONNX, a 1 in the target keeps the input's size, and an input axis that is 1 at run time is repeated.
    TVM does either only where it sees the number 1 at import. Elsewhere the result has the target's shape,
    or reads past the input.

    It is an error where the target is known to hold such a 1, and a warning where that depends on the sizes
    or the data.

    ## Example
    ```
    # x is [3,1], the target is a run-time tensor that holds {1, 4}
    y = Expand (x, target)
    ```

    ## What to do
    `--fix` computes the broadcast shape. In the source, name each size: `x.expand(x.shape[0], 4)` instead
    of `x.expand(-1, 4)`.
    """

    code = "NUM103"
    ops = ("Expand",)

    def check(self, site: Site) -> Problem | None:
        data, target = site.node.operands
        seen = site.held[target]
        if site.blocker or seen.form == Form.CONSTANT:
            return None
        pairs = list(zip(reversed(data.dims), reversed(shapes.entries(target)), strict=False))
        help = "give the target the input's sizes instead of 1; in PyTorch, pass x.shape[i] instead of -1"
        if seen.form != Form.SHAPE and any(size == 1 != dim for dim, size in pairs) and not seen.is_mended:
            cause = seen.fell_out_at or target
            reason = (
                f"{cause.name} is kept as a parameter" if cause.is_initializer else "it is a run-time tensor"
            )
            return Problem(
                f"Expand shrinks its input to the 1 in its target, because {reason}",
                help,
                Effect.RESULT,
                1,
                cause,
            )
        for dim, size in pairs:
            if dim == 1 or size == 1:
                continue
            if size is None or site.sizes.may_stretch(size, dim) or site.sizes.may_stretch(dim, size):
                message = f"Expand goes wrong if only one of {dim} and {'its target' if size is None else size} is 1"
                return Problem(message, help, Effect.RESULT, input=1, severity="warning")
        return None
