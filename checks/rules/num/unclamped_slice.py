from ....graph import dims
from ....graph.inference import shapes
from ....graph.witness import find_difference
from ...phrases import PIN, example, revealed
from ...rule import Effect, NodeRule, Problem
from ...site import Site

_EXTREME_SIZE = 64


class UnclampedSlice(NodeRule):
    """A Slice with a symbolic bound is not clamped to its axis.

    ## Why it matters
    Once any bound is symbolic, the importer takes all of them as they are: it neither counts a negative one
    from the end nor cuts off one past the end. The result has another length, and holds memory from outside
    the tensor.

    It is no finding if the rest of the graph rules such sizes out, and a warning if only sizes from 64 on
    go wrong.

    ## Example
    ```
    # x is [4], length is a symbolic size
    y = Slice (x, zero, length)
    ```

    ## What to do
    `--fix` writes out the clamped bounds. In the source, give bounds that lie within the axis: `x[n - k :
    n]` instead of `x[-k:]`.
    """

    code = "NUM101"
    ops = ("Slice",)

    def check(self, site: Site) -> Problem | None:
        node, output = site.node, site.node.outputs[0]
        bounds = [site.held[value] for value in node.operands[1:]]
        seen = site.held[output]
        if site.blocker or seen.lost_at or all(dims.is_static(bound.items or ()) for bound in bounds):
            return None
        worst: dict[str, int] | None = None
        for axis, start, end, step in shapes.slice_arguments(node):
            span = shapes.slice_span(start, end, step, node.operand(0).dims[axis], site.sizes)
            if span is None or seen.shape is None:
                continue
            for taken, right in ((start, span[0]), (revealed(seen.shape)[axis], span[1])):
                if (sizes := find_difference(site.sizes, taken, right, nonempty=span[1])) is not None:
                    worst = min(worst or sizes, sizes, key=_largest)
        if worst is None:
            return None
        return Problem(
            "Slice has a symbolic bound, so TVM neither clamps its bounds nor counts them from the end"
            + (f"; it goes wrong at {example(worst)}" if worst else ""),
            f"give bounds that lie within the axis, as in x[n - k : n] rather than x[-k:]; or {PIN}",
            Effect.RESULT,
            input=2,
            severity="warning" if _largest(worst) >= _EXTREME_SIZE else None,
        )


def _largest(sizes: dict[str, int]) -> int:
    return max(sizes.values(), default=0)
