"""Random single nodes for operator_sweep.py: one generator for each family of operators.

A generator gives the inputs, as samples.yaml spells them, and the attributes. It may give an invalid
node, which ONNX Runtime then refuses.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import Any

Drawn = tuple[list[str], dict[str, Any]]
Generator = Callable[["Draw", str], Drawn]

GENERATORS: dict[str, Generator] = {}


class Draw(Random):
    def chance(self, probability: float = 0.5) -> bool:
        return self.random() < probability

    def pick(self, *options: Any) -> Any:
        return self.choice(options)

    def ints(self, count: int, low: int, high: int) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def shape(self, lowest_rank: int = 0, highest_rank: int = 4) -> list[int]:
        return self.ints(self.randint(lowest_rank, highest_rank), 1, 5)

    def axis(self, rank: int) -> int:
        return self.randrange(-rank, rank) if rank else 0

    def axes(self, rank: int, fewest: int = 1) -> list[int]:
        chosen = self.sample(range(rank), self.randint(min(fewest, rank), rank))
        return [axis - rank * self.chance(0.3) for axis in chosen]

    def broadcastable(self, shape: Sequence[int]) -> list[int]:
        return [
            1 if self.chance(0.3) else size for size in shape[self.randint(0, len(shape)) * self.chance() :]
        ]

    def indices(self, shape: Sequence[int], size: int) -> str:
        return listed("int64", self.ints(math.prod(shape), -size * self.chance(0.3), size - 1), shape)

    def some(self, **attributes: Any) -> dict[str, Any]:
        return {name: value for name, value in attributes.items() if self.chance()}


def tensor(shape: Iterable[int], kind: str = "float") -> str:
    return f"{kind}[{','.join(map(str, shape))}]"


def listed(kind: str, values: Sequence[float], shape: Sequence[int] | None = None) -> str:
    return f"{tensor([len(values)] if shape is None else shape, kind)}={','.join(map(str, values))}"


def generates(ops: str) -> Callable[[Generator], Generator]:
    def register(generator: Generator) -> Generator:
        GENERATORS.update(dict.fromkeys(ops.split(), generator))
        return generator

    return register


@generates(
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor HardSwish Identity IsNaN Log Mish Neg "
    "Reciprocal Relu Round Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Tan Tanh NonZero Not BitwiseNot "
    "Elu LeakyRelu ThresholdedRelu Selu HardSigmoid Gelu Shrink IsInf Cast Dropout DynamicQuantizeLinear"
)
def unary(draw: Draw, op: str) -> Drawn:
    attributes = draw.some(alpha=draw.pick(0.5, 2.0, -1.5), beta=0.25, gamma=1.5, bias=1.0, lambd=2.0)
    to = draw.pick(1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13)
    return [tensor(draw.shape())], attributes | draw.some(approximate="tanh") | {"to": to}


@generates(
    "Add Sub Mul Div Pow Mod Equal Less LessOrEqual Greater GreaterOrEqual Min Max Sum Mean And Or Xor "
    "BitwiseAnd BitwiseOr BitwiseXor BitShift PRelu CastLike"
)
def binary(draw: Draw, op: str) -> Drawn:
    shape = draw.shape()
    count = draw.randint(0, 2) if op in ("Min", "Max", "Sum", "Mean") else 1
    others = [tensor(draw.broadcastable(shape)) for _ in range(count)]
    return [tensor(shape), *others], {"direction": draw.pick("LEFT", "RIGHT"), **draw.some(fmod=1)}


@generates("Where")
def where(draw: Draw, op: str) -> Drawn:
    shape = draw.shape()
    return [tensor(draw.broadcastable(shape), kind) for kind in ("bool", "float", "float")], {}


@generates("Clip")
def clip(draw: Draw, op: str) -> Drawn:
    bounds = [draw.pick("_", listed("float", [draw.randint(0, 3)], draw.pick([], [], [1]))) for _ in range(2)]
    return [tensor(draw.shape()), *bounds], {}


@generates(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare"
)
def reduction(draw: Draw, op: str) -> Drawn:
    shape = [size * draw.chance(0.96) for size in draw.shape()]
    axes = draw.pick("_", *[listed("int64", draw.axes(len(shape), 0))] * 3)
    return [tensor(shape), axes], draw.some(keepdims=0, noop_with_empty_axes=1)


@generates("ArgMax ArgMin Softmax LogSoftmax Hardmax Flatten Unique")
def along_axis(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(1)
    return [tensor(shape)], draw.some(axis=draw.axis(len(shape)), keepdims=0, select_last_index=1, sorted=0)


@generates("CumSum TopK")
def scan(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(1)
    axis = draw.axis(len(shape))
    if op == "CumSum":
        return [tensor(shape), listed("int64", [axis], draw.pick([], [1]))], draw.some(exclusive=1, reverse=1)
    k = listed("int64", [draw.randint(0, shape[axis])])
    return [tensor(shape), k], {"axis": axis, **draw.some(largest=0)}


@generates("MatMul MatMulInteger Gemm")
def product(draw: Draw, op: str) -> Drawn:
    batch, (rows, inner, columns) = draw.shape(0, 2), draw.ints(3, 1, 5)
    inner *= draw.chance(0.95)
    if op == "Gemm":
        attributes = draw.some(transA=1, transB=1, alpha=draw.pick(0.5, 2.0), beta=draw.pick(0.0, 0.5, 2.0))
        a = [inner, rows] if "transA" in attributes else [rows, inner]
        b = [columns, inner] if "transB" in attributes else [inner, columns]
        return [tensor(a), tensor(b), draw.pick("_", tensor(draw.broadcastable([rows, columns])))], attributes
    a = draw.pick([inner], *[[*draw.broadcastable(batch), rows, inner]] * 3)
    b = draw.pick([inner], *[[*draw.broadcastable(batch), inner, columns]] * 3)
    zero_points = [draw.pick("_", "float[]", "float[1]"), draw.pick("_", "float[]", tensor([columns]))]
    return [tensor(a), tensor(b), *zero_points * (op == "MatMulInteger")], {}


@generates("Einsum")
def einsum(draw: Draw, op: str) -> Drawn:
    sizes = dict(zip("ijkL", draw.ints(4, 1, 5), strict=True))
    batch, dots = (draw.shape(0, 2), "...") if draw.chance(0.3) else ([], "")
    terms = ["".join(draw.choices("ijkL", k=draw.randint(0, 3))) for _ in range(draw.randint(1, 3))]
    letters = sorted(set("".join(terms)))
    result = "->" + dots + "".join(draw.sample(letters, draw.randint(0, len(letters))))
    equation = draw.pick(",", " , ").join(dots + term for term in terms) + result * draw.chance(0.7)
    shapes = [[*draw.broadcastable(batch), *(sizes[letter] for letter in term)] for term in terms]
    return [tensor(shape) for shape in shapes], {"equation": equation}


@generates("Transpose Squeeze Unsqueeze Tile Trilu EyeLike Concat Reshape Expand")
def layout(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(2, 2) if op == "EyeLike" else [size * draw.chance(0.97) for size in draw.shape()]
    rank = len(shape)
    second = {
        "Squeeze": draw.pick(
            "_", listed("int64", [at for at in range(rank) if shape[at] == 1 and draw.chance()])
        ),
        "Unsqueeze": listed("int64", draw.axes(rank + 1)[:2]),
        "Tile": listed("int64", draw.ints(rank, draw.chance(0.8), 2)),
        "Trilu": draw.pick("_", listed("int64", [draw.randint(-3, 3)], [])),
        "Concat": tensor([draw.randint(0, 2), *shape[1:]]),
        "Reshape": listed("int64", draw.pick([-1], [0, -1], shape[::-1], [1, *shape])),
        "Expand": listed("int64", [*draw.shape(0, 1), *(size if size != 1 else 3 for size in shape)]),
    }
    attributes = draw.some(perm=draw.sample(range(rank), rank), upper=0, k=draw.randint(-2, 2), dtype=1)
    return [tensor(shape), second.get(op, "_")], attributes | {"axis": 0}


@generates("Slice")
def slicing(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(1, 3)
    axes = draw.axes(len(shape))
    bounds = [
        [draw.pick(draw.randint(-6, 6), draw.randint(-2, 2), 2**31, -(2**31)) for _ in axes] for _ in "se"
    ]
    steps = draw.pick("_", listed("int64", [draw.pick(1, 2, -1, -2) for _ in axes]))
    return [tensor(shape), *(listed("int64", values) for values in (*bounds, axes)), steps], {}


@generates("Split SplitToSequence")
def split(draw: Draw, op: str) -> Drawn:
    shape, parts = draw.shape(1, 3), draw.ints(draw.randint(1, 4), draw.chance(0.8), 3)
    axis = draw.axis(len(shape))
    shape[axis] = sum(parts)
    if op == "SplitToSequence":
        sizes = draw.pick("_", listed("int64", parts), listed("int64", parts[:1], []))
        return [tensor(shape), sizes], {"axis": axis, **draw.some(keepdims=0)}
    if draw.chance():
        return [tensor(shape)], {"axis": axis, "num_outputs": len(parts), "outputs": len(parts)}
    return [tensor(shape), listed("int64", parts)], {"axis": axis, "outputs": len(parts)}


@generates("SequenceAt SequenceErase SequenceInsert ConcatFromSequence")
def sequence(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(1, 3)
    position = draw.pick("_", *[listed("int64", [draw.randint(-3, 3)], draw.pick([], [], [1]))] * 3)
    rest = {"SequenceInsert": [tensor(shape), position], "ConcatFromSequence": []}.get(op, [position])
    return [tensor(shape, "sequence"), *rest], {"axis": draw.axis(len(shape)), **draw.some(new_axis=1)}


@generates("Pad")
def pad(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(1)
    axes = draw.axes(len(shape)) if draw.chance(0.3) else None
    pads = listed("int64", draw.ints(2 * len(axes or shape), -draw.chance(0.3), draw.pick(1, 2, 6)))
    inputs = [
        tensor(shape),
        pads,
        draw.pick("_", "float[]=2", "float[1]=2"),
        listed("int64", axes) if axes else "_",
    ]
    return inputs, draw.some(mode=draw.pick("reflect", "edge", "wrap"))


@generates("DepthToSpace SpaceToDepth")
def blocks(draw: Draw, op: str) -> Drawn:
    block, (n, c, h, w) = draw.randint(1, 3), draw.ints(4, 1, 3)
    shape = [n, c * block**2, h, w] if op == "DepthToSpace" else [n, c, h * block, w * block]
    return [tensor(shape)], {"blocksize": block, **draw.some(mode="CRD")}


@generates("OneHot")
def one_hot(draw: Draw, op: str) -> Drawn:
    shape, depth = draw.shape(0, 3), draw.randint(1, 4)
    inputs = [draw.indices(shape, depth + 1), listed("int64", [depth], draw.pick([], [1])), "float[2]=0,2"]
    return inputs, draw.some(axis=draw.axis(len(shape) + 1))


@generates("ConstantOfShape Range")
def fill(draw: Draw, op: str) -> Drawn:
    if op == "Range":
        return [listed("float", [value], []) for value in (*draw.ints(2, -5, 5), draw.pick(1, 2, -1))], {}
    kind = draw.pick("float", "float16", "double", "int32", "int64", "uint8", "bool")
    return [listed("int64", draw.ints(draw.randint(1, 3), 0, 4))], draw.some(value=listed(kind, [1]))


@generates("Gather GatherElements Scatter ScatterElements Compress")
def by_axis(draw: Draw, op: str) -> Drawn:
    shape = draw.shape(1, 3)
    axis = draw.axis(len(shape))
    if op == "Compress":
        return [tensor(shape), tensor([draw.randint(1, shape[axis])], "bool")], draw.some(axis=axis)
    picked = (
        draw.shape(0, 2)
        if op == "Gather"
        else [draw.pick(size, size, draw.randint(1, size)) for size in shape]
    )
    attributes = {"axis": axis, **draw.some(reduction=draw.pick("add", "mul", "min", "max"))}
    return [
        tensor(shape),
        draw.indices(picked, shape[axis]),
        *[tensor(picked)] * ("Scatter" in op),
    ], attributes


@generates("GatherND ScatterND")
def by_coordinates(draw: Draw, op: str) -> Drawn:
    batch = draw.shape(0, 2) if op == "GatherND" and draw.chance() else []
    indexed, rest, picked = draw.shape(1, 2), draw.shape(0, 2), draw.shape(0, 2)
    inputs = [tensor(batch + indexed + rest), draw.indices([*batch, *picked, len(indexed)], min(indexed))]
    attributes = {"batch_dims": len(batch), **draw.some(reduction=draw.pick("add", "mul", "min", "max"))}
    return [*inputs, *[tensor(picked + rest)] * (op == "ScatterND")], attributes


def window(draw: Draw) -> tuple[list[int], list[int], dict[str, Any]]:
    """Spatial sizes, a kernel, and the attributes that slide it."""
    rank = draw.pick(1, 2, 2, 3)
    kernel = draw.ints(rank, 1, 3)
    attributes = draw.some(strides=draw.ints(rank, 1, 3))
    attributes |= {"dilations": draw.ints(rank, 1, 2)} if draw.chance(0.3) else {}
    pads = [draw.randrange(size) for size in kernel * 2]
    attributes |= draw.pick({}, {"pads": pads}, {"auto_pad": draw.pick("SAME_UPPER", "SAME_LOWER", "VALID")})
    return draw.ints(rank, 5, 9), kernel, attributes


@generates("Conv ConvTranspose")
def convolution(draw: Draw, op: str) -> Drawn:
    sizes, kernel, attributes = window(draw)
    group, ins, outs = draw.ints(3, 1, 2)
    weight = [group * outs, ins] if op == "Conv" else [group * ins, outs]
    strides = attributes.get("strides", [1] * len(sizes))
    attributes |= {"group": group} | draw.some(
        kernel_shape=kernel, output_padding=[*map(draw.randrange, strides)]
    )
    if draw.chance(0.2):
        full = zip(sizes, strides, kernel, strict=True)
        attributes["output_shape"] = [(size - 1) * stride + k - draw.chance() for size, stride, k in full]
    inputs = [tensor([draw.randint(1, 2), group * ins, *sizes]), tensor(weight + kernel)]
    return [*inputs, draw.pick("_", tensor([group * outs]))], attributes


@generates("MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool")
def pool(draw: Draw, op: str) -> Drawn:
    sizes, kernel, attributes = window(draw)
    attributes |= draw.some(ceil_mode=1, count_include_pad=1, p=draw.randint(1, 3))
    return [tensor([*draw.ints(2, 1, 2), *sizes])], {"kernel_shape": kernel, **attributes}


@generates("MaxUnpool")
def unpool(draw: Draw, op: str) -> Drawn:
    _, kernel, attributes = window(draw)
    shape = [1, draw.randint(1, 2), *draw.ints(len(kernel), 2, 3)]
    places = listed("int64", draw.sample(range(count := math.prod(shape)), count), shape)
    return [tensor(shape), places], {"kernel_shape": kernel, **attributes}


@generates("Resize Upsample")
def resize(draw: Draw, op: str) -> Drawn:
    shape = draw.ints(draw.pick(3, 4, 4, 4, 5), 2, 6)
    fixed = 2 if draw.chance(0.9) else 1
    scales = [1.0] * fixed + [draw.pick(1.0, 2.0, 2.0, 3.0, 1.5, 0.5, 0.6, 1.3) for _ in shape[fixed:]]
    attributes = draw.some(mode=draw.pick("linear", "linear", "cubic"))
    if op == "Upsample":
        return [tensor(shape)], {"scales": scales, **attributes}
    modes = (
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
        "half_pixel_symmetric",
    )
    rounding = draw.pick("floor", "ceil", "round_prefer_ceil")
    attributes |= draw.some(coordinate_transformation_mode=draw.choice(modes), nearest_mode=rounding)
    sizes = [max(1, int(size * scale)) for size, scale in zip(shape, scales, strict=True)]
    axes = list(range(len(shape)))
    if draw.chance(0.3):
        attributes |= draw.some(antialias=1, exclude_outside=1, axes=draw.pick(axes, axes[2:], axes[::-1]))
        attributes |= draw.some(keep_aspect_ratio_policy=draw.pick("not_larger", "not_smaller"))
    axes = attributes.get("axes", axes)
    roi = [0.25 * (axis > 1) for axis in axes] + [1 + 0.1 * (axis > 1) * draw.randint(-2, 1) for axis in axes]
    inputs = [
        tensor(shape),
        listed("float", roi) if "tf_crop" in str(attributes) else draw.pick("_", "float[0]="),
    ]
    if draw.chance():
        return [*inputs, listed("float", [scales[axis] for axis in axes])], attributes
    return [
        *inputs,
        draw.pick("_", "_", "float[0]="),
        listed("int64", [sizes[axis] for axis in axes]),
    ], attributes


@generates("GridSample AffineGrid")
def grid(draw: Draw, op: str) -> Drawn:
    rank, batch = draw.pick(2, 2, 3), draw.randint(1, 2)
    sizes, points = draw.ints(rank, 1, 4), [batch, *draw.ints(rank, 1, 3), rank]
    mode, padding = draw.pick("nearest", "linear", "cubic"), draw.pick("border", "reflection")
    attributes = draw.some(align_corners=1, mode=mode, padding_mode=padding)
    if op == "AffineGrid":
        return [tensor([batch, rank, rank + 1]), listed("int64", [batch, 2, *sizes])], attributes
    places = [round(draw.uniform(-1.3, 1.3), 3) for _ in range(math.prod(points))]
    return [tensor([batch, 2, *sizes]), listed("float", places, points)], attributes


@generates("RoiAlign MaxRoiPool")
def regions(draw: Draw, op: str) -> Drawn:
    corners = [[*draw.ints(2, 0, 2), *draw.ints(2, 3, 6)] for _ in range(3)]
    attributes = draw.some(spatial_scale=0.5, sampling_ratio=2, output_height=2, output_width=3)
    attributes |= draw.some(mode=draw.pick("avg", "max"), coordinate_transformation_mode="output_half_pixel")
    if op == "MaxRoiPool":
        rois = listed("float", [value for box in corners for value in (1, *box)], [3, 5])
        return ["float[2,2,7,8]", rois], {"pooled_shape": draw.ints(2, 1, 3), **attributes}
    rois = listed("float", [value for box in corners for value in box], [3, 4])
    return ["float[2,2,7,8]", rois, "int64[3]=0,1,1"], attributes


@generates("NonMaxSuppression")
def suppression(draw: Draw, op: str) -> Drawn:
    batch, classes, count = *draw.ints(2, 1, 2), draw.randint(3, 8)
    boxes = [round(draw.uniform(0, 2) + 2 * (at % 4 > 1), 3) for at in range(batch * count * 4)]
    scores = [round(draw.random(), 4) for _ in range(batch * classes * count)]
    limits = [
        f"int64[1]={draw.randint(0, 9)}",
        f"float[1]={draw.pick(0, 0.3, 0.7)}",
        f"float[1]={draw.pick(0, 0.4)}",
    ]
    inputs = [listed("float", boxes, [batch, count, 4]), listed("float", scores, [batch, classes, count])]
    return inputs + limits[: draw.pick(0, 1, 2, 3, 3, 3)], draw.some(center_point_box=1)


@generates("BatchNormalization InstanceNormalization GroupNormalization LRN MeanVarianceNormalization")
def per_channel(draw: Draw, op: str) -> Drawn:
    groups = draw.randint(1, 3)
    channels = groups * draw.randint(1, 2)
    shape = [draw.randint(1, 3), channels, *draw.ints(draw.pick(0, 1, 2, 2, 3), 2, 4)]
    count = {"BatchNormalization": 4, "InstanceNormalization": 2, "GroupNormalization": 2}.get(op, 0)
    weights = [listed("float", draw.ints(channels, 1, 3)) for _ in range(count)]
    attributes = draw.some(epsilon=0.5, alpha=0.5, beta=0.5, bias=2.0, axes=draw.axes(len(shape)))
    return [tensor(shape), *weights], {"num_groups": groups, "size": draw.randint(1, 5), **attributes}


@generates("LayerNormalization RMSNormalization")
def per_row(draw: Draw, op: str) -> Drawn:
    shape = draw.ints(draw.randint(1, 4), 2, 4)
    axis = draw.axis(len(shape))
    scale = draw.pick(shape[axis:], shape[axis:], draw.broadcastable(shape))
    bias = draw.pick("_", tensor(scale), tensor(shape[axis:])) if op == "LayerNormalization" else "_"
    return [tensor(shape), tensor(scale), bias], {"axis": axis, **draw.some(epsilon=0.5)}


@generates("QuantizeLinear DequantizeLinear")
def quantisation(draw: Draw, op: str) -> Drawn:
    shape, kind = draw.shape(), draw.pick("uint8", "int8", "int16", "uint16")
    axis = draw.axis(len(shape))
    scales = draw.pick([], [1], [shape[axis]] if shape else [])
    count = math.prod(scales)
    scale = listed("float", [draw.pick(0.25, 0.01, 0.3) for _ in range(count)], scales)
    zero_point = draw.pick("_", *[listed(kind, draw.ints(count, 0, 9), scales)] * 2)
    return [tensor(shape, "float" if op == "QuantizeLinear" else kind), scale, zero_point], draw.some(
        axis=axis
    )


@generates("FastGelu BiasGelu SkipLayerNormalization Attention")
def transformer(draw: Draw, op: str) -> Drawn:
    batch, length = draw.ints(2, 1, 3)
    rows, row = tensor([batch, length, 4]), tensor([4])
    if op == "SkipLayerNormalization":
        skip = draw.pick(rows, tensor([length, 4]))
        return [rows, skip, row, draw.pick("_", row, row), draw.pick("_", row, row)], draw.some(epsilon=0.5)
    if op != "Attention":
        return [rows, draw.pick("_", row)], {}
    masked = draw.pick([batch], [batch, length], [batch, length, length])
    mask = listed("int32", [at % length == 0 or draw.chance() for at in range(math.prod(masked))], masked)
    weights = listed("float", [round(draw.uniform(-0.3, 0.3), 2) for _ in range(48)], [4, 12])
    mask = draw.pick("_", mask.replace("True", "1").replace("False", "0"))
    bias = draw.pick("_", tensor([draw.pick(1, batch), 2, length, length]))
    return [rows, weights, "float[12]", mask, "_", bias], {"num_heads": 2}


@generates("EmbedLayerNormalization")
def embedding(draw: Draw, op: str) -> Drawn:
    ids, segments = listed("int32", draw.ints(6, 0, 1), [2, 3]), draw.chance()
    tables = ["float[5,4]", "float[6,4]", "float[2,4]" if segments else "_", "float[4]", "float[4]"]
    mask = draw.pick("_", "int32[2,3]=1,1,0,1,1,1")
    return [ids, ids if segments else "_", *tables, mask, draw.pick("_", ids)], {"outputs": 2}
