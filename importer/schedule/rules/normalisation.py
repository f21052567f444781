"""Layer, group and RMS normalisation. Batch and instance normalisation arrive as simpler operators."""

from ..call import Call
from ..fusion import apply, mean
from ..tensor import Tensor, require
from ..views import reshape
from .reduction import variance


def _divided_by_root(x: Tensor, square: Tensor, call: Call) -> Tensor:
    return apply("multiply", x, apply("divide", 1, apply("sqrt", apply("add", square, call.attrs.epsilon))))


def _standardised(x: Tensor, axes: list[int], call: Call) -> Tensor:
    centre = mean(x, axes)
    return _divided_by_root(apply("subtract", x, centre), variance(x, centre, axes), call)


def _last_axes(x: Tensor, call: Call) -> list[int]:
    axes = [x.axis(axis) for axis in call.setting("axes")]
    require(axes == list(range(-len(axes), 0)))
    return axes


def layer_norm(call: Call) -> Tensor:
    x, scale, bias = map(call.floats, range(3))
    return apply("add", apply("multiply", _standardised(x, _last_axes(x, call), call), scale), bias)


def rms_norm(call: Call) -> Tensor:
    x, scale = map(call.floats, range(2))
    square = mean(apply("multiply", x, x), _last_axes(x, call))
    return apply("multiply", _divided_by_root(x, square, call), scale)


def group_norm(call: Call) -> Tensor:
    x, scale, bias = map(call.floats, range(3))
    batch, channels, *image = x.shape
    require(call.attrs.channel_axis == 1 and len(_last_axes(x, call)) == len(image))
    groups = (call.attrs.num_groups, channels // call.attrs.num_groups)
    standard = _standardised(reshape(x, (batch, *groups, *image)), list(range(1 - x.rank, 0)), call)
    scale, bias = (reshape(each, groups + (1,) * len(image)) for each in (scale, bias))
    return reshape(apply("add", apply("multiply", standard, scale), bias), x.shape)


RULES = {"nn.layer_norm": layer_norm, "nn.rms_norm": rms_norm, "nn.group_norm": group_norm}
