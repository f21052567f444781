from collections.abc import Iterator

from ....config.profile import Operator
from ....graph.dims import Dim, symbols
from ...converter import ConverterRule, defect, tvm_shape
from ...rule import Problem
from ...site import Site


class NeedsStaticSize(ConverterRule):
    """With these attributes, TVM needs a size that the model leaves symbolic.

    ## Why it matters

    The importer works out `auto_pad` padding and the number of chunks of `SplitToSequence` as plain
    numbers. `MaxPool` with `auto_pad` reads even the batch size. `PRelu` needs the size of the axis that
    its slope runs along, and `Hardmax` that of its own axis.

    ## Example

    ```
    y = MaxPool<kernel_shape=[3, 3], auto_pad="SAME_UPPER">(x)  # x is [N,3,8,8]
    ```

    ## What to do

    Run with `--fix`, which writes explicit `pads` where they are the same for every size. Otherwise pin the
    dimension with `--dim`.
    """

    code = "OPS015"
    ops = (
        "Conv",
        "MaxPool",
        "AveragePool",
        "LpPool",
        "PRelu",
        "Hardmax",
        "SplitToSequence",
        "Resize",
        "Scatter",
        "ConvTranspose",
    )

    def find(self, site: Site, operator: Operator) -> Problem | None:
        node = site.node
        for name, needed in _demands(site):
            if site.profile.has(name) and (names := symbols(*needed)):
                feature = " with auto_pad" if "auto-pad" in name else ""
                message = f"this {node.op}{feature} needs a fixed size, but has {' and '.join(names)}"
                help = (
                    "write explicit pads, or pin the size with --dim"
                    if feature
                    else "pin the size with --dim"
                )
                return defect(site, name, message, help, 0)
        return None


def _demands(site: Site) -> Iterator[tuple[str, tuple[Dim, ...]]]:
    """Defects, each with the sizes that must be static if the release has it."""
    node, shape = site.node, tvm_shape(site, 0)
    if node.op == "PRelu":
        slope = tvm_shape(site, 1)
        varying = [axis - len(slope) for axis, dim in enumerate(slope) if dim != 1]
        if len(varying) <= 1 and shape:
            yield "prelu-needs-static-axis", (shape[varying[0] if varying else -1],)
    elif node.op == "Hardmax":
        axis = node.attribute("axis")
        yield "hardmax-needs-static-axis", shape[axis:] if node.opset < 13 else (shape[axis],)
    elif node.op == "SplitToSequence":
        if (split := node.input(1)) is None or split.rank == 0:
            yield "chunks-need-static-axis", (shape[node.attribute("axis")],)
    elif node.op == "Resize":
        method = [node.attribute(name) for name in ("mode", "coordinate_transformation_mode", "nearest_mode")]
        if (
            method == ["nearest", "asymmetric", "floor"]
            and len(shape) == 4
            and (sizes := node.input(3))
            and sizes.is_static
        ):
            yield "resize-floor-needs-static-size", shape[2:]
    elif node.op == "Scatter":
        if (indices := tvm_shape(site, 1)) != shape:
            yield "partial-scatter-needs-static-indices", indices
    elif node.op == "ConvTranspose":
        if node.attribute("group") > 1:
            yield "grouped-conv-transpose-needs-static-channels", (shape[1] % node.attribute("group"),)
    elif not node.attribute("auto_pad").startswith("SAME"):
        return
    elif node.op == "Conv":
        strides = node.attribute("strides", [1] * len(shape[2:]))
        yield (
            "conv-auto-pad-needs-static-size",
            tuple(dim % stride for dim, stride in zip(shape[2:], strides, strict=True)),
        )
    else:
        yield "pool-auto-pad-needs-static-size", shape[2:]
        if node.op == "MaxPool":
            yield "max-pool-auto-pad-needs-static-batch", shape[:2]
